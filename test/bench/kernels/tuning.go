package main

// The set "tuning" is the one that the verdicts' thresholds may be fitted to.
func tuningJobs() []job {
	var (
		triad      = kernel{Name: "triad", Source: "triad.c", Arithmetic: floating, Access: regular}
		dot        = kernel{Name: "dot", Source: "dot.c", Arithmetic: floating, Access: regular}
		jacobi     = kernel{Name: "jacobi", Source: "jacobi.c", Arithmetic: floating, Access: regular}
		matmul     = kernel{Name: "matmul", Source: "matmul.c", Arithmetic: floating, Access: regular}
		blocked    = kernel{Name: "blocked", Source: "blocked.c", Arithmetic: floating, Access: regular}
		nbody      = kernel{Name: "nbody", Source: "nbody.c", Arithmetic: floating, Access: regular}
		mandelbrot = kernel{Name: "mandelbrot", Source: "mandelbrot.c", Arithmetic: floating, Access: regular}
		bounce     = kernel{Name: "bounce", Source: "bounce.c", Arithmetic: floating, Access: regular}
		spmv       = kernel{Name: "spmv", Source: "spmv.c", Arithmetic: floating, Access: irregular}
		gather     = kernel{Name: "gather", Source: "gather.c", Arithmetic: floating, Access: irregular}
		chase      = kernel{Name: "chase", Source: "chase.c", Arithmetic: integer, Access: irregular}
		lookup     = kernel{Name: "lookup", Source: "lookup.c", Arithmetic: integer, Access: irregular}
		accumulate = kernel{Name: "accumulate", Source: "accumulate.c", Arithmetic: integer, Access: regular}
		checksum   = kernel{Name: "checksum", Source: "checksum.c", Arithmetic: integer, Access: regular}
		horner     = kernel{Name: "horner", Source: "horner.cc", Arithmetic: floating, Access: regular}
		drift      = kernel{Name: "drift", Source: "drift.cc", Arithmetic: floating, Access: regular}
		heat       = kernel{Name: "heat", Source: "heat.f90", Arithmetic: floating, Access: regular}
		matvec     = kernel{Name: "matvec", Source: "matvec.f90", Arithmetic: floating, Access: regular}
		dgemm      = kernel{Name: "dgemm", Source: "blas.c", Arithmetic: floating, Access: regular, OpenBLAS: true}
		daxpy      = kernel{Name: "daxpy", Source: "blas.c", Arithmetic: floating, Access: regular, OpenBLAS: true}
		dense      = kernel{Name: "lipsum_dense", Source: "lipsum.c", Arithmetic: floating, Access: regular, Function: "lipsum"}
		sparse     = kernel{Name: "lipsum_sparse", Source: "lipsum.c", Arithmetic: integer, Access: irregular, Function: "lipsum"}
	)
	const set = "tuning"
	return []job{
		{Set: set, Phases: on(triad, large), Flags: o0},
		{Set: set, Phases: on(triad, small), Flags: o2},
		{Set: set, Phases: on(triad, large), Flags: native},
		{Set: set, Phases: on(triad, large), Flags: native, Ranks: 2},
		{Set: set, Phases: on(dot, large), Flags: o2},
		{Set: set, Phases: on(jacobi, small), Flags: o0},
		{Set: set, Phases: on(jacobi, large), Flags: native, Stripped: true},
		{Set: set, Phases: on(matmul, small), Flags: o2},
		{Set: set, Phases: on(matmul, large), Flags: o2},
		{Set: set, Phases: on(blocked, medium), Flags: native},
		{Set: set, Phases: on(nbody, small), Flags: o2, Ranks: 2},
		{Set: set, Phases: on(nbody, small), Flags: native, Stripped: true},
		{Set: set, Phases: on(mandelbrot, small), Flags: o2},
		{Set: set, Phases: on(bounce, large), Flags: o2},
		{Set: set, Phases: on(spmv, small), Flags: o2},
		{Set: set, Phases: on(spmv, large), Flags: o2},
		{Set: set, Phases: on(spmv, large), Flags: o0, Ranks: 2},
		{Set: set, Phases: on(gather, large), Flags: native},
		{Set: set, Phases: on(chase, small), Flags: o0},
		{Set: set, Phases: on(chase, large), Flags: o2, Stripped: true},
		{Set: set, Phases: on(lookup, small), Flags: o2},
		{Set: set, Phases: on(lookup, large), Flags: o2},
		{Set: set, Phases: on(accumulate, large), Flags: native},
		{Set: set, Phases: on(checksum, large), Flags: o2, Stripped: true},
		{Set: set, Phases: on(horner, large), Flags: o2},
		{Set: set, Phases: on(drift, large), Flags: native},
		{Set: set, Phases: on(heat, small), Flags: o2},
		{Set: set, Phases: on(heat, large), Flags: native},
		{Set: set, Phases: on(matvec, small), Flags: native},
		{Set: set, Phases: on(matvec, large), Flags: o0},
		{Set: set, Phases: on(dgemm, medium), Flags: o2},
		{Set: set, Phases: on(daxpy, large), Flags: o2},
		{Set: set, Phases: on(dense, small), Flags: o0, NoDWARF: true},
		{Set: set, Phases: on(dense, medium), Flags: o2, NoDWARF: true},
		{Set: set, Phases: on(sparse, small), Flags: o0, NoDWARF: true},
		{Set: set, Phases: on(sparse, large), Flags: o2, NoDWARF: true},
		{Set: set, Phases: []phase{{nbody, small}, {chase, large}, {checksum, small}, {drift, large}}, Flags: o2},
	}
}
