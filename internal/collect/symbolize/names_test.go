package symbolize

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/collect/elffile"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

var sources = map[string]string{
	"a.cc": `volatile double sink;
template <class F> void for_all(F f) { for (int i = 0; i < 99; i++) sink = f(sink); }
namespace { struct Scale { double operator()(double x) const { return x * sink; } }; }
static double helper(double x) { return x * sink + 3; }
static double helper(int x) { return x * sink + 4; }
__attribute__((noinline)) void norm(int x) { sink = helper(x); }
__attribute__((noinline)) void norm(double x) { sink = helper(x); }
template <class T> __attribute__((noinline)) void fill(T x) { sink = x + sizeof x; }
void advect(double s) {
    for_all([=](double x) { return x * sink + s; });
    for_all([=](double x) { return x * sink - s; });
    for_all(Scale{});
    fill(1); fill(2.0);
#pragma omp parallel
    sink = sink + s;
}
`,
	"ocean.c": `extern volatile double sink;
__attribute__((noinline)) static void kernel(void) { sink = 1; }
static void small(void) { sink = sink * 5; }
void ocean(void) { kernel(); small(); }
`,
	"ice.c": `extern volatile double sink;
__attribute__((noinline)) static void kernel(void) { sink = 2; }
static void small(void) { sink = sink * 6; }
void ice(void) { kernel(); small(); }
`,
	"grid.f90": `module grid
  real, volatile :: x
  interface
    module subroutine outside
    end subroutine
  end interface
contains
  subroutine first
    call step
  contains
    subroutine step
      x = x * 2
    end subroutine
  end subroutine
  subroutine second
    call step
  contains
    subroutine step
      x = x * 3
    end subroutine
  end subroutine
end module
submodule (grid) parts
contains
  module subroutine outside
    call hidden
  end subroutine
  subroutine hidden
    x = x * 4
  end subroutine
end submodule
`,
}

