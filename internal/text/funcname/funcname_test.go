package funcname

import (
	"strings"
	"testing"
)

func TestReadable(t *testing.T) {
	for symbol, want := range map[string]string{
		"_ZN6solver4GridIdE5sweepEi":     "solver::Grid<double>::sweep",
		"_Z6lipsumPdi._omp_fn.0":         "lipsum",
		"kernel.constprop.0.isra.0.cold": "kernel",
		"__kernels_MOD_sixty._omp_fn.2":  "kernels::sixty",
		"kernels_mp_sixty_":              "kernels::sixty",
		"_QMkernelsPsixty":               "kernels::sixty",
		"__libc_start_main@@GLIBC_2.34":  "__libc_start_main",
		"__grid.impl_MOD_sweep":          "grid::impl::sweep",
		"_QMgridSimplFhostPinner":        "grid::impl::host::inner",
		"grid_mp_host_IP_inner_":         "grid::host::inner",
		"dgemm_":                         "dgemm_",
		"_Znot a name":                   "_Znot a name",
		"_ZZ4mainENKUlvE_clEv":           "main::{lambda()#1}::operator()",
		"_ZNK9LAMMPS_NS4Pair7computeEii": "LAMMPS_NS::Pair::compute",
	} {
		if got := Readable(symbol); got != want {
			t.Errorf("%s: got %q, want %q", symbol, got, want)
		}
	}
}

func FuzzReadable(f *testing.F) {
	f.Add("_ZN6solver4GridIdE5sweepEi.cold")
	f.Fuzz(func(t *testing.T, symbol string) {
		if name := Readable(symbol); len(name) > 2*longestSymbol || name == "" && symbol != "" {
			t.Errorf("%d bytes", len(name))
		}
	})
}

func TestAVeryLongNameKeepsItsFunction(t *testing.T) {
	names := map[string]bool{}
	for _, symbol := range []string{"iE5relaxEv", "dE5relaxEv", "iE8assembleEv"} {
		name := Readable("_ZN6SolverI" + strings.Repeat("9Something", 500) + symbol)
		names[name] = true
		if !strings.HasPrefix(name, "Solver::"+symbol[3:len(symbol)-2]+"<...") {
			t.Errorf("%.80s", name)
		}
	}
	if len(names) != 3 {
		t.Error(names)
	}
}

func TestWhatAUserMayCallAFunction(t *testing.T) {
	for _, c := range []struct {
		function, name string
		fits           bool
	}{
		{"ns::norm<float>(int) const at a.cc:4", "norm", true}, {"norm(int)", "norm(double)", false}, {"Grid.relax", "relax", true},
		{"kernel at ocean.c", "c", false}, {"dgemm_", "dgemm", true}, {"Scale::operator()", "operator()", true}, {"renorm", "norm", false},
		{"u or ns::v or w at a.c", "v", true}, {"u or v at a.c", "u", true}, {"u or v", "or", false},
	} {
		if IsNamed(c.function, c.name) != c.fits {
			t.Errorf("%+v", c)
		}
	}
}
