package funcname

import "testing"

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
		if name := Readable(symbol); len(name) > 2*longestName || name == "" && symbol != "" {
			t.Errorf("%d bytes", len(name))
		}
	})
}
