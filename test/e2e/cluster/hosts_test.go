package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// cluster is a sandbox on n0, and the way to the other hosts.
type cluster struct{ *mpitest.Cluster }

func newCluster(t *testing.T, m mpitest.MPI, hosts int, options ...string) cluster {
	return cluster{mpitest.NewCluster(t, m, hosts, options...)}
}

func (c cluster) scene(name string, test func(c cluster)) {
	c.Scene(name, func(inner *mpitest.Cluster) { test(cluster{inner}) })
}

// install builds a program as ./app on every host.
func (c cluster) install(source string) string {
	app := c.Build(source)
	c.Hand(app)
	return app
}

// across writes a host file that gives n0, n1 and so on that many ranks, and returns the launcher's command for it.
func (c cluster) across(slots ...int) []string {
	option, line := "-machinefile", "n%d:%d\n"
	if c.MPI.IsOpenMPI() {
		option, line = "-hostfile", "n%d slots=%d\n"
	}
	var file strings.Builder
	ranks := 0
	for host, n := range slots {
		ranks += n
		if n > 0 {
			fmt.Fprintf(&file, line, host, n)
		}
	}
	c.Write("hosts", file.String())
	return slices.Concat(c.MPI.Launcher, []string{option, "hosts", "-np", fmt.Sprint(ranks)})
}

func profiled(launcher []string, command ...string) []string {
	return slices.Concat([]string{"gprof-mpi", "run", "-o", "result", "--"}, launcher, command)
}

// wantHosts requires that n0, n1 and so on have that many ranks, in order.
func (c cluster) wantHosts(r *report.Report, slots ...int) {
	c.Helper()
	var got, want []string
	for host, n := range slots {
		want = append(want, slices.Repeat([]string{fmt.Sprint("n", host)}, n)...)
	}
	for _, rank := range r.Ranks {
		got = append(got, rank.Host)
	}
	if !slices.Equal(got, want) || r.Job.Nodes != len(slices.Compact(want)) {
		c.Errorf("the ranks are on %d hosts, %v, want %v; notes: %v", r.Job.Nodes, got, slots, r.Notes)
	}
}

// wantWhole requires a completed job of endings.c with exact counts, and that the other hosts have kept nothing.
func (c cluster) wantWhole(slots ...int) *report.Report {
	c.Helper()
	r := c.Report("result")
	c.wantHosts(r, slots...)
	c.WantJob(r, report.Completed, len(r.Ranks))
	c.Gather("expected.*")
	c.WantTallies(r)
	c.WantNotes(r)
	for host := 1; host < len(slots); host++ {
		if _, err := os.Stat(c.On(host, "work/result")); err == nil {
			c.Errorf("n%d still has the result folder", host)
		}
	}
	return r
}

// awaitCheckpoint waits until a host has written the 100 calls of each of its ranks of endings.c.
func (c cluster) awaitCheckpoint(host, ranks int) {
	c.Helper()
	command := []string{"/mnt/bin/gprof-mpi", "report", "--format", "json", "/mnt/work/result"}
	if host > 0 {
		command = append([]string{"ssh", fmt.Sprint("n", host)}, command...)
	}
	c.Await(fmt.Sprint("the calls on n", host), func() bool {
		var r report.Report
		return json.Unmarshal(c.Try(command...).Out.Bytes(), &r) == nil && slices.ContainsFunc(r.MPI.Functions, func(f report.Function) bool {
			return f.Name == "MPI_Allreduce" && int(f.Calls) == 100*ranks
		})
	})
}

// openGate lets the ranks of endings.c go on to their end.
func (c cluster) openGate() {
	c.Write("go", "")
	c.Hand("go")
}

