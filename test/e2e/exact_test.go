package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestCallsAndBytesAreExact(t *testing.T) {
	for _, c := range []struct {
		source string
		ranks  int
	}{{"pt2pt.c", 2}, {"collectives.c", 3}, {"onesided_io.c", 2}, {"callbacks.cc", 2}} {
		t.Run(c.source, func(t *testing.T) {
			eachMPI(t, func(s sandbox) {
				r := s.profile(c.ranks, s.Build(c.source))
				s.wantTallies(r)
				s.wantNotes(r)
				if c.source == "callbacks.cc" && *r.Ranks[0].ComputeSeconds < 0.3 {
					s.Errorf("the sleep after the exception counts as MPI: %+v", r.Ranks[0].Functions)
				}
			})
		})
	}
}

func TestROMIOInOpenMPIIsNotCounted(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	s.Env = append(s.Env, "OMPI_MCA_io=^ompio")
	s.wantTallies(s.profile(2, s.Build("onesided_io.c")))
}

func TestEveryWayOfLinking(t *testing.T) {
	for _, flags := range []string{"-no-pie -fno-pie", "-Wl,-z,now,-z,relro -fno-plt", "-fsanitize=address"} {
		t.Run(flags, func(t *testing.T) {
			for _, m := range []mpitest.MPI{mpitest.OpenMPI(), mpitest.MPICH()} {
				s := newSandbox(t, m)
				s.Env = append(s.Env, "ASAN_OPTIONS=detect_leaks=0")
				s.wantTallies(s.profile(2, s.Build("pt2pt.c", strings.Fields(flags)...)))
			}
		})
	}
}

func TestSessions(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		s.MPI.Require(s.T, mpitest.Sessions)
		r := s.profile(2, s.Build("sessions.c"))
		s.wantTallies(r)
		s.wantTraffic(r, report.Traffic{From: 0, To: 1, Messages: 1, Bytes: 8}, report.Traffic{From: 1, To: 0, Messages: 1, Bytes: 8})
	})
}

func (s sandbox) wantTraffic(r *analyze.Report, want ...report.Traffic) {
	s.Helper()
	if !slices.Equal(r.MPI.Traffic, want) {
		s.Errorf("traffic %v, want %v", r.MPI.Traffic, want)
	}
}

func TestCommunicators(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		r := s.profile(4, s.Build("communicators.c"))
		s.wantTallies(r)
		got := map[string]string{}
		for _, c := range r.MPI.Communicators {
			for _, group := range [][]*int{c.Members, c.RemoteMembers} {
				for _, rank := range group {
					got[c.Name] += fmt.Sprint(*rank)
				}
				got[c.Name] += "|"
			}
			if c.Name == "top" {
				s.wantFunctions("top", c.Functions, "MPI_Allreduce 2 8 8", "MPI_Comm_set_name 2 0 0")
			}
		}
		want := map[string]string{
			"MPI_COMM_WORLD": "0123||", "even": "20||", "odd": "31||", "even copy": "20||", "odd copy": "31||",
			"inter": "20|31|", "merged": "2031||", "first pair": "30||", "second pair": "30||",
			"grid": "0123||", "top": "01||", "\x1b[31mbottom": "23||",
		}
		if !maps.Equal(got, want) {
			s.Errorf("communicators %q, want %q", got, want)
		}
		s.wantTraffic(r, report.Traffic{From: 0, To: 3, Messages: 1, Bytes: 20},
			report.Traffic{From: 2, To: 0, Messages: 1, Bytes: 12}, report.Traffic{From: 3, To: 1, Messages: 1, Bytes: 12})
		if text := s.Must("gprof-mpi", "report", "result").Out.String(); strings.Contains(text, "\x1b") {
			s.Errorf("a name reached the terminal unescaped:\n%s", text)
		}
	})
}

func TestThreads(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		r := s.profile(1, s.Build("threads.c"))
		s.wantTallies(r)
		rank := r.Ranks[0]
		var busiest []uint64
		var longest, all float64
		for _, thread := range rank.Threads {
			if thread.Main && thread.MPICalls > 0 {
				s.Errorf("the main thread made no call, but has %d", thread.MPICalls)
			}
			if thread.MPICalls > 1000 {
				busiest = append(busiest, *s.function(thread.Functions, "MPI_Irecv").BytesReceived)
			}
			longest, all = max(longest, thread.MPISeconds), all+thread.MPISeconds
		}
		// Bytes belong to the thread that posted the receive, not to the one that waited.
		if slices.Sort(busiest); !slices.Equal(busiest, []uint64{1240, 2440, 3640, 4840}) {
			s.Errorf("the threads received %v", busiest)
		}
		// Two threads waited 0.4 s side by side, and then none was in MPI for 0.2 s.
		if *rank.MPISeconds < longest-1e-4 || *rank.MPISeconds > all-0.2 || *rank.ComputeSeconds < 0.2 {
			s.Errorf("%.3f s in MPI and %.3f s outside, with threads of %.3f s at most and %.3f s in all",
				*rank.MPISeconds, *rank.ComputeSeconds, longest, all)
		}
	})
}

