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

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/ipm"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// nodePatience is how long the banner waits for other nodes. With a checkpoint's interval
	// before it, that leaves some of the 10 seconds for which a rank waits.
	nodePatience = 4 * time.Second
	// sendPatience outlasts the rank's wait.
	sendPatience = 10 * time.Second
	// longestPacket is what the library reads at once.
	longestPacket = 2048
)

// localSizes are the variables in which launchers give the number of ranks on this node.
var localSizes = []string{"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE", "PALS_LOCAL_SIZE"}

// forIPM reports whether a variable of a rank bears on the banner or the log.
func forIPM(name string) bool {
	return strings.HasPrefix(name, "IPM_") || name == "USER" || name == "TZ" || slices.Contains(localSizes, name)
}

// underRun reports whether `gprof-mpi run` started the job. Its process ID stays
// behind where a launcher passes on only the variables that other nodes need.
func (r *rank) underRun() bool {
	passed := []string{"GPROF_MPI_OUTPUT", "GPROF_MPI_EXE", "GPROF_MPI_SAMPLE_RATE", "GPROF_MPI_PCONTROL", "GPROF_MPI_REPLAY"}
	return r.setting("GPROF_MPI_RUN_PID") != "" || !slices.ContainsFunc(passed, func(name string) bool { return r.setting(name) == "" })
}

// onOneNode reports whether the launcher says that the whole job is here.
func (r *rank) onOneNode() bool {
	for _, name := range localSizes {
		if size := r.setting(name); size != "" {
			return size == strconv.Itoa(r.last.Size)
		}
	}
	return false
}

// elect reports whether a rank that is leaving is to give its job's banner and log. That is rank 0, as in IPM.
// If rank 0 is not profiled the last rank stands in, but only on a single node: nodes cannot agree on one.
func (j *job) elect(r *rank) bool {
	if _, before := j.speakers[r]; before || r.last == nil || r.last.Phase != profile.Finalized {
		return false
	}
	isRoot := func(o *rank) bool { return o.last != nil && o.last.Rank == 0 && o.last.Phase != profile.Loaded }
	if !isRoot(r) && (!r.onOneNode() || !j.settled() || slices.ContainsFunc(j.ranks, isRoot)) {
		return false
	}
	if s, problems := ipm.ForJob(r.setting, r.underRun()); s.Banner == ipm.None && s.Log == ipm.None && problems == nil {
		return false
	}
	for _, other := range j.ranks {
		if other.left { // it may leave again as it exits
			j.speakers[other] = j.speakers[other] || other == r
		}
	}
	return true
}

// speech is what giving one banner and log needs. It shares nothing that the loop changes,
// because it waits for ranks that the loop has yet to serve.
type speech struct {
	client   *client
	dir      string
	host     string
	id       uint64
	root     bool
	oneNode  bool
	stream   byte
	settings ipm.Settings
}

// speak takes over the answer to a waiting client, if that was elected and the result has been written.
func (j *job) speak(to *client, written bool, told []string) bool {
	i := slices.IndexFunc(j.ranks, func(r *rank) bool { return r.client == to && j.speakers[r] })
	if i < 0 {
		return false
	}
	r := j.ranks[i]
	if j.speakers[r] = false; !written {
		to.answer(intercept.MessageDone, strings.Join(append(told, "without a result there is no IPM banner or log"), "; "))
		return true
	}
	settings, problems := ipm.ForJob(r.setting, r.underRun())
	s := &speech{
		client: to, dir: j.dir, host: j.tables.Node.Host.Name, id: r.last.ID, root: r.last.Rank == 0,
		oneNode: r.onOneNode(), stream: 1, settings: settings,
	}
	if r.underRun() {
		s.stream = 2
	}
	errands.Go(func() {
		if err := s.give(); err != nil {
			problems = append(problems, err.Error())
		}
		text := human.Plain(strings.Join(append(problems, told...), "; "))
		to.send(append([]byte{intercept.MessageDone}, text...), time.Now().Add(sendPatience))
	})
	return true
}

func (s *speech) give() (err error) {
	defer func() { // other jobs depend on this collector
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault of gprof-mpi keeps it from giving IPM's banner and log: %v; please report this", fault)
		}
	}()
	// IPM opens its log at the end too, so a relative path is from where the rank is now.
	cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", s.client.pid))
	job, err := s.awaitJob()
	if err != nil {
		return fmt.Errorf("there is no IPM banner or log: %w", err)
	}
	if !s.root && job.Ranks[0].Rank == 0 {
		return nil // it was profiled after all, by a collector that has died
	}
	for _, p := range job.Ranks {
		p.Trace = nil // IPM's layouts have no waiting, which is the slow part of a report
	}
	report, err := analyze.Analyze(&profile.Profile{Jobs: []*profile.Job{job}}, analyze.Options{})
	if err != nil {
		return err
	}
	if s.settings.Banner != ipm.None {
		var banner bytes.Buffer
		err = ipm.WriteBanner(&banner, report, s.settings)
		s.print(banner.Bytes())
	}
	if s.settings.Log != ipm.None {
		err = errors.Join(err, ipm.SaveLog(cwd, report, s.settings))
	}
	return err
}

// awaitJob reads the speaker's job from the result, once all its ranks have ended there or patience has run out.
func (s *speech) awaitJob() (*profile.Job, error) {
	for deadline, pause := time.Now().Add(nodePatience), 10*time.Millisecond; ; pause = min(2*pause, time.Second/2) {
		result, err := profile.Open(s.dir, nil)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(result.Jobs, func(j *profile.Job) bool {
			return slices.ContainsFunc(j.Ranks, func(p *profile.Process) bool { return p.ID == s.id && p.Node.Host.Name == s.host })
		})
		if i < 0 {
			return nil, fmt.Errorf("the job's file has gone from %s", s.dir)
		}
		// On one node, a rank that has not come by now is not profiled.
		job := result.Jobs[i]
		if (s.oneNode || len(job.Ranks) == job.Size) && !slices.ContainsFunc(job.Ranks, func(p *profile.Process) bool { return !p.Ended }) ||
			time.Now().After(deadline) {
			return job, nil
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}

// print sends whole lines where it can, so that other ranks' output does not land within one.
func (s *speech) print(text []byte) {
	for deadline := time.Now().Add(sendPatience); len(text) > 0; {
		part := text[:min(len(text), longestPacket-2)]
		if end := bytes.LastIndexByte(part, '\n'); end >= 0 {
			part = part[:end+1]
		}
		if !s.client.send(append([]byte{intercept.MessageBanner, s.stream}, part...), deadline) {
			return
		}
		text = text[len(part):]
	}
}