func TestHostFileWithoutASharedFolder(t *testing.T) {
	mpitest.Each(t, func(t *testing.T, m mpitest.MPI) {
		if strings.HasSuffix(m.Name, "-abi") {
			t.Skip("its launcher is tested with the same MPI's own library")
		}
		c := newCluster(t, m, 3)
		c.scene("the culprit, by skewed clocks", func(c cluster) {
			c.install("common/planted.c")
			p := mpitest.Plan{Pattern: "halo", Ranks: 10, Steps: 4, Base: 10 * time.Millisecond, Extra: 150 * time.Millisecond, Culprits: []int{8}}
			c.Must(profiled(c.across(4, 3, 3), p.Command()...)...)
			r := c.Completed(10, "result")
			c.wantHosts(r, 4, 3, 3)
			if len(r.Culprits) == 0 || r.Culprits[0].Rank != 8 || r.Culprits[0].Host != "n2" {
				c.Fatalf("%+v", r.Culprits)
			}
			c.Gather("measured.*")
			if m.IsOpenMPI() { // the others lose time slices as they spin
				c.WantNear("the waiting", r.Culprits[0].WaitingCausedSeconds, c.WaitingCaused(p), 0.25*c.WaitingCaused(p))
			}
			if files, _ := filepath.Glob(c.Path("result/*")); len(files) > 2+2*3 {
				c.Errorf("want two files for each host and two more: %v", files)
			}
			// Compiling takes a lock.
			if locks, _ := filepath.Glob(c.On(1, "home/.cache/gprof-mpi/*/lock")); locks != nil {
				c.Errorf("n1 was not sent the library: %v", locks)
			}
		})
		c.scene("two jobs at once from a script", func(c cluster) {
			launch := human.Command(append(c.across(0, 1, 1), c.install("common/endings.c"))...)
			c.Write("run.sh", "mkdir a; TMPDIR=$PWD/a "+launch+" & "+strings.Replace(launch, "-np 2", "-np 1", 1)+"; wait\n")
			c.Must(profiled(nil, "./run.sh")...)
			var sizes []int
			for _, number := range []string{"1", "2"} {
				r := c.Report("result", "--job", number)
				c.WantJob(r, report.Completed, r.Job.Ranks)
				if len(r.OtherJobs) != 1 {
					c.Errorf("%+v", r.OtherJobs)
				}
				c.wantHosts(r, []int{0, 1, 1}[:1+r.Job.Ranks]...)
				sizes = append(sizes, r.Job.Ranks)
				if int(c.Function(r.MPI.Functions, "MPI_Allreduce").Calls) != 100*r.Job.Ranks {
					c.Errorf("%+v", r.MPI.Functions)
				}
			}
			slices.Sort(sizes)
			if !slices.Equal(sizes, []int{1, 2}) {
				c.Error(sizes)
			}
		})
	})
}

func TestHostFileWithASharedFolder(t *testing.T) {
	t.Parallel()
	c := newCluster(t, mpitest.OpenMPI(), 3, mpitest.Shared)
	for _, shared := range []string{"yes", "auto"} {
		c.scene(shared, func(c cluster) {
			c.Env = append(c.Env, "GPROF_MPI_SHARED="+shared)
			c.Must(profiled(c.across(1, 1, 2), c.Build("common/endings.c"))...)
			c.wantWhole(1, 1, 2)
		})
	}
	c.scene("spawn", func(c cluster) {
		c.Env = append(c.Env, "GPROF_MPI_SHARED=yes")
		launcher := c.across(1, 1, 1)
		launcher[len(launcher)-1] = "1"
		c.Must(profiled(launcher, c.Build("common/spawn.c"))...)
		c.WantNotes(c.Report("result", "--job", "1"))
		c.wantHosts(c.Report("result", "--job", "2"), 0, 1, 1)
	})
}

