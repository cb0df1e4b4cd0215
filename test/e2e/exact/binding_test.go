package exact

import (
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestAThreadedRankIsNotPinnedToOneCore(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		// One core's hardware threads would pass for the room of two threads.
		oneCore, _ := strconv.Atoi(strings.TrimSpace(s.Must("sh", "-c", "lscpu -p=CORE | grep -cx 0").Out.String()))
		if runtime.NumCPU() <= oneCore {
			s.Skip("it needs 2 cores")
		}
		want := func(command string, ranks int, pinned bool) {
			s.Helper()
			counts := strings.Fields(s.Must("sh", "-c", command).Out.String())
			for _, count := range counts {
				if cpus, err := strconv.Atoi(count); err != nil || (cpus <= oneCore) != pinned || len(counts) != ranks {
					s.Errorf("%s: the ranks have %v CPUs, and a core has %d", command, counts, oneCore)
				}
			}
		}
		s.Build("exact/affinity.c")
		want("OMP_NUM_THREADS=2 gprof-mpi run -q -n 1 ./app", 1, false)
		want("OMP_NUM_THREADS=1000 gprof-mpi run -q -n 2 ./app", 2, false)
		if s.MPI.IsOpenMPI() {
			want("gprof-mpi run -q -n 1 ./app", 1, true)
			want("OMP_NUM_THREADS=2 OMPI_MCA_hwloc_base_binding_policy=core gprof-mpi run -q -n 1 ./app", 1, true)
			const firstCPU = `$(grep Cpus_allowed_list /proc/self/status | grep -oE '[0-9]+' | head -1)`
			want("OMP_NUM_THREADS=2 taskset -c "+firstCPU+" gprof-mpi run -q -n 1 ./app", 1, true)
		}
		s.Build("exact/affinity.c", "-fopenmp")
		want("gprof-mpi run -q -n 1 ./app", 1, false)
		if s.MPI.IsOpenMPI() {
			s.Env = append(s.Env, "OMPI_MCA_btl=self,tcp", "OMPI_MCA_btl_tcp_if_include=lo")
			s.Build("exact/affinity.c", "-fopenmp", "-DSPAWNS")
			if out := s.Must("gprof-mpi", "run", "-q", "-n", "1", "./app").Out.String(); len(strings.Fields(out)) != 2 {
				s.Errorf("a rank and its child printed %q", out)
			}
		}
	})
}
