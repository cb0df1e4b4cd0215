package collect

import (
	"slices"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// newSources lists the sources, in the order in which their hooks are called. Each has a file of its own.
// Data that is only copied from a rank's records, such as that of --check, needs no source: package intercept reads it.
func newSources() []source {
	return []source{
		usageSource,
		newCeilingsSource(),
		countersSource,
		newGPUSource(),
		slurmSource,
		ipmSource,
	}
}

// A source adds one kind of data or output. It is called when a job begins, and keeps its state in a closure.
type source func(j *job) hooks

// hooks are the moments at which a source can act for a job. Any may be nil. All run in the collector's loop,
// so one that may take long starts a background task.
type hooks struct {
	// admit sees each new rank, which waits meanwhile.
	admit func(a arrival)
	// requests serves the source's own messages. The rank gets its answer afterwards.
	requests map[byte]func(r *rank)
	// hasData reports whether a process is worth recording although it has neither started MPI nor been sampled.
	hasData func(p *profile.Process) bool
	// activity counts a process's work. A rank that has ended is recorded again if the count has changed.
	activity func(p *profile.Process) uint64
	// amend adds to a new reading of a rank, while r.last is still the one before.
	amend func(r *rank, p *profile.Process)
	// takeAnswer may return a function that answers a rank's MessageDone, after the next write.
	takeAnswer func(r *rank) finalAnswer
	// ending is called when the collector is warned of a kill, and when the job's last rank has gone.
	ending func(gotSIGTERM bool)
}

// arrival is a rank that has just said hello.
type arrival struct {
	*rank
	env   environ.List // all of it: a source keeps only what it needs
	alone bool         // the collector has no other rank
}

// finalAnswer answers a rank that waits for the node file. The notes are for the user.
type finalAnswer func(written bool, notes []string)

// allHooks calls the hooks of all sources.
type allHooks []hooks

func (all allHooks) admit(a arrival) {
	for _, h := range all {
		if h.admit != nil {
			h.admit(a)
		}
	}
}

func (all allHooks) serve(r *rank, message byte) {
	for _, h := range all {
		if serve := h.requests[message]; serve != nil {
			serve(r)
			r.client.answer(message, "")
		}
	}
}

func (all allHooks) hasData(p *profile.Process) bool {
	return slices.ContainsFunc(all, func(h hooks) bool { return h.hasData != nil && h.hasData(p) })
}

func (all allHooks) activityDiffers(p, earlier *profile.Process) bool {
	return slices.ContainsFunc(all, func(h hooks) bool { return h.activity != nil && h.activity(p) != h.activity(earlier) })
}

func (all allHooks) amend(r *rank, p *profile.Process) {
	for _, h := range all {
		if h.amend != nil {
			h.amend(r, p)
		}
	}
}

// takeAnswer returns nil if no source wants to answer.
func (all allHooks) takeAnswer(r *rank) finalAnswer {
	for _, h := range all {
		if h.takeAnswer == nil {
			continue
		}
		if answer := h.takeAnswer(r); answer != nil {
			return answer
		}
	}
	return nil
}

func (all allHooks) ending(gotSIGTERM bool) {
	for _, h := range all {
		if h.ending != nil {
			h.ending(gotSIGTERM)
		}
	}
}
