package profile

import (
	"slices"
	"testing"
)

func TestNamesakes(t *testing.T) {
	modules := []Module{{Path: "/n1/app"}, {Path: "/n2/app"}, {Path: "/usr/lib/libx.so", Kind: Installed}, {Path: "/app/libown.so"}}
	type copyIn struct {
		module int
		Declaration
	}
	at := func(file string, line int) Declaration { return Declaration{File: file, Line: line} }
	for name, c := range map[string]struct {
		copies []copyIn
		want   []string
	}{
		"one program in two folders": {[]copyIn{{0, at("/a.c", 1)}, {1, at("/a.c", 1)}}, []string{"f", "f"}},
		"one header in two modules":  {[]copyIn{{0, at("/a.h", 1)}, {3, at("/a.h", 1)}}, []string{"f", "f"}},
		"a part without DWARF":       {[]copyIn{{0, at("/a.c", 1)}, {0, Declaration{}}}, []string{"f", "f"}},
		"a library's":                {[]copyIn{{0, Declaration{}}, {2, at("/x.c", 1)}}, []string{"f", "f in libx.so"}},
		"two of the program's":       {[]copyIn{{0, Declaration{}}, {3, Declaration{}}}, []string{"f in app", "f in libown.so"}},
		"files of one name": {[]copyIn{{0, at("/s/ice/u.c", 1)}, {0, at("/s/sea/u.c", 1)}, {0, at("/s/v.c", 1)}},
			[]string{"f at ice/u.c", "f at sea/u.c", "f at v.c"}},
		"one file":                   {[]copyIn{{0, at("/a.c", 1)}, {0, at("/a.c", 9)}}, []string{"f at a.c:1", "f at a.c:9"}},
		"an overload that never ran": {[]copyIn{{0, Declaration{Parameters: "(int)", Overloaded: true}}}, []string{"f(int)"}},
		"lambdas on one line": {
			[]copyIn{{0, Declaration{File: "/a.c", Line: 2, Column: 3, Anonymous: true}}, {0, Declaration{File: "/a.c", Line: 2, Column: 30, Anonymous: true}}},
			[]string{"f at a.c:2:3", "f at a.c:2:30"}},
	} {
		var nodes []*Node // a node for each, since names must agree across a job
		for _, one := range c.copies {
			nodes = append(nodes, &Node{Modules: modules, Locations: []Location{{Module: one.module, Frames: []Frame{{Function: "f", Declared: one.Declaration}}}}})
		}
		NameApart(nodes)
		var got []string
		for _, n := range nodes {
			got = append(got, n.Locations[0].Frames[0].Function)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