func TestFaultsOfHosts(t *testing.T) {
	t.Parallel()
	c := newCluster(t, mpitest.OpenMPI(), 3)
	c.scene("a live report is partial, and a collector is killed", func(c cluster) {
		job := c.Command(profiled(c.across(1, 1, 1), c.install("common/endings.c"), "gate")...).Begin()
		c.awaitCheckpoint(0, 1)
		c.WantText(mpitest.Note(c.Report("result"), "missing-ranks"), "partial", "ranks 1-2", "when the job ends")
		c.awaitCheckpoint(1, 1)
		c.Signal(c.Running(1, "gprof-mpi collect")[0], syscall.SIGKILL)
		c.openGate()
		job.End().Want(0)
		r := c.Completed(3, "result")
		c.Gather("expected.*")
		c.WantTallies(r)
		c.WantText(mpitest.Note(r, "collector-replaced"), "rank 1 died")
	})
	c.scene("a host cannot make the folder", func(c cluster) {
		c.install("common/endings.c")
		c.Check(os.WriteFile(c.On(2, "work/deep"), nil, 0o644))
		c.Must("mkdir", "deep")
		c.Must(slices.Concat([]string{"gprof-mpi", "run", "-o", "deep/result", "--"}, c.across(1, 1, 1), []string{"./app"})...)
		c.Must("mv", "deep/result", ".")
		c.wantWhole(1, 1, 1)
	})
	c.scene("a host's disk is full", func(c cluster) {
		c.Must("ssh", "n2", "mkdir /mnt/work/result && mount -t tmpfs -o size=4k none /mnt/work/result")
		defer c.Must("ssh", "n2", "umount /mnt/work/result")
		job := c.Must(profiled(c.across(1, 1, 1), c.install("common/endings.c"))...)
		c.WantText(job.Err.String(), "no space left on device", "no record of rank 2", "2 of 3 ranks on 2 nodes", "transfer or missing ranks")
		c.wantHosts(c.Report("result"), 1, 1)
	})
	c.scene("a secret, another tool that prints, and a missing program", func(c cluster) {
		c.BuildLibrary("tool.so", "cluster/chatty_tool.c")
		c.Hand("tool.so")
		c.Env = append(c.Env, "API_TOKEN=hunter2222")
		c.Must(profiled(append(c.across(0, 1, 1), "-x", "LD_PRELOAD=/mnt/work/tool.so"), c.install("common/endings.c"), "finalize", "hunter2222")...)
		if r := c.wantWhole(0, 1, 1); r.Job.Command[2] != "[hidden]" {
			c.Error(r.Job.Command)
		}
		c.Must("rm", "-r", "result")
		c.Must("cp", "app", "only-here")
		c.WantText(c.Try(profiled(c.across(0, 1), "./only-here")...).Err.String(), "./only-here is not on n1")
	})
	c.scene("a host lacks gprof-mpi", func(c cluster) {
		c.Must("ssh", "n2", "mount -t tmpfs none /mnt/bin")
		defer c.Must("ssh", "n2", "umount /mnt/bin")
		job := c.Must(profiled(c.across(1, 1, 2), c.install("common/endings.c"))...)
		c.WantText(job.Err.String(), "no record of ranks 2-3")
		if strings.Count(job.Err.String(), "the ranks on n2 run without profiling") != 1 {
			c.Error(job)
		}
		c.wantHosts(c.Report("result"), 1, 1)
	})
	c.scene("only one of two programs is profiled", func(c cluster) {
		launcher := c.across(1, 1, 1)
		launcher[len(launcher)-1] = "2"
		c.Must(profiled(launcher, c.install("common/endings.c"), ":", "-np", "1", "env", "-u", "LD_PRELOAD", "./app")...)
		r := c.Report("result")
		c.wantHosts(r, 1, 1)
		c.WantText(mpitest.Note(r, "missing-ranks"), "rank 2", "not profiled")
	})
	c.scene("ranks are spawned on other hosts", func(c cluster) {
		launcher := c.across(1, 1, 1)
		launcher[len(launcher)-1] = "1"
		c.Must(profiled(launcher, c.install("common/spawn.c"))...)
		c.WantText(mpitest.Note(c.Report("result"), "missing-spawned"), "1 of the 1 world")
	})
	c.scene("a host is lost, and comes back", func(c cluster) {
		job := c.Command(profiled(c.across(1, 1, 1), c.install("common/endings.c"), "hang")...).Begin()
		for host := range 3 {
			c.awaitCheckpoint(host, 1)
		}
		c.Must("mv", "/mnt/etc/n2.pid", "/mnt/etc/n2.down")
		for _, name := range []string{"gprof-mpi collect", "./app", "orted"} {
			for _, pid := range c.Running(2, name) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		if job.End().Code() == 0 {
			c.Error(job)
		}
		r := c.Report("result")
		c.wantHosts(r, 1, 1)
		note := mpitest.Note(r, "missing-ranks")
		c.WantText(note, "no record of rank 2", "n2 may have files")
		_, advice, _ := strings.Cut(note, "To bring them: ")
		c.WantText(c.Try("sh", "-c", advice).Err.String(), "cannot fetch from n2", "the files stay there")

		c.Must("mv", "/mnt/etc/n2.down", "/mnt/etc/n2.pid")
		c.WantText(c.Must("sh", "-c", advice).Err.String(), "fetched the files of 1 host")
		r = c.Report("result")
		c.wantHosts(r, 1, 1, 1)
		c.WantText(mpitest.Note(r, "lost-ranks"), "rank 2 on n2 stops at")
		if calls := c.Function(r.MPI.Functions, "MPI_Allreduce").Calls; calls != 300 {
			c.Errorf("%d calls", calls)
		}
	})
}

func TestBarePreloadWithoutASharedFolder(t *testing.T) {
	t.Parallel()
	c := newCluster(t, mpitest.MPICH(), 2)
	c.install("common/endings.c")
	c.Must("sh", "-c", "tar c -C /mnt home | ssh n1 tar x -C /mnt")
	c.Env = append(c.Env, "GPROF_MPI_OUTPUT=/mnt/work/result")
	job := c.Must("sh", "-c", "LD_PRELOAD=$(gprof-mpi lib) "+human.Command(append(c.across(1, 1), "./app")...))
	c.WantText(job.Out.String(), "partial", "there is no record of rank 1")
	c.WantText(mpitest.Note(c.Report("result"), "missing-ranks"), "gprof-mpi fetch DIR -- ssh HOST")
	c.Must("gprof-mpi", "fetch", "result", "--", "ssh", "n1")
	c.wantWhole(1, 1)
	c.WantText(c.Must("gprof-mpi", "fetch", "result", "--", "ssh", "n1").Err.String(), "nothing new")
	c.WantText(c.Try("gprof-mpi", "fetch", "mistyped", "--", "ssh", "n1").Err.String(), "give the path that the job wrote to")

	// Hydra waits for ever for a host that ssh cannot reach, even one that the job does not need.
	c.Must("rm", "-r", "result")
	c.Write("hosts", "n0:1\nn1:1\nn7:1\n")
	c.Must(profiled([]string{c.MPI.Launcher[0], "-f", "hosts", "-np", "2"}, "./app")...)
	c.wantWhole(1, 1)
}
