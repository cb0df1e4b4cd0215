package human

import "testing"

func TestNamespacesAndArgumentsGoFirst(t *testing.T) {
	const name = "solver::detail::Grid<std::vector<double>>::sweep(int, double) const"
	for columns, want := range map[int]string{
		80: name,
		40: "detail::Grid<>::sweep(int, double) const",
		30: "sweep(int, double) const",
		15: "sweep() const",
	} {
		if got := Shorten(name, columns); got != want {
			t.Errorf("in %d columns: got %q, want %q", columns, got, want)
		}
	}
	for _, c := range [][2]string{
		{Shorten("advec_mom_kernel_mod::advec_mom_kernel", 24), "advec_mom_kernel"},
		{Shorten("LAMMPS_NS::PairLJCut::compute", 24), "PairLJCut::compute"},
		{ShortenNames("MPI takes <1% in ns::Grid<int, 3>::sweep (a.cc:4), and <module> >99%.", 12), "MPI takes <1% in sweep (a.cc:4), and <module> >99%."},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func FuzzShorten(f *testing.F) {
	f.Add("a::b<c(d)>::operator<(e) at f.c:1", uint8(9))
	f.Add("update", uint8(3))
	f.Fuzz(func(t *testing.T, name string, columns uint8) {
		if got := Shorten(name, int(columns)); Width(got) > int(columns) {
			t.Errorf("%q is too wide", got)
		}
		if got := ShortenNames(name, Width(name)); got != name {
			t.Errorf("%q fits, and became %q", name, got)
		}
	})
}
