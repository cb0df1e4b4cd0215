package profile

import (
	"cmp"
	"fmt"
	"path"
	"slices"
)

// function is one function as some module knows it.
type function struct {
	name string
	Declaration
	module string // without its folder, which may differ between hosts
	// yields says that it is no part of the program, so it leaves its plain name to a function that is.
	yields bool
}

func functionOf(n *Node, l *Location, f *Frame) function {
	key := function{name: f.Function, Declaration: f.Declared}
	if l.Module != None {
		m := &n.Modules[l.Module]
		key.module, key.yields = path.Base(m.Path), m.Kind != "" && m.Kind != Script
	}
	return key
}

// NameApart gives different functions of one launch different names. Load and Open have done so.
func NameApart(nodes []*Node) {
	byLaunch := map[string][]*Node{}
	for _, n := range nodes {
		byLaunch[n.Job] = append(byLaunch[n.Job], n)
	}
	for _, launch := range byLaunch {
		rename(launch, namesOf(launch))
	}
}

// namesOf returns the name of each function. Nodes that were read together share their lists of frames.
func namesOf(nodes []*Node) map[function]string {
	names, seen, byName := map[function]string{}, map[*Frame]bool{}, map[string][]function{}
	for _, n := range nodes {
		for i := range n.Locations {
			l := &n.Locations[i]
			if len(l.Frames) == 0 || l.State != User || seen[&l.Frames[0]] {
				continue
			}
			seen[&l.Frames[0]] = true
			for j := range l.Frames {
				if f := functionOf(n, l, &l.Frames[j]); names[f] == "" {
					names[f], byName[f.name] = f.name, append(byName[f.name], f)
				}
			}
		}
	}
	for _, namesakes := range byName {
		for _, group := range byPrecedence(namesakes) {
			qualify(group.functions, group.shown, 0, names)
		}
	}
	return names
}

func rename(nodes []*Node, names map[function]string) {
	renamed := map[*Frame][]Frame{}
	for _, n := range nodes {
		for i := range n.Locations {
			l := &n.Locations[i]
			if len(l.Frames) == 0 || l.State != User {
				continue
			}
			if renamed[&l.Frames[0]] == nil {
				frames := slices.Clone(l.Frames)
				for j, f := range frames {
					frames[j].Function = names[functionOf(n, l, &f)]
					frames[j].Declared = Declaration{File: f.Declared.File, Line: f.Declared.Line, Installed: f.Declared.Installed}
				}
				renamed[&l.Frames[0]] = frames
			}
			l.Frames = renamed[&l.Frames[0]]
		}
	}
}

// trait is something in which two functions of one name may differ. A name shows as few as it can, and the earlier ones first.
type trait int

const (
	byScope trait = iota
	byParameters
	byFile
	byFolder
	byPath
	byLine
	byColumn
	byNumber
	byModule
	traitCount
)

// traits is a set of them.
type traits uint

func (ts traits) has(t trait) bool { return ts>>t&1 != 0 }

// of returns "" if the trait is not known.
func (t trait) of(f *function) string {
	switch {
	case t == byScope:
		return f.Scope
	case t == byParameters:
		return f.Parameters
	case t == byNumber:
		return f.Number
	case t == byModule:
		return f.module
	case f.File == "":
		return ""
	case t == byFile:
		return path.Base(f.File)
	case t == byFolder:
		return path.Join(path.Base(path.Dir(f.File)), path.Base(f.File))
	case t == byPath:
		return f.File
	case t == byLine && f.Line > 0:
		return fmt.Sprint(":", f.Line)
	case t == byColumn && f.Column > 0:
		return fmt.Sprint(":", f.Column)
	}
	return ""
}

type namesakeGroup struct {
	functions []function
	shown     traits
}

// byPrecedence lets the program's own function keep its name, whatever a library happens to call one of its own.
// The others show their module.
func byPrecedence(namesakes []function) []namesakeGroup {
	precedence := map[string]int{} // of each module
	for _, f := range namesakes {
		level := 0
		if !f.yields {
			level = 1 + min(f.Line, 1)
		}
		precedence[f.module] = max(precedence[f.module], level)
	}
	first := slices.MaxFunc(namesakes, func(a, b function) int { return cmp.Compare(precedence[a.module], precedence[b.module]) })
	groups, indexes := []namesakeGroup{{}}, map[string]int{}
	for _, f := range namesakes {
		if precedence[f.module] < precedence[first.module] && indexes[f.module] == 0 {
			indexes[f.module] = len(groups)
			groups = append(groups, namesakeGroup{shown: 1 << byModule})
		}
		groups[indexes[f.module]].functions = append(groups[indexes[f.module]].functions, f)
	}
	return groups
}

// qualify divides some namesakes by each trait in turn. A trait that is known of only some copies of a function does not divide it.
func qualify(namesakes []function, shown traits, t trait, names map[function]string) {
	if t == traitCount {
		name := fullName(namesakes, shown)
		for _, f := range namesakes {
			names[f] = name
		}
		return
	}
	groups := map[string][]function{}
	for _, f := range namesakes {
		groups[t.of(&f)] = append(groups[t.of(&f)], f)
	}
	// Modules that are built from one line of source have copies of one function.
	oneSource := t == byModule && !slices.ContainsFunc(namesakes, func(f function) bool { return f.Line == 0 })
	if known := len(groups) - min(len(groups[""]), 1); known < 2 || oneSource {
		qualify(namesakes, shown, t+1, names)
		return
	}
	for _, group := range groups {
		qualify(group, shown|1<<t, t+1, names)
	}
}

// fullName takes the copies of one function.
func fullName(copies []function, shown traits) string {
	var values [traitCount]string
	for _, f := range copies {
		for t := range traitCount {
			values[t] = max(values[t], t.of(&f))
		}
		shown |= f.neededTraits()
	}
	part := func(before string, t trait) string {
		if !shown.has(t) || values[t] == "" {
			return ""
		}
		return before + values[t]
	}
	if shown.has(byColumn) {
		shown |= 1 << byLine
	}
	if shown.has(byLine) {
		shown |= 1 << byFile
	}
	place := cmp.Or(part(" at ", byPath), part(" at ", byFolder), part(" at ", byFile))
	if place != "" && values[byFile] == values[byModule] { // a file of Python is its own module
		shown &^= 1 << byModule
	}
	name := copies[0].name + part("", byParameters) + part("#", byNumber) + place + part("", byLine) + part("", byColumn) + part(" in ", byModule)
	if scope := part("", byScope); scope != "" {
		return scope + "::" + name
	}
	return name
}

// neededTraits returns those that a name shows even if no namesake has run.
func (f *function) neededTraits() (needed traits) {
	if f.Overloaded {
		needed |= 1 << byParameters
	}
	switch {
	case f.Anonymous:
		needed |= 1 << byLine
	case f.Repeated && f.Scope != "":
		needed |= 1 << byScope
	case f.Repeated && f.Number != "" && f.Line == 0:
		needed |= 1 << byNumber
	case f.Repeated:
		needed |= 1 << byFile
	}
	return needed
}
