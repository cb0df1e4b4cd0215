package exact

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// withPlaces turns each @name in a text into the place of the source's line that ends in a comment with that name.
func withPlaces(s *mpitest.Sandbox, source, text string) string {
	lines := strings.Split(s.Read(mpitest.Repository("testdata", source)), "\n")
	return regexp.MustCompile(`@\w+`).ReplaceAllStringFunc(text, func(mark string) string {
		end := slices.IndexFunc(lines, func(line string) bool {
			return strings.HasSuffix(line, "/* "+mark[1:]+" */") || strings.HasSuffix(line, "! "+mark[1:])
		})
		for end > 0 && !strings.Contains(lines[end], "(") || end > 0 && strings.HasSuffix(lines[end-1], ",") { // the call may start earlier
			end--
		}
		return fmt.Sprint("at ", filepath.Base(source), ":", end+1)
	})
}

// sleepersShow is false under Yama, where the collector cannot look at a sleeping thread.
func sleepersShow() bool {
	scope, _ := os.ReadFile("/proc/sys/kernel/yama/ptrace_scope")
	return len(scope) == 0 || scope[0] == '0'
}

// scene is a job of 3 ranks, with its own result.
type scene struct {
	*mpitest.Job
	*mpitest.Sandbox
	dir string
}

func play(s *mpitest.Sandbox, program, name string, flags ...string) scene {
	dir := program + "-" + name
	s.Must("mkdir", dir+".tmp") // launchers that end at once remove each other's session folder
	command := slices.Concat([]string{"env", "TMPDIR=" + s.Path(dir+".tmp"), "gprof-mpi", "run", "--no-replay", "-o", dir}, flags, []string{"--"}, s.MPI.Launch("3", "./"+program, name))
	return scene{s.Command(command...).Begin(), s, dir}
}

// await returns the job's status once that passes a test.
func (c scene) await(test func(*report.Report) bool) (r *report.Report) {
	c.Helper()
	if !mpitest.Eventually(func() bool {
		r = new(report.Report)
		return json.Unmarshal(c.Try("gprof-mpi", "status", "--format", "json", c.dir).Out.Bytes(), r) == nil && len(r.Ranks) == 3 && test(r)
	}) {
		c.Errorf("%s stays at:\n%s", c.dir, &c.Try("gprof-mpi", "status", c.dir).Out)
	}
	return r
}

// interrupt does what Ctrl-C does.
func (c scene) interrupt() { _ = syscall.Kill(-c.Process.Pid, syscall.SIGINT) }

// End waits for a job whose ranks have ended or are ending. Open MPI's launcher can hang at that, and then heeds only SIGKILL.
func (c scene) End() *mpitest.Job {
	kill := time.AfterFunc(20*time.Second, c.killLauncher)
	defer kill.Stop()
	return c.Job.End()
}

// killLauncher leaves `run` alive, so that it still prints its summary.
func (c scene) killLauncher() {
	all, _ := process.Processes()
	for _, p := range all {
		if parent, _ := p.Ppid(); int(parent) == c.Process.Pid {
			_ = p.Kill()
		}
	}
}

func hung(r *report.Report) bool {
	return r.Job.Status == report.Running && !slices.ContainsFunc(r.Ranks, func(r report.Rank) bool { return r.CurrentCall == nil || r.CurrentCall.Seconds < 2 })
}

func (c scene) wantMistake(r *report.Report, source, kind, text string) {
	c.Helper()
	if list := r.Mistakes(); len(list) == 0 || list[0].Kind != kind ||
		!strings.Contains(strings.Join(append([]string{list[0].Message}, list[0].Evidence...), " "), withPlaces(c.Sandbox, source, text)) {
		c.Errorf("%s: want %s with %q: %+v", c.dir, kind, withPlaces(c.Sandbox, source, text), list)
	}
}

