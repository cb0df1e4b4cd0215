package collect

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v3/process"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/stacks"
	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/host/procmaps"
	"github.com/gprof-mpi/gprof-mpi/internal/host/rankenv"
	"github.com/gprof-mpi/gprof-mpi/internal/host/secrets"
	"github.com/gprof-mpi/gprof-mpi/internal/host/slurm"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// rank is a process that has handed over its memory.
type rank struct {
	client     *client
	job        *job
	process    *process.Process
	command    []string     // never empty
	settings   environ.List // our variables in its environment
	slurm      slurm.Client
	allocation *profile.Allocation
	resumed    bool // it came from a collector that died
	placement  rankenv.Placement
	inode      uint64
	earlier    time.Duration        // CPU time used before it came
	recording  *intercept.Recording // nil once the process is gone
	sampler    *stacks.Sampler

	left         bool // it has said that it is done
	disconnected bool
	last         *profile.Process // nil until there is something to report
	problem      error            // for the user, not yet told
}

// newRank runs while the process waits for our answer, so it is there to be read.
func newRank(from *client, memory *os.File) (*rank, error) {
	if memory == nil {
		return nil, errNoDescriptor
	}
	r := &rank{client: from, process: &process.Process{Pid: int32(from.pid)}}
	if info, err := memory.Stat(); err == nil {
		r.inode = info.Sys().(*syscall.Stat_t).Ino
	}
	var err error
	if r.recording, err = intercept.Open(memory); err != nil {
		return nil, err
	}
	if u := usageOf(r.process); u != nil {
		r.earlier = u.User + u.System
	}
	env, _ := r.process.Environ()
	r.placement, r.command = rankenv.Of(from.pid, env), secrets.Hide(commandLine(from.pid), env)
	r.settings = environ.List(env).Keep(func(name string) bool { return strings.HasPrefix(name, "GPROF_MPI_") || forIPM(name) })
	r.slurm, r.allocation = slurm.NewClient(env), slurm.AllocationOf(env)
	phase, _ := r.recording.Phase()
	r.resumed = phase >= profile.Running
	return r, nil
}

// setting returns the value of one of our variables.
func (r *rank) setting(name string) string { return r.settings.Get(name) }

// sampled goes by the rank's settings, since it notes its rate only after we have answered its hello.
func (r *rank) sampled() bool {
	rate, err := strconv.Atoi(r.setting("GPROF_MPI_SAMPLE_RATE"))
	return err != nil || rate != 0
}

func (r *rank) name() string { return fmt.Sprint(r.client.pid, "/", r.inode) }

func (r *rank) held() bool { return r.recording != nil }

func (r *rank) release() {
	r.sampler.Stop()
	r.recording.Close()
	r.recording = nil
}

// alive reports whether the process still has its records mapped. It has not
// after exit or exec, which unmap memory before they close descriptors.
func (r *rank) alive() bool {
	for m := range procmaps.Parse(procmaps.Read(r.client.pid)) {
		if m.Inode == r.inode && strings.Contains(m.Path, "memfd:gprof-mpi") {
			return true
		}
	}
	return false
}

// busy reports whether the process is a rank that has not come to its end.
func (r *rank) busy() bool {
	if !r.held() || r.left {
		return false
	}
	phase, err := r.recording.Phase()
	return err == nil && phase != profile.Loaded
}

// observe updates r.last, and reports whether that changed.
// It takes a new trace if asked to, or if the process has ended.
func (r *rank) observe(tables *intercept.Tables, ended, trace bool) bool {
	p := &profile.Process{
		PID: r.client.pid, Command: r.command, LaunchSize: r.placement.Size, Resumed: r.resumed,
		Rank: profile.Rank(r.placement.Rank), Size: max(r.placement.Size, r.placement.Rank+1),
	}
	r.sampler.Drain()
	if err := r.recording.Read(p, tables); err != nil {
		r.problem = fmt.Errorf("process %d keeps its last checkpoint, if any: %w", p.PID, err)
		return false
	}
	if trace || ended || r.left {
		r.recording.ReadTrace(p, tables)
	}
	p.Ended = ended || r.left
	r.sampler.Fill(p, tables)
	keepSightings(p, r.last)
	if p.Trace == nil && r.last != nil {
		p.Trace = r.last.Trace
	}
	if p.Phase == profile.Loaded && len(p.Samples) == 0 && p.GPU == nil && !r.stuckBeforeInit(p) {
		return false
	}
	if r.last != nil && r.last.Ended {
		// The result must not change after the job has returned, unless the process worked on.
		if p.Phase == r.last.Phase && callCount(p) == callCount(r.last) && gpuCount(p) == gpuCount(r.last) &&
			p.Lost.Calls == r.last.Lost.Calls && sampleCount(p) < sampleCount(r.last)+intercept.LateSamples {
			return false
		}
		r.left = r.left && (ended || p.Phase != profile.Running)
	}
	p.Ended = ended || r.left
	if p.Usage = usageOf(r.process); p.Usage != nil {
		p.Usage.Earlier = r.earlier
	} else if r.last != nil {
		p.Usage = r.last.Usage
	}
	addThreadUsage(p, r.last)
	r.last = p
	return true
}

// stuckBeforeInit reports whether a rank is worth recording although it has done nothing: it may be what the others wait for.
func (r *rank) stuckBeforeInit(p *profile.Process) bool {
	return r.last != nil || r.placement.Launch != "" && !p.Ended && p.Wall > checkpointEvery/2 && r.linksMPI()
}

func (r *rank) linksMPI() bool {
	return strings.Contains(procmaps.Read(r.client.pid), "/libmpi")
}

// keepSightings prefers where a sleeping thread was last seen to a sample from before that. A dead one cannot be looked at.
func keepSightings(p, earlier *profile.Process) {
	for i := 0; earlier != nil && p.Ended && p.Phase < profile.Finalizing && !p.Exited && i < min(len(p.Threads), len(earlier.Threads)); i++ {
		t, was := &p.Threads[i], earlier.Threads[i].Sighting
		if age := p.Observed.Sub(earlier.Observed); t.Open == nil && was != nil && (t.Sighting == nil || was.Age+age < t.Sighting.Age) {
			t.Sighting = &profile.Sighting{Stack: was.Stack, Age: was.Age + age, Asleep: was.Asleep, InCall: was.InCall}
		}
	}
}

func callCount(p *profile.Process) (n uint64) {
	for _, t := range p.Threads {
		n += t.MPICalls
	}
	return n
}

func sampleCount(p *profile.Process) (n uint64) {
	for _, s := range p.Samples {
		n += s.Count
	}
	return n
}

func (r *rank) takeProblem() string {
	if r.problem == nil {
		return ""
	}
	defer func() { r.problem = nil }()
	return r.problem.Error()
}
