package diff

import (
	"maps"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
)

func TestFunctionsArePairedAfterAnEdit(t *testing.T) {
	at := func(name, file string, line int) report.Hotspot {
		return report.Hotspot{Function: name, Lines: []report.Line{{File: file, Line: line}}}
	}
	a := []report.Hotspot{
		at("f::lambda at a.cc:20", "/old/a.cc", 21), at("f::lambda at a.cc:10", "/old/a.cc", 11), at("kernel", "/old/sea.c", 3),
		at("g::lambda at a.cc:40", "/old/a.cc", 40), at("g::lambda at a.cc:50", "/old/a.cc", 50),
		at("h::lambda at a.cc:80", "/old/a.cc", 80), at("h::lambda at a.cc:81", "/old/a.cc", 81),
	}
	b := []report.Hotspot{
		at("f::lambda at a.cc:12", "/new/a.cc", 13), at("f::lambda at a.cc:22", "/new/a.cc", 23), at("kernel at sea.c", "/new/sea.c", 3), at("kernel at ice.c", "/new/ice.c", 3),
		at("g::lambda at a.cc:50", "/new/a.cc", 50), at("g::lambda at a.cc:65", "/new/a.cc", 65), // one that ran in each is no proof of an edit
		at("h::lambda at a.cc:81", "/new/a.cc", 81), at("h::lambda at a.cc:82", "/new/a.cc", 82),
	}
	want := map[string]string{
		"h::lambda at a.cc:80": "h::lambda at a.cc:81", "h::lambda at a.cc:81": "h::lambda at a.cc:82",
		"f::lambda at a.cc:10": "f::lambda at a.cc:12", "f::lambda at a.cc:20": "f::lambda at a.cc:22", "kernel": "kernel at sea.c",
	}
	if got := Renames(a, b); !maps.Equal(got, want) {
		t.Error(got)
	}
}