func TestDeadlocksAndMereWaiting(t *testing.T) {
	deadlocks := map[string]string{
		"receives":  "rank 0 waits in MPI_Recv @receive for rank 1, which waits in MPI_Recv @receive for rank 0.",
		"ring":      "MPI_Send @ring for rank 1, which waits in MPI_Send @ring for rank 2, which waits in MPI_Send @ring for rank 0.",
		"tags":      "(peer 1, tag 2, MPI_COMM_WORLD). Rank 1 has sent it a message there with another tag",
		"finished":  "rank 0 waits in MPI_Barrier @finished for rank 2, which has finished",
		"passed":    "rank 0 waits in MPI_Allreduce @passed for rank 1, which waits in MPI_Recv @receive for rank 0.",
		"crossed":   "rank 0 waits in MPI_Barrier @crossed for rank 1, which waits in MPI_Barrier @crossed for rank 0.",
		"roots":     "MPI_Bcast @roots (root 1, MPI_COMM_WORLD). Rank 1 is in MPI_Bcast @roots (root 2, MPI_COMM_WORLD) instead.",
		"wildcards": "rank 0 waits in MPI_Recv @receive for any rank, such as rank 1,",
		"waitall":   "for MPI_Irecv @unserved (peer 1, tag 0, MPI_COMM_WORLD)",
		"waitany":   "rank 0 waits in MPI_Waitany @either for rank 1, which waits in MPI_Recv @receive for rank 0.",
		"ibarrier":  "rank 0 waits in MPI_Wait @ibarrier for rank 2, which waits in MPI_Recv @receive for rank 0.",
	}
	waits := map[string]string{
		"slow": "for rank 2, which is computing in crunch @crunch", "sleeper": "for rank 2, which is ", "unborn": "for rank 2, which is yet to call MPI_Init",
		"live_wildcard": "", "live_waitany": "", "live_waitall": "", "live_thread": "other threads could still call MPI", "live_collective": "no deadlock can be proven",
		"live_buffered": "", "live_callback": "",
	}
	if sleepersShow() {
		waits["sleeper"] += "asleep in sleep, called by doze @doze"
		waits["unborn"] += ", in sleep, called by doze @doze"
	}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		s := mpitest.New(t, m) // its jobs fill the machine
		s.Build("exact/hangs.c", "-O1", "-fno-optimize-sibling-calls")
		scenes := map[string]scene{}
		for _, names := range []map[string]string{deadlocks, waits} {
			for name := range names {
				scenes[name] = play(s, "app", name)
			}
		}
		for name, want := range deadlocks {
			// Another rank can be proven stuck a checkpoint before rank 0 is.
			r := scenes[name].await(func(r *report.Report) bool {
				return len(r.Mistakes()) > 0 && slices.Contains(r.Mistakes()[0].Ranks, 0)
			})
			scenes[name].wantMistake(r, "exact/hangs.c", "deadlock", want)
		}
		for name, want := range waits {
			want = withPlaces(s, "exact/hangs.c", want)
			r := scenes[name].await(func(r *report.Report) bool {
				return strings.Contains(r.Conclusion, want) && !slices.ContainsFunc(r.Ranks[:2], func(r report.Rank) bool { return r.CurrentCall == nil || r.CurrentCall.Seconds < 3 })
			})
			if len(r.Mistakes()) > 0 {
				s.Errorf("%s: %+v", name, r.Mistakes())
			}
		}
		r := s.Report(scenes["receives"].dir)
		if c := r.Ranks[1].CurrentCall; r.Ranks[2].CurrentCall != nil || !slices.Equal(r.Findings[0].Ranks, []int{0, 1}) ||
			fmt.Sprint(c.Name, *c.Peer, *c.Tag, c.Communicator, c.WaitingFor) != "MPI_Recv0 0MPI_COMM_WORLD[0]" {
			s.Errorf("%+v, %+v", c, r.Findings)
		}
		s.WantText(strings.Join(strings.Fields(s.Output("status", scenes["slow"].dir)), " "),
			"Where the ranks are 2 computing in crunch", withPlaces(s, "exact/hangs.c", "0-1 in MPI_Barrier @slow (MPI_COMM_WORLD) for "), "waiting for rank 2")

		for _, c := range scenes {
			c.interrupt()
		}
		for name, c := range scenes {
			c.End()
			if r := s.Report(c.dir); deadlocks[name] != "" {
				c.wantMistake(r, "exact/hangs.c", "deadlock", deadlocks[name])
				s.WantText(c.Err.String(), "Deadlock: rank 0 waits in")
			} else if len(r.Mistakes()) > 0 {
				s.Errorf("%s: %+v", name, r.Mistakes())
			}
		}
	})
}