// namesAfter builds the sources into a.so by a script, and returns the names that a result would give its functions.
func namesAfter(t *testing.T, flags, script string) (names []string, missing error) {
	dir := t.TempDir()
	for name, text := range sources {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	cmd := exec.Command("sh", "-ec", "gcc -c -fPIC -fopenmp -fno-ipa-icf "+flags+" a.cc ocean.c ice.c grid.f90; gcc -shared -nostdlib *.o -o a.so; "+script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	path := filepath.Join(dir, "a.so")
	content, err := os.ReadFile(path)
	must(t, err)
	f, err := elffile.New(bytes.NewReader(content))
	must(t, err)
	table, err := New(f, Search{Path: path}, true)
	must(t, err)
	node := &profile.Node{Modules: []profile.Module{{Path: path}}}
	for text, i := f.Section(".text"), uint64(0); i < text.Size; i++ {
		node.Locations = append(node.Locations, profile.Location{Frames: table.Frames(text.Addr + i)})
	}
	profile.NameApart([]*profile.Node{node})
	seen := map[string]bool{}
	for _, l := range node.Locations {
		for _, frame := range l.Frames {
			seen[frame.Function] = true
		}
	}
	return slices.Sorted(maps.Keys(seen)), table.Missing()
}

func wantNames(t *testing.T, got []string, want ...string) {
	t.Helper()
	for _, name := range want {
		if !slices.Contains(got, name) {
			t.Errorf("%q is not among:\n%s", name, strings.Join(got, "\n"))
		}
	}
}

// inEveryBuild has the functions that the symbols alone tell apart.
var inEveryBuild = []string{
	"advect", "norm(int)", "norm(double)", "fill<int>", "fill<double>", "kernel at ocean.c", "kernel at ice.c", "grid::outside", "grid::parts::hidden",
}

func TestEachFunctionHasOneName(t *testing.T) {
	optimised, _ := namesAfter(t, "-O2 -g", "")
	plain, _ := namesAfter(t, "-O0 -g", "")
	for _, names := range [][]string{optimised, plain} {
		wantNames(t, names, inEveryBuild...)
		wantNames(t, names, "advect::lambda at a.cc:10", "advect::lambda at a.cc:11", "small at ocean.c", "small at ice.c", "grid::first::step", "grid::second::step")
		// Besides those, there are 2 helpers, 3 of for_all, the functor, ocean, ice, first and second.
		if len(names) != len(inEveryBuild)+6+10 {
			t.Errorf("some function has two names, or shares one:\n%s", strings.Join(names, "\n"))
		}
	}
	withoutDWARF, _ := namesAfter(t, "-O0", "")
	wantNames(t, withoutDWARF, inEveryBuild...)
	if len(withoutDWARF) != len(plain) {
		t.Errorf("%d names without DWARF, and %d with it:\n%s", len(withoutDWARF), len(plain), strings.Join(withoutDWARF, "\n"))
	}
}

func TestSharedAndSplitDWARFGiveTheSameNames(t *testing.T) {
	want, _ := namesAfter(t, "-O2 -g", "")
	const shared = "cp a.so b.so; dwz -m common.debug "
	for name, build := range map[string][2]string{
		"dwz":               {"-g", shared + "a.so b.so"},
		"dwz, DWARF 5 form": {"-g", shared + "--dwarf-5 a.so b.so"},
		"dwz, separate":     {"-gdwarf-4", shared + "a.so b.so; objcopy --only-keep-debug a.so a.debug; objcopy -g --add-gnu-debuglink=a.debug a.so"},
		"split":             {"-g -gsplit-dwarf", ""},
		"split, DWARF 4":    {"-gdwarf-4 -gsplit-dwarf", ""},
		"packed":            {"-gdwarf-4 -gsplit-dwarf", "dwp -e a.so; rm *.dwo"},
	} {
		t.Run(name, func(t *testing.T) {
			if got, missing := namesAfter(t, "-O2 "+build[0], build[1]); !slices.Equal(got, want) || missing != nil {
				t.Errorf("%v\ngot  %q\nwant %q", missing, got, want)
			}
		})
	}
}

func TestWithoutItsDebugFileInlinedCodeCountsAsItsCaller(t *testing.T) {
	for file, build := range map[string][2]string{
		"common.debug": {"-g", "cp a.so b.so; dwz -m common.debug a.so b.so; rm common.debug"},
		"ice.dwo":      {"-g -gsplit-dwarf", "echo 'void other(void) {}' >ice.c; gcc -c -g -gsplit-dwarf ice.c"},
	} {
		names, missing := namesAfter(t, "-O2 "+build[0], build[1])
		wantNames(t, names, "ice", "norm(int)")
		if slices.Contains(names, "other") || slices.Contains(names, "small at ice.c") || missing == nil || !strings.Contains(missing.Error(), file) {
			t.Errorf("without %s: %v, %q", file, missing, names)
		}
	}
}

func TestFunctionsThatLittleTellsApart(t *testing.T) {
	const script = `mkdir x y; cp ocean.c x/u.c; cp ice.c y/u.c; cat >b.cc <<END
extern volatile double sink;
#define BOTH(a, b) [] { sink = a; }(), [] { sink = b; }()
void both() { BOTH(1, 2); }
__attribute__((noinline)) static void smooth_u() { sink = sink * 7; }
__attribute__((noinline)) static void smooth_v() { sink = sink * 7; }
void step() { smooth_u(); smooth_v(); }
END
gcc -shared -nostdlib -fPIC -O2 -g b.cc -c; gcc -shared -nostdlib -fPIC x/u.c y/u.c b.o -o a.so`
	names, _ := namesAfter(t, "", script)
	wantNames(t, names, "both::lambda#1 at b.cc:3", "both::lambda#2 at b.cc:3", "smooth_u or smooth_v", "kernel#1", "kernel#2")
}