func TestFortran(t *testing.T) {
	for _, binding := range []string{"HEADER", "MODULE", "F08"} {
		t.Run(binding, func(t *testing.T) {
			eachMPI(t, func(s sandbox) {
				if s.MPI.Require(s.T, mpitest.Fortran); binding != "HEADER" {
					s.MPI.Require(s.T, mpitest.FortranModules)
				}
				r := s.profile(2, s.Build("bindings.F90", "-D"+binding, "-fallow-argument-mismatch", "-w"))
				s.wantNotes(r)
				s.wantFunctions("the job", r.MPI.Functions,
					"MPI_Comm_rank 2 0 0", "MPI_Irecv 2 0 24", "MPI_Isend 2 24 0", "MPI_Waitall 2 0 0",
					"MPI_Sendrecv 2 40 40", "MPI_Allgather 2 16 32", "MPI_Alltoallv 2 32 32", "MPI_Comm_get_attr 2 0 0",
					"MPI_Comm_dup 2 0 0", "MPI_Comm_set_name 2 0 0", "MPI_Comm_get_name 2 0 0",
					"MPI_Comm_set_errhandler 2 0 0", "MPI_Send 2 0 0", "MPI_Error_class 2 0 0", "MPI_Barrier 2 0 0")
				for _, site := range r.MPI.CallSites {
					if site.Module != s.Path("app") || site.Calls != 2 {
						s.Errorf("want one site in the program for both ranks, not %+v", site)
					}
				}
			})
		})
	}
}

func TestPython(t *testing.T) {
	s := newSandbox(t, mpitest.OpenMPI())
	s.Write("ring.py", s.Read(mpitest.Repository("testdata/ring.py")))
	r := s.profile(2, "/usr/bin/python3", "ring.py")
	for _, want := range []string{"MPI_Send 1 48 0", "MPI_Recv 1 0 48", "MPI_Allreduce 10 480 480"} {
		if got := tally(s.function(r.MPI.Functions, strings.Fields(want)[0])); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestMPILoadedLate(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		flags := append([]string{"-shared", "-fPIC", "-Wno-address"}, s.MPI.Libs...)
		s.wantTallies(s.profile(2, s.Compile([]string{"gcc"}, "loader", "loader.c"),
			s.Compile(s.MPI.CC, "early.so", "plugin.c", flags...), s.Compile(s.MPI.CC, "late.so", "plugin.c", flags...)))
	})
}

func TestUnknownSizesAreNotZero(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		r := s.profile(2, s.Build("unsized.c"))
		s.wantNotes(r, "unknown-sizes")
		for _, f := range r.MPI.Functions {
			got := tally(f)
			if f.Name == "MPI_Irecv" && got != "MPI_Irecv 2 0 null" ||
				f.Name == "MPI_Isendrecv" && got != "MPI_Isendrecv 2 24 24" && got != "MPI_Isendrecv 2 24 null" {
				s.Error(got)
			}
		}
	})
}

func TestFullTablesKeepTotals(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		r := s.profile(1, s.Build("overflow.c"))
		s.wantTallies(r)
		s.wantNotes(r, "folded-peers", "folded-calls")
		var byThread, byFunction uint64
		for _, thread := range r.Ranks[0].Threads {
			byThread += thread.MPICalls
		}
		for _, f := range r.MPI.Functions {
			byFunction += f.Calls
		}
		if byThread != byFunction {
			s.Errorf("the threads made %d calls, and the functions have %d", byThread, byFunction)
		}
	})
}

func TestTimesAgreeWithTheProgramsOwn(t *testing.T) {
	eachMPI(t, func(s sandbox) {
		summary := s.Must(s.run(2, s.Build("imbalance.c"))...).Err.String()
		r := s.report("result")
		var wall, barrier [2]float64
		for i, rank := range r.Ranks {
			if _, err := fmt.Sscan(s.Read(fmt.Sprint("times.", i)), &wall[i], &barrier[i]); err != nil {
				s.Fatal(err)
			}
			s.wantNear("wall time", *rank.WallSeconds, wall[i], 0.05)
			s.wantNear("MPI time", *rank.MPISeconds, barrier[i], 0.02)
		}
		f := s.function(r.MPI.Functions, "MPI_Barrier")
		s.wantNear("the shortest barrier", *f.MinSeconds, barrier[1], 0.02)
		s.wantNear("the longest barrier", *f.MaxSeconds, barrier[0], 0.02)
		u0, u1 := wall[0]-barrier[0], wall[1]-barrier[1]
		s.wantNear("load balance", r.Efficiency.LoadBalance, (u0+u1)/2/u1, 0.05)
		s.wantText(summary, "of that in MPI_Barrier. Rank 1 is late because it is off the CPU", "Parallel efficiency")
	})
}