func TestMismatches(t *testing.T) {
	type fault struct{ program, name, kind, text string }
	faults := []fault{
		{"c", "types", "type-mismatch", "Rank 0 sends 10 MPI_INT in MPI_Send @send, but rank 1 expects 10 MPI_FLOAT in MPI_Recv @receive. The message has tag 7 on MPI_COMM_WORLD. It happens 3 times"},
		{"c", "wildcard", "type-mismatch", "2 MPI_DOUBLE in MPI_Send @send, but rank 1 expects 4 MPI_INT in MPI_Recv @receive"},
		{"c", "truncation", "type-mismatch", "10 MPI_INT in MPI_Send @send, but rank 1 has room for only 5 MPI_INT in MPI_Recv @receive"},
		{"c", "wild_truncation", "type-mismatch", "10 MPI_DOUBLE in MPI_Send @send, but rank 1 expects 10 MPI_FLOAT in MPI_Recv @receive"},
		{"c", "returned", "type-mismatch", "9 MPI_INT in MPI_Send @send, but rank 1 has room for only 1 MPI_INT"},
		{"c", "derived", "type-mismatch", "2 x (MPI_INT, 3 MPI_DOUBLE) in MPI_Send @send, but rank 1 expects 2 x (MPI_FLOAT, 3 MPI_DOUBLE)"},
		{"c", "persistent", "type-mismatch", "1 MPI_LONG in MPI_Send_init @prepare, but rank 1 expects 1 MPI_DOUBLE in MPI_Irecv @post"},
		{"c", "bcast_types", "type-mismatch", "rank 0 has 4 MPI_INT in MPI_Bcast @bcast_types, but rank 2 has 4 MPI_FLOAT in MPI_Bcast @bcast_types"},
		{"c", "gatherv", "collective-mismatch", "Rank 2 sends 1 MPI_INT in MPI_Gatherv @gatherv, but rank 0 expects 2 MPI_INT"},
		{"c", "counts", "collective-mismatch", "rank 0 has 4 MPI_INT in MPI_Allreduce @counts, but rank 1 has 8 MPI_INT"},
		{"c", "operations", "collective-mismatch", "rank 0 uses MPI_SUM in MPI_Allreduce @operations, but rank 2 uses MPI_MAX"},
		{"c", "functions", "collective-mismatch", "rank 1 calls MPI_Allreduce @allreduce where rank 0 calls MPI_Barrier @barrier"},
		{"c", "lonely", "collective-mismatch", "rank 0 calls MPI_Bcast @lonely, but rank 1 goes on to MPI_Finalize without it"},
		{"c", "roots", "root-mismatch", "rank 0 names root 0 (world rank 0) in MPI_Bcast @roots, but rank 1 names root 1 (world rank 1)"},
		{"c", "world_root", "root-mismatch", "Rank 1 seems to give the world rank 1 where the communicator's rank 0 is meant"},
		{"c", "no_such_root", "root-mismatch", "the world rank 2 where the communicator's rank 1 is meant"},
		{"c", "unreceived", "unreceived-message", "Rank 0 sends 3 MPI_INT with tag 8 on MPI_COMM_WORLD in MPI_Send @unreceived, which rank 1 never receives"},
		{"c", "leak", "incomplete-request", "Rank 0 never completes the request of MPI_Isend @leak (peer 1"},
		{"f", "types", "type-mismatch", "4 MPI_INTEGER in MPI_Send @send, but rank 1 expects 4 MPI_REAL in MPI_Recv @receive"},
		{"f", "roots", "root-mismatch", "rank 0 names root 0 (world rank 0) in MPI_Bcast @roots, but rank 1 names root 1"},
		{"f", "operations", "collective-mismatch", "rank 0 uses MPI_SUM in MPI_Allreduce @operations, but rank 1 uses MPI_MIN"},
		{"f", "leak", "incomplete-request", "Rank 2 never completes the request of MPI_Irecv @leak (peer 0, tag 4"},
		{"f", "deadlock", "deadlock", "rank 0 waits in MPI_Recv @deadlock for rank 1, which waits in MPI_Recv @deadlock for rank 0"},
	}
	sources := map[string]string{"c": "exact/faults.c", "f": "exact/faults.F90"}
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		s := mpitest.New(t, m) // its jobs fill the machine
		list := faults
		s.Compile(s.MPI.CC, "c", sources["c"], append([]string{"-O0"}, s.MPI.Libs...)...)
		if s.MPI.Lacks[mpitest.Fortran]+s.MPI.Lacks[mpitest.FortranModules] != "" {
			list = slices.DeleteFunc(slices.Clone(list), func(f fault) bool { return f.program == "f" })
		} else {
			s.Compile(s.MPI.FC, "f", sources["f"], append([]string{"-O0"}, s.MPI.Libs...)...)
		}
		// Some end, some abort and some hang, depending on the MPI.
		for batch := range slices.Chunk(list, 12) {
			var scenes []scene
			for _, f := range batch {
				scenes = append(scenes, play(s, f.program, f.name, "--check"))
			}
			for i, c := range scenes {
				if c.await(func(r *report.Report) bool {
					return r.Job.Status != report.Running || hung(r) && len(r.Mistakes()) > 0
				}).Job.Status == report.Running {
					c.interrupt()
				}
				c.End()
				c.wantMistake(s.Report(c.dir), sources[batch[i].program], batch[i].kind, batch[i].text)
			}
		}
	})
}

