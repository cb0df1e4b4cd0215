package collect

import (
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/collect/stacks"
	"github.com/gprof-mpi/gprof-mpi/internal/version"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// job is this node's part of one launch, and has one node file.
type job struct {
	*services
	folder    folder
	schedule  schedule
	hooks     hooks
	tables    intercept.Tables
	traces    traces
	tree      *stacks.Tree
	ranks     []*rank
	earlier   *profile.Node // what a collector of these ranks wrote before it died, or nil
	waiting   []finalAnswer // for the ranks that wait for the next write
	announced bool          // the user has been told where the result is
}

// schedule says when a job's files are written.
type schedule struct {
	stale bool // the node file is out of date
	due   bool // the next flush writes it, even if ranks are still running
}

// newJob takes the result folder, or "" for a new one.
func newJob(dir string, first *rank, s *services) *job {
	run := profile.Run{Command: first.command, Started: s.now(), Launch: first.placement.Launch, Producer: version.String()}
	j := &job{
		services: s,
		folder:   folder{dir: dir, ownName: dir == "", run: run},
		tables:   intercept.Tables{Node: &profile.Node{Job: first.placement.Launch, Tag: first.placement.Tag}},
		tree:     stacks.NewTree(s.modules),
		hooks:    hooks{requests: map[byte]func(*rank){}},
	}
	j.traces.tables, j.tables.Complete = &j.tables, j.tree.Complete
	for _, source := range s.sources {
		source(j)
	}
	return j
}

func (j *job) admit(a arrival) {
	for _, hook := range j.hooks.admit {
		hook(a)
	}
}

func (j *job) noteEnding(gotSIGTERM bool) {
	for _, hook := range j.hooks.ending {
		hook(gotSIGTERM)
	}
}

// observe reads a rank's records as they are now. final says that it has left or died.
func (j *job) observe(r *rank, final bool) {
	if !r.update(final) {
		return
	}
	j.schedule.stale = true
	// When one rank dies the launcher kills the others, and a batch system then kills us.
	if final && !r.left {
		j.schedule.due = true
	}
}

// leave handles a rank's last message. The node's last rank waits for the file, and so does one that aborts.
func (j *job) leave(r *rank, message byte) {
	r.left = true
	j.observe(r, true)
	var answer finalAnswer
	if message == intercept.MessageAbort {
		j.observeBeforeKill()
	} else if j.hooks.takeAnswer != nil {
		answer = j.hooks.takeAnswer(r)
	}
	switch {
	case message == intercept.MessageAbort || j.settled():
		j.schedule.due = true
	case answer != nil: // the node's last rank brings the next write, or else the next checkpoint does
		j.schedule.stale = true
	default:
		r.client.answer(message, r.takeProblem())
		return
	}
	if answer == nil {
		answer = func(_ bool, notes []string) { r.client.answer(message, strings.Join(notes, "; ")) }
	}
	j.waiting = append(j.waiting, answer)
}

func (j *job) observeBeforeKill() {
	for _, r := range j.ranks {
		if r.attached() {
			j.observe(r, false)
		}
	}
}

// settled reports whether no rank is between init and its end.
func (j *job) settled() bool { return !slices.ContainsFunc(j.ranks, (*rank).running) }

// flush writes the node file if that is due, and answers the ranks that wait for it.
func (j *job) flush() {
	if mustWrite := j.schedule.due || j.schedule.stale && j.settled(); !mustWrite {
		return
	}
	err := j.write()
	j.schedule.due = false
	j.schedule.stale = err != nil // so a write that failed is repeated
	if len(j.waiting) == 0 {
		return
	}
	notes := j.takeNotes(err)
	for _, answer := range j.waiting {
		answer(err == nil, notes)
		notes = nil // one rank prints them
	}
	j.waiting = nil
}

// takeNotes returns what the user has yet to be told.
func (j *job) takeNotes(writeErr error) (notes []string) {
	for _, r := range j.ranks {
		if r.problem != nil {
			notes = append(notes, r.takeProblem())
		}
	}
	isRankZero := func(r *rank) bool { return r.last != nil && r.last.Rank == 0 }
	switch {
	case writeErr != nil:
		notes = append(notes, writeErr.Error())
	case j.folder.ownName && !j.announced && slices.ContainsFunc(j.ranks, isRankZero):
		j.announced = true
		notes = append(notes, "read the profile with: gprof-mpi report "+j.folder.dir)
	}
	return notes
}

func (j *job) write() error {
	var processes []*profile.Process
	for _, r := range j.ranks {
		if r.last != nil {
			processes = append(processes, r.last)
		}
	}
	if processes == nil {
		return nil
	}
	traced := j.traces.prepareToWrite()
	j.tables.Node.Host = j.host()
	node := j.namedNode(processes)
	if err := j.folder.create(j.ranks[0]); err != nil {
		return err
	}
	node.Roll = rollOf(processes)
	node.CollectorCPU = ownCPU()
	return j.folder.write(node, &j.traces, traced, j.settled())
}

// namedNode returns a copy of the node in which all locations have their frames.
// Finding those can take a second, during which events go on adding to the tables.
func (j *job) namedNode(processes []*profile.Process) *profile.Node {
	j.traces.mutex.Lock()
	node := *j.tables.Node
	node.Locations, node.Modules = slices.Clone(node.Locations), slices.Clone(node.Modules)
	j.traces.mutex.Unlock()

	node.Processes = processes
	j.tree.Name(&node)

	j.traces.mutex.Lock()
	defer j.traces.mutex.Unlock()
	copy(j.tables.Node.Locations, node.Locations)
	copy(j.tables.Node.Modules, node.Modules)
	return &node
}

// rollOf says which ranks have ended.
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
