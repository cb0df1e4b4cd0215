package ipm

import (
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/test/synthetic"
)

// Each of 2 ranks takes 20 s. It writes 1 GiB in 4 s without MPI, and is in a region for 6 s, in which one of 2 threads waits for 2 s.
func TestIOAndOpenMP(t *testing.T) {
	r := reportOf(t, synthetic.EveryState().Profile().Jobs[0], analyze.Options{})
	want(t, written(t, WriteBanner, r), "# omp_thrds : 2 %omp : 30.00 # files : %i/o : 20.00 # mem",
		"# OMP : 12.00 6.00 6.00 6.00 # OMP idle : 2.00 1.00 1.00 1.00 # I/O : 8.00 4.00 4.00 4.00 # %wall",
		"# OMP : 30.00 30.00 30.00 # I/O : 20.00 20.00 20.00 # #calls", "# I/O : 2050 1025 1025 1025 # I/O [GB] : 2.00 1.00 1.00 1.00",
		"# @OMP_PARALLEL 12.00 200 30.00 # write 8.00 2048 20.00")
	want(t, written(t, WriteLog, r), `<modules nmod="3">`, `<module name="POSIXIO" time="4.00000e+00" ></module>`, `omp_num_threads="2"`,
		`<module name="OMPTRACEPOINTS" time="6.00000e+00" idletime="2.00000e+00" maxthreads="2" ></module>`)
}

func TestNoModulesWithoutTheirActivity(t *testing.T) {
	j := synthetic.EveryState().Profile().Jobs[0]
	for _, p := range j.Ranks {
		p.OpenMP, p.FilesInWall = nil, profile.TotalsOf(p.Files[1:]) // MPI-IO is MPI's
	}
	r := reportOf(t, j, analyze.Options{})
	text := written(t, WriteBanner, r) + written(t, WriteLog, r)
	for _, word := range []string{"OMP", "omp_", "I/O", "POSIXIO", "# write"} {
		if strings.Contains(text, word) {
			t.Errorf("%s is in:\n%s", word, text)
		}
	}
}

func TestIPMParseReadsTheModules(t *testing.T) {
	out, _ := ipmParse(t, synthetic.EveryState().Profile().Jobs[0], "-full")
	want(t, out, "# wallclock 40 20 20 20", "MPI_File_write 4 2")
}
