package main

// The set "held-out" was written after the thresholds were fixed, without sight of the method or of
// any verdict. Fitting anything to it, or changing a case because of its verdict, would spoil it.
func heldOutJobs() []job {
	var (
		lu         = kernel{Name: "lu", Source: "lu.f90", Arithmetic: floating, Access: regular}
		ptrans     = kernel{Name: "ptrans", Source: "ptrans.f90", Arithmetic: floating, Access: regular}
		fft        = kernel{Name: "fft", Source: "fft.cc", Arithmetic: floating, Access: regular}
		lbm        = kernel{Name: "lbm", Source: "lbm.c", Arithmetic: floating, Access: regular}
		lennard    = kernel{Name: "lennard", Source: "lennard.c", Arithmetic: floating, Access: irregular}
		montecarlo = kernel{Name: "montecarlo", Source: "montecarlo.c", Arithmetic: floating, Access: regular}
		convolve   = kernel{Name: "convolve", Source: "convolve.c", Arithmetic: floating, Access: regular}
		dgemv      = kernel{Name: "dgemv", Source: "dgemv.c", Arithmetic: floating, Access: regular, OpenBLAS: true}
		histogram  = kernel{Name: "histogram", Source: "histogram.c", Arithmetic: integer, Access: irregular}
		bisect     = kernel{Name: "bisect", Source: "bisect.cc", Arithmetic: integer, Access: irregular}
		needleman  = kernel{Name: "needleman", Source: "needleman.c", Arithmetic: integer, Access: regular}
		floyd      = kernel{Name: "floyd", Source: "floyd.c", Arithmetic: integer, Access: regular}
	)
	const set = "held-out"
	return []job{
		{Set: set, Phases: on(lu, small), Flags: o0},
		{Set: set, Phases: on(lu, large), Flags: native},
		{Set: set, Phases: on(ptrans, large), Flags: o2},
		{Set: set, Phases: on(fft, small), Flags: o2},
		{Set: set, Phases: on(fft, medium), Flags: native},
		{Set: set, Phases: on(lbm, small), Flags: o0},
		{Set: set, Phases: on(lbm, large), Flags: native, Ranks: 2},
		{Set: set, Phases: on(lennard, small), Flags: o2},
		{Set: set, Phases: on(lennard, large), Flags: native},
		{Set: set, Phases: on(montecarlo, small), Flags: o2, Ranks: 2},
		{Set: set, Phases: on(convolve, medium), Flags: native, Stripped: true},
		{Set: set, Phases: on(dgemv, large), Flags: o2},
		{Set: set, Phases: on(histogram, large), Flags: o2, Stripped: true},
		{Set: set, Phases: on(bisect, small), Flags: o2},
		{Set: set, Phases: on(bisect, large), Flags: o2},
		{Set: set, Phases: on(needleman, small), Flags: o0},
		{Set: set, Phases: on(floyd, large), Flags: native},
		{Set: set, Phases: []phase{{convolve, small}, {histogram, large}, {needleman, large}, {lennard, large}}, Flags: o2},
	}
}
