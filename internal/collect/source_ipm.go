package collect

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/ipm"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// otherNodesTimeout is how long the banner waits for other nodes. With a checkpoint's interval
	// before it, that leaves some of the 10 seconds for which a rank waits.
	otherNodesTimeout = 4 * time.Second
	// sendTimeout outlasts the rank's wait.
	sendTimeout = 10 * time.Second
	// longestPacket is what the library reads at once.
	longestPacket = 2048
)

// localSizeVariables are the variables in which launchers give the number of ranks on this node.
var localSizeVariables = []string{"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE", "PALS_LOCAL_SIZE"}

// ipmOutput gives a job's IPM banner and log, through one rank that waits at its end.
type ipmOutput struct {
	job *job
	env map[*rank]ipmEnviron
	// passed holds the ranks that had left when one was chosen. They may leave again as they exit.
	passed map[*rank]bool
}

func ipmSource(j *job) {
	o := &ipmOutput{job: j, env: map[*rank]ipmEnviron{}, passed: map[*rank]bool{}}
	j.hooks.admit = append(j.hooks.admit, func(a arrival) { o.env[a.rank] = ipmEnviron{a.env.Keep(bearsOnIPM)} })
	j.hooks.takeAnswer = o.takeAnswer
}

// ipmEnviron holds those of a rank's variables that bear on the banner or the log.
type ipmEnviron struct{ environ.List }

func bearsOnIPM(name string) bool {
	return strings.HasPrefix(name, "IPM_") || strings.HasPrefix(name, settings.Prefix) ||
		name == "USER" || name == "TZ" || slices.Contains(localSizeVariables, name)
}

// underRun reports whether `gprof-mpi run` started the job. Its process ID stays
// behind where a launcher passes on only the variables that other nodes need.
func (e ipmEnviron) underRun() bool {
	passedOn := []settings.Variable{settings.Output, settings.Executable, settings.SampleRate, settings.Pcontrol, settings.Replay}
	unset := func(v settings.Variable) bool { return e.Get(v.Name) == "" }
	return !unset(settings.RunPID) || !slices.ContainsFunc(passedOn, unset)
}

// onOneNode reports whether the launcher says that all of a job's ranks are here.
func (e ipmEnviron) onOneNode(jobSize int) bool {
	for _, name := range localSizeVariables {
		if size := e.Get(name); size != "" {
			return size == strconv.Itoa(jobSize)
		}
	}
	return false
}

// isChosen reports whether a rank that is leaving is the one to give the banner and log. That is rank 0, as in IPM.
// If rank 0 is not profiled the last rank stands in, but only on a single node: nodes cannot agree on one.
func (o *ipmOutput) isChosen(r *rank) bool {
	if o.passed[r] || r.last == nil || r.last.Phase != profile.Finalized {
		return false
	}
	isRoot := func(r *rank) bool { return r.last != nil && r.last.Rank == 0 && r.last.Phase != profile.Loaded }
	return isRoot(r) || o.env[r].onOneNode(r.last.Size) && o.job.settled() && !slices.ContainsFunc(o.job.ranks, isRoot)
}

func (o *ipmOutput) takeAnswer(r *rank) finalAnswer {
	if !o.isChosen(r) {
		return nil
	}
	j, env := o.job, o.env[r]
	wanted, problems := ipm.ForJob(env.Get, env.underRun())
	if wanted.Banner == ipm.None && wanted.Log == ipm.None && problems == nil {
		return nil
	}
	for _, other := range j.ranks {
		if other.left {
			o.passed[other] = true
		}
	}
	return func(written bool, notes []string) {
		if !written {
			r.client.answer(intercept.MessageDone, strings.Join(append(notes, "without a result there is no IPM banner or log"), "; "))
			return
		}
		task := &ipmTask{
			client: r.client, dir: j.folder.dir, host: j.tables.Node.Host.Name, id: r.last.ID, root: r.last.Rank == 0,
			oneNode: env.onOneNode(r.last.Size), stream: unix.Stdout, settings: wanted,
		}
		if env.underRun() {
			task.stream = unix.Stderr
		}
		j.backgroundTasks.Go(func() {
			if err := task.run(); err != nil {
				problems = append(problems, err.Error())
			}
			text := human.Plain(strings.Join(append(problems, notes...), "; "))
			task.client.send(append([]byte{intercept.MessageDone}, text...), time.Now().Add(sendTimeout))
		})
	}
}

// ipmTask gives one banner and log. It shares nothing that the loop changes,
// because it waits for ranks that the loop has yet to serve.
type ipmTask struct {
	client   *client
	dir      string
	host     string
	id       uint64 // of the chosen rank's process
	root     bool   // that is rank 0
	oneNode  bool
	stream   int // the rank's descriptor for the banner
	settings ipm.Settings
}

func (t *ipmTask) run() (err error) {
	defer func() { // other jobs depend on this collector
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault of gprof-mpi keeps it from giving IPM's banner and log: %v; please report this", fault)
		}
	}()
	// IPM opens its log at the end too, so a relative path is from where the rank is now.
	cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", t.client.pid))
	job, err := t.awaitJob()
	if err != nil {
		return fmt.Errorf("there is no IPM banner or log: %w", err)
	}
	if !t.root && job.Ranks[0].Rank == 0 {
		return nil // it was profiled after all, by a collector that has died
	}
	for _, p := range job.Ranks {
		p.Trace = nil // IPM's layouts have no waiting, which is the slow part of a report
	}
	report, err := analyze.Analyze(&profile.Profile{Jobs: []*profile.Job{job}}, analyze.Options{})
	if err != nil {
		return err
	}
	if t.settings.Banner != ipm.None {
		var banner bytes.Buffer
		err = ipm.WriteBanner(&banner, report, t.settings)
		t.print(banner.Bytes())
	}
	if t.settings.Log != ipm.None {
		err = errors.Join(err, ipm.SaveLog(cwd, report, t.settings))
	}
	return err
}

// awaitJob reads the job from the result, once all its ranks have ended there or the time is up.
func (t *ipmTask) awaitJob() (*profile.Job, error) {
	deadline := time.Now().Add(otherNodesTimeout)
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second/2) {
		result, err := profile.Open(t.dir, nil)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(result.Jobs, func(j *profile.Job) bool {
			return slices.ContainsFunc(j.Ranks, func(p *profile.Process) bool { return p.ID == t.id && p.Node.Host.Name == t.host })
		})
		if i < 0 {
			return nil, fmt.Errorf("the job's file has gone from %s", t.dir)
		}
		job := result.Jobs[i]
		allHere := t.oneNode || len(job.Ranks) == job.Size // on one node, a rank that has not come by now is not profiled
		allEnded := !slices.ContainsFunc(job.Ranks, func(p *profile.Process) bool { return !p.Ended })
		if allHere && allEnded || time.Now().After(deadline) {
			return job, nil
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}

// print sends whole lines where it can, so that other ranks' output does not land within one.
func (t *ipmTask) print(text []byte) {
	for deadline := time.Now().Add(sendTimeout); len(text) > 0; {
		part := text[:min(len(text), longestPacket-2)]
		if end := bytes.LastIndexByte(part, '\n'); end >= 0 {
			part = part[:end+1]
		}
		if !t.client.send(append([]byte{intercept.MessageBanner, byte(t.stream)}, part...), deadline) {
			return
		}
		text = text[len(part):]
	}
}
