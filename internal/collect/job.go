package collect

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/stacks"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/pmu"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// The traces of a running job are behind by at most this part of its age, and this long.
const (
	traceLag        = 8
	longestTraceLag = 10 * time.Minute
)

// job is this node's part of one launch, and has one node file.
type job struct {
	dir        string
	chosen     bool // the collector names the folder, and must say where it is
	created    bool
	announced  bool
	run        profile.Run
	name       string // of the files
	askedSlurm bool
	tables     intercept.Tables
	tree       *stacks.Tree
	counters   *pmu.Plan
	ranks      []*rank
	waiting    []event
	speakers   map[*rank]bool // of IPM's banner and log: true until they are under way

	changed bool // the file is out of date
	due     bool // and should be written now
	// Traces are large and change everywhere at once, so they are taken ever more rarely.
	tracesChanged bool
	tracesTaken   bool // of all ranks, and not just of one that ended
	nextTraces    time.Time
}

func newJob(dir string, first *rank, modules *stacks.Modules) *job {
	return &job{
		dir: dir, chosen: dir == "",
		run: profile.Run{
			Command: first.command, Started: time.Now(), Launch: first.placement.Launch, Producer: version.String(),
		},
		tables: intercept.Tables{Node: &profile.Node{Job: first.placement.Launch, Tag: first.placement.Tag, Allocation: first.allocation}},
		tree:   stacks.NewTree(modules), speakers: map[*rank]bool{},
	}
}

// observe takes a rank's records as they are now.
func (j *job) observe(r *rank, ended bool) {
	trace := !time.Now().Before(j.nextTraces)
	if r.observe(&j.tables, ended, trace) {
		j.changed, j.tracesChanged, j.tracesTaken = true, j.tracesChanged || trace || r.last.Ended, j.tracesTaken || trace && !ended
		// When one rank dies the launcher kills the others, and a batch system then kills us.
		j.due = j.due || !r.left && ended
	}
}

// leave handles a rank's last message. The node's last rank waits for the file.
func (j *job) leave(r *rank, message byte) {
	r.left = true
	j.observe(r, true)
	if message == intercept.MessageAbort {
		j.nextTraces = time.Time{}
		for _, other := range j.ranks {
			if other.held() {
				j.observe(other, false)
			}
		}
	} else if speaks := j.elect(r); speaks && !j.settled() {
		// The node's last rank brings the next write, or else the next checkpoint does.
		j.changed, j.waiting = true, append(j.waiting, event{client: r.client, message: message})
		return
	} else if !j.settled() {
		r.client.answer(message, r.takeProblem())
		return
	}
	j.due = true
	j.waiting = append(j.waiting, event{client: r.client, message: message})
}

// settled reports whether no rank is between init and its end.
func (j *job) settled() bool {
	return !slices.ContainsFunc(j.ranks, (*rank).busy)
}

// flush writes the node file if that is due, and answers the ranks that wait for it.
func (j *job) flush(host func() profile.Host) {
	if !j.due && (!j.changed || !j.settled()) {
		return
	}
	err := j.write(host())
	j.due, j.changed = false, err != nil
	var told []string
	for _, r := range j.ranks {
		if len(j.waiting) > 0 && r.problem != nil {
			told = append(told, r.takeProblem())
		}
	}
	switch {
	case err != nil:
		told = append(told, err.Error())
	case j.chosen && !j.announced && len(j.waiting) > 0 && slices.ContainsFunc(j.ranks, func(r *rank) bool { return r.last != nil && r.last.Rank == 0 }):
		j.announced = true
		told = append(told, fmt.Sprintf("read the profile with: gprof-mpi report %s", j.dir))
	}
	for _, w := range j.waiting {
		if !j.speak(w.client, err == nil, told) {
			w.client.answer(w.message, strings.Join(told, "; "))
		}
		told = nil
	}
	j.waiting = nil
}

func (j *job) write(host profile.Host) error {
	node := j.tables.Node
	node.Host, node.Processes = host, nil
	for _, r := range j.ranks {
		if r.last != nil {
			node.Processes = append(node.Processes, r.last)
		}
	}
	if node.Processes == nil {
		return nil
	}
	j.tree.Name(node)
	if err := j.createFolder(); err != nil {
		return err
	}
	node.Roll, node.CollectorCPU = rollOf(node.Processes), ownCPU()
	if j.name == "" {
		j.name = result.NewName(host.Name, node.Tag)
	}
	err := profile.WriteNode(j.dir, j.name, node)
	if err != nil && j.makeRoom(err) {
		j.tracesChanged, err = true, profile.WriteNode(j.dir, j.name, node)
	}
	if err == nil && j.tracesChanged {
		err = profile.WriteTraces(j.dir, j.name, node)
		j.tracesChanged = err != nil
	}
	if j.tracesTaken {
		j.tracesTaken, j.nextTraces = false, time.Now().Add(min(time.Since(j.run.Started)/traceLag, longestTraceLag))
	}
	if err != nil {
		return result.Unwritable(j.dir, err)
	}
	return nil
}

// ownCPU returns the time that this process has used, or 0.
func ownCPU() time.Duration {
	var u syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &u) != nil {
		return 0
	}
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

func rollOf(processes []*profile.Process) (roll profile.Roll) {
	for _, p := range processes {
		roll.Size = max(roll.Size, p.Size)
		if p.Ended && p.Phase != profile.Loaded {
			roll.Ended = append(roll.Ended, p.Rank)
		}
		if p.Ended && p.Phase == profile.Finalized {
			roll.Finalized++
		}
	}
	return roll
}

// makeRoom reports whether it has mended the cause of an error in writing the node file.
func (j *job) makeRoom(err error) bool {
	switch {
	case errors.Is(err, fs.ErrNotExist): // another launch's files were fetched, and the folder went with them
		return result.Extend(j.dir, j.run) == nil
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT): // the traces matter less
		return os.Remove(filepath.Join(j.dir, "trace-"+j.name+".gmp")) == nil
	}
	return false
}

// askSlurm has the node of rank 0 note why Slurm has ended the job, if it has.
func (j *job) askSlurm(terminated bool) {
	i := slices.IndexFunc(j.ranks, func(r *rank) bool { return r.placement.Rank == 0 && r.allocation != nil })
	early := slices.ContainsFunc(j.ranks, func(r *rank) bool {
		return r.last != nil && r.last.Phase != profile.Finalized && !r.last.Exited
	})
	if i < 0 || !early || j.askedSlurm || !j.created {
		return
	}
	j.askedSlurm = true
	client, dir, id := j.ranks[i].slurm, j.dir, j.ranks[i].allocation.ID
	errands.Go(func() { client.RecordEnding(dir, id, terminated) })
}

func (j *job) createFolder() error {
	if j.created {
		return nil
	}
	var err error
	if j.chosen {
		j.dir, err = result.Create("", j.run.Command[0], j.run, j.ranks[0].placement.Rank)
		// IPM's users set this where the current folder is not theirs.
		if logs := j.ranks[0].setting("IPM_LOGDIR"); err != nil && logs != "" {
			j.dir, err = result.CreateIn(logs, j.run.Command[0], j.run, j.ranks[0].placement.Rank)
		}
	} else {
		err = result.Extend(j.dir, j.run)
	}
	j.created = err == nil
	return err
}
