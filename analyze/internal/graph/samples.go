package graph

import (
	"cmp"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// readSamples gives each line its samples in the windows, and before the calls that lie outside them.
// It returns those of the rank's team.
func (rd *reader) readSamples() (team []profile.Moment) {
	r := rd.rank
	wanted := rd.sampledStretches()
	rd.samples, rd.waits = rd.samples[:0], rd.waits[:0]
	for i := range r.Trace.Chunks {
		span := r.clock.Span(r.Trace.Chunks[i].Span)
		if r.Trace.Chunks[i].Samples == 0 || !overlaps(wanted, span.From, span.To) {
			continue
		}
		_, samples, _ := rd.Chunk(r.Process, i) // a damaged one has none
		for _, sample := range samples {
			sample.At = r.clock.Time(sample.At)
			if overlaps(wanted, sample.At, sample.At) {
				rd.samples = append(rd.samples, sample)
			}
		}
	}
	slices.SortStableFunc(rd.samples, byTime)
	for _, sample := range rd.thinnedInLeads(rd.samples) {
		line, state := rd.lineOfThread(sample.Thread), r.Node.StateOf(sample.Stack)
		switch {
		case line != nil && state > profile.Formatting:
			rd.waits = append(rd.waits, sample)
		case line != nil:
			line.Samples = append(line.Samples, sample)
		case isTeamWork(r.Process, sample.Thread, state):
			team = append(team, sample)
		}
	}
	return team
}

// thinnedInLeads lets a few samples outside the windows stand for all. Those of a wide job's ordinary ranks would take gigabytes, and all say the same.
func (rd *reader) thinnedInLeads(samples []profile.Moment) []profile.Moment {
	const ordinaryWithin = 50
	r, windows := rd.rank, rd.plan.windows
	if len(samples) <= rd.plan.samplesOfLeads || (r.Wall-r.MPI-rd.plan.usualWork).Abs() > r.Wall/ordinaryWithin {
		return samples
	}
	inLeads := 0
	for _, sample := range samples {
		if sample.Thread != samples[0].Thread {
			return samples
		}
		if !overlaps(windows, sample.At, sample.At) {
			inLeads++
		}
	}
	stride, passed, kept := max(inLeads/rd.plan.samplesOfLeads, 1), int(r.Rank), samples[:0]
	for _, sample := range samples {
		if !overlaps(windows, sample.At, sample.At) {
			passed++
			if passed%stride != 0 {
				continue
			}
			sample.CPU *= time.Duration(stride)
		}
		kept = append(kept, sample)
	}
	return kept
}

func (rd *reader) sampledStretches() []profile.Span {
	wanted := slices.Clone(rd.plan.windows)
	for _, lead := range rd.leads {
		wanted = append(wanted, lead.Span)
	}
	for i := range rd.lines {
		line := &rd.lines[i]
		for id := line.First; id < line.End; id++ {
			c := &rd.calls[id]
			if id == line.First || c.Flags&(Alone|AfterUnknown) != 0 || rd.calls[id-1].Has(Alone) {
				wanted = append(wanted, profile.Span{From: rd.gapOf(line, id).From, To: c.Exit})
			}
		}
	}
	return unite(wanted)
}

// lineOfThread returns nil for a thread that has none. The samples of a trace that names no threads go to the main line.
func (rd *reader) lineOfThread(thread int) *Line {
	if thread == profile.None || rd.lines[rd.mainLine].Has(thread) {
		return &rd.lines[rd.mainLine]
	}
	i, found := slices.BinarySearchFunc(rd.lines, thread, func(l Line, thread int) int { return cmp.Compare(l.Thread, thread) })
	if !found {
		return nil
	}
	return &rd.lines[i]
}
