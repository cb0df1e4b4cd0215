package environ

import (
	"slices"
	"testing"
)

func TestSetReplacesOneVariableInACopy(t *testing.T) {
	before := List{"AB=1", "A=x=y", "A=2"}
	after := before.Set("A", "3")
	if !slices.Equal(after, List{"AB=1", "A=3"}) || before.Get("A") != "x=y" || before.Get("B") != "" {
		t.Error(before, after)
	}
}

func TestTheProfilerIsPreloadedFirstAndOnce(t *testing.T) {
	env := List{"LD_PRELOAD=a.so /old/libgprof-mpi.so::b.so"}
	if got := env.PreloadWith("/new"); got != "/new:a.so:b.so" || env.ProfilerLibrary() != "/old/libgprof-mpi.so" {
		t.Error(got, env.ProfilerLibrary())
	}
}

func TestFindTakesNoRelativeFolder(t *testing.T) {
	t.Chdir("/")
	if got := (List{"PATH=bin:/nowhere:/bin"}).Find("sh"); got != "/bin/sh" {
		t.Error(got)
	}
}
