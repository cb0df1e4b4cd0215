package exact

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// preloaded runs a script as IPM's users do. In it, $launch is the launcher without its -n.
func preloaded(s *mpitest.Sandbox, script string) *mpitest.Job {
	return s.Command("env", "LD_PRELOAD="+s.Library(), "USER=me", "launch="+strings.Join(s.MPI.Launcher, " "), "sh", "-c", script)
}

func wantBanners(s *mpitest.Sandbox, text string, n int, parts ...string) {
	s.Helper()
	if strings.Count(text, "##IPMv") != n {
		s.Errorf("want %d banners:\n%s", n, text)
	}
	s.WantText(strings.Join(strings.Fields(text), " "), parts...)
}

func wantLogs(s *mpitest.Sandbox, folder string, n int) []string {
	s.Helper()
	paths, _ := filepath.Glob(s.Path(folder + "/*.ipm.xml"))
	if len(paths) != n {
		s.Fatalf("want %d logs in %s, not %v", n, folder, paths)
	}
	return paths
}

func TestIPMBannerAndLogOfEachJob(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.Build("common/endings.c")
		job := preloaded(s, `export GPROF_MPI_OUTPUT=$PWD/result; mkdir -p work/logs
			IPM_REPORT=FULL IPM_LOG=full IPM_HPM=PAPI_L2_TCM $launch -n 2 ./app at-once; echo between
			cd work; IPM_LOGDIR=logs $launch -n 1 env -u LD_PRELOAD ../app : -n 1 ../app`).Begin().End()
		first, second, _ := strings.Cut(job.Out.String(), "between\n")
		wantBanners(s, first, 1, "mpi_tasks : 2 on 1 nodes", "# MPI : 204 102 102 102", "# MPI_Allreduce", "PAPI_L2_TCM : n/a", "producer : gprof-mpi")
		wantBanners(s, second, 1, "# MPI : 102 102 102 102", "partial : the figures are of 1 of 2 ranks; there is no record of rank 0")
		if job.Code() != 0 || job.Err.Len() > 0 || strings.Contains(second, "MPI_Allreduce") {
			s.Error(job)
		}
		wantLogs(s, "work/logs", 1)
		log := s.Read(wantLogs(s, ".", 1)[0])
		s.WantText(log, `<func name="MPI_Allreduce" count="100" bytes="800" `, `call="MPI_Allreduce" bytes="8" `)
		later := func(format string) string {
			return s.Output("report", "result", "--job", "1", "--format", format)
		}
		if later("ipm") != first || later("ipm-xml") != strings.ReplaceAll(log, `username="me"`, `username="unknown"`) {
			s.Errorf("the job gave:\n%s%s\nand its result:\n%s%s", first, log, later("ipm"), later("ipm-xml"))
		}
	})
}

func TestIPMUnderRunOnlyIfAsked(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	job := s.Must("gprof-mpi", "run", s.Build("common/endings.c"))
	wantBanners(s, job.Out.String()+job.Err.String(), 0)
	wantLogs(s, ".", 0)

	// A banner with this many regions is more than a socket holds.
	s.Env = append(s.Env, "IPM_REPORT=full", "IPM_LOG=terse", "IPM_OUTFILE=named.xml")
	s.Must("sh", "-c", "echo old >named.xml")
	job = s.Must("gprof-mpi", "run", s.Build("common/regions.c"), "many")
	wantBanners(s, job.Out.String(), 0)
	wantBanners(s, job.Err.String(), 1, "region :'step 237'")
	s.WantText(s.Read("named.xml"), `label="step_237"`)
}

func TestIPMAbortedJobPrintsNothing(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	wantBanners(s, preloaded(s, "$launch -n 2 "+s.Build("common/endings.c")+" abort").Begin().End().Out.String(), 0)
	wantLogs(s, ".", 0)
	wantBanners(s, s.Output("report", "-f", "ipm"), 1, "status : aborted")
}

// Each spelling of the output folder gets a collector of its own, as each node does.
func TestIPMOnSeveralNodes(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Build("common/endings.c")
	nodes := func(first, second string) string {
		const node = "-n 1 env -u MPI_LOCALNRANKS GPROF_MPI_OUTPUT=$PWD/%s ./app"
		return preloaded(s, fmt.Sprintf("$launch "+node+" : "+node, first, second)).Begin().End().Out.String()
	}
	whole := nodes("shared", "shared/.")
	wantBanners(s, whole, 1, "# MPI : 204 ")
	if strings.Contains(whole, "partial") {
		t.Error(whole)
	}
	wantBanners(s, nodes("one", "other"), 1, "# MPI : 102 ", "there is no record of rank 1")
}

func TestIPMInAFolderThatCannotBeWritten(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Build("common/ailments.c")
	job := preloaded(s, "mkdir logs; mkdir -m 555 course; cd course; ../app none; IPM_LOGDIR=../logs ../app none").Begin().End()
	wantBanners(s, job.Out.String(), 1)
	wantLogs(s, "logs", 1)
	s.WantText(job.Err.String(), "without a result there is no IPM banner or log", "gprof-mpi report ../logs/gprof-mpi-app-")
}

func TestIPMOutputNeverHarms(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPICH())
	s.Build("common/endings.c")
	preloaded(s, "./app >&-").Begin().End().Want(0, "cannot write the banner to stdout (Bad file descriptor)")
	preloaded(s, "mkdir -m 555 logs; IPM_LOGDIR=logs ./app >/dev/full").Begin().End().Want(0, "/logs: permission denied; choose another IPM_LOGDIR")
	for message, read := range map[string]bool{"(Broken pipe)": false, "(nothing is reading it)": true} {
		r, w, err := os.Pipe()
		s.Check(err)
		if read {
			for fd := int(w.Fd()); err == nil; {
				err = syscall.SetNonblock(fd, true)
				if err == nil {
					_, err = syscall.Write(fd, make([]byte, 4096))
				}
				_ = syscall.SetNonblock(fd, false)
			}
		} else {
			r.Close()
		}
		job := preloaded(s, "./app")
		job.Stdout = w
		job.Begin().End().Want(0, message)
		r.Close()
		w.Close()
	}
	wantLogs(s, ".", 3)
}