// profileChecked runs a job under --check, and requires that nothing is found.
func profileChecked(s *mpitest.Sandbox, ranks int, command ...string) *report.Report {
	s.Helper()
	r := s.ProfileWith("GPROF_MPI_CHECK=on", ranks, command...)
	if r.Check == nil || len(r.Mistakes()) > 0 {
		s.Fatalf("%v: %+v, %+v", command, r.Check, r.Mistakes())
	}
	return r
}

func TestLegalProgramsHaveNoMistake(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		if c := profileChecked(s, 3, s.Build("exact/faults.c", "-O0"), "legal").Check; *c.Share != 1 {
			s.Errorf("%+v", c)
		}
		s.WantNotes(profileChecked(s, 3, "./app", "communicators"), "check-stopped")
		if !s.MPI.IsOpenMPI() && s.MPI.Lacks[mpitest.ErrorsReturn] == "" && !strings.HasSuffix(s.MPI.Name, "-abi") { // the others crash at such a handle
			profileChecked(s, 3, "./app", "invalid")
		}
		r := profileChecked(s, 3, "./app", "many")
		s.WantNotes(r, "check-stopped")
		if r.Check.Operations != 60000 || r.Check.Checked != 2*16384 {
			s.Errorf("%+v", r.Check)
		}
		s.WantText(s.Output("report", "result"), "Checked 54% of 60,000 operations: no mistake found.")
		for source, ranks := range map[string]int{"common/pt2pt.c": 2, "common/collectives.c": 3, "common/communicators.c": 4, "exact/threads.c": 2, "exact/onesided_io.c": 2} {
			s.Must("sh", "-c", "rm -f expected.*")
			if r := profileChecked(s, ranks, s.Build(source)); source != "exact/threads.c" {
				s.WantTallies(r)
			}
		}
	})
}
