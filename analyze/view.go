package analyze

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// The names of the time in a pause, and of the time in no named region, as IPM calls it.
const (
	pausedRegion = "paused"
	noRegion     = "ipm_noregion"
)

// view is a job as it was within one region, or whenever it was not paused.
type view struct {
	whole, job *profile.Job
	original   map[profile.Rank]*profile.Process
	// names holds the regions that each state of each rank lies in.
	names  map[profile.Rank][][]string
	region string
}

// statesOf gives a process without regions one state, which holds all its time.
func statesOf(p *profile.Process) []profile.Region {
	if len(p.Regions) == 0 {
		return []profile.Region{{Wall: p.Wall, MPI: p.MPI}}
	}
	return p.Regions
}

// regionNames returns the regions that each of a process's states lies in.
func regionNames(p *profile.Process, named bool) [][]string {
	names := make([][]string, max(len(p.Regions), 1))
	for i, r := range p.Regions {
		names[i] = names[r.Parent]
		if r.Paused {
			r.Name = pausedRegion
		}
		if r.Name != "" && !slices.Contains(names[i], r.Name) {
			names[i] = append(slices.Clone(names[i]), r.Name)
		}
	}
	for i := range names {
		if named && names[i] == nil {
			names[i] = []string{noRegion}
		}
	}
	return names
}

func viewOf(job *profile.Job, region string) (*view, error) {
	v := &view{
		whole: job, job: &profile.Job{Size: job.Size}, region: region,
		original: map[profile.Rank]*profile.Process{}, names: map[profile.Rank][][]string{},
	}
	named := slices.ContainsFunc(job.Ranks, func(p *profile.Process) bool {
		return slices.ContainsFunc(p.Regions, func(r profile.Region) bool { return r.Name != "" })
	})
	all := map[string]bool{}
	for _, p := range job.Ranks {
		v.original[p.Rank], v.names[p.Rank] = p, regionNames(p, named)
		for _, name := range slices.Concat(v.names[p.Rank]...) {
			all[name] = true
		}
	}
	if region != "" && !all[region] {
		return nil, noSuchRegion(region, slices.Sorted(maps.Keys(all)))
	}
	v.job.Ranks = make([]*profile.Process, len(job.Ranks))
	parallel.Each(len(job.Ranks), func(n *narrower, i int) { v.job.Ranks[i] = n.narrow(v, job.Ranks[i]) })
	return v, nil
}

func noSuchRegion(region string, names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("there is no region %q: the job has none. Mark one with MPI_Pcontrol(1, \"name\") and "+
			"MPI_Pcontrol(-1, \"name\"); if the program never leaves a region, run it with --pcontrol ipm", region)
	}
	const most = 12
	for i, name := range names {
		names[i] = strconv.Quote(name)
	}
	if len(names) > most {
		names = append(names[:most], "others that the JSON report lists")
	}
	return fmt.Errorf("there is no region %q; choose one of %s", region, strings.Join(names, ", "))
}

// holds reports whether one of a process's states is in the view.
func (v *view) holds(p *profile.Process, state int) bool {
	if v.region != "" {
		return slices.Contains(v.names[p.Rank][state], v.region)
	}
	return len(p.Regions) == 0 || !p.Regions[state].Paused
}

// narrower narrows one process after another.
type narrower struct {
	profile.Reader
	calls   profile.Calls
	samples profile.Samples
}

// narrow returns a process without what lies outside the view.
func (n *narrower) narrow(v *view, p *profile.Process) *profile.Process {
	if v.region == "" && !slices.ContainsFunc(p.Regions, func(r profile.Region) bool { return r.Paused }) {
		return p
	}
	q := *p
	if len(p.Regions) > 0 || !v.holds(p, 0) {
		q.Wall, q.MPI, q.Computing = 0, 0, 0
	}
	for i, r := range p.Regions {
		if v.holds(p, i) {
			q.Wall, q.MPI, q.Computing = q.Wall+r.Wall, q.MPI+r.MPI, q.Computing+r.Computing
		}
	}
	if !v.holds(p, 0) {
		q.BeforeInit, q.AfterFinalize = 0, 0
	}
	q.Threads, n.calls, n.samples = slices.Clone(p.Threads), n.calls[:0], n.samples[:0]
	for _, c := range n.Calls(p) {
		if v.holds(p, c.Region) {
			n.calls = append(n.calls, c)
		} else if c.Thread >= 0 {
			t := &q.Threads[c.Thread]
			t.MPICalls, t.MPITime = t.MPICalls-min(c.Calls, t.MPICalls), max(t.MPITime-c.Time, 0)
		}
	}
	if p.Usage != nil {
		q.Usage = new(*p.Usage)
	}
	for _, s := range n.Samples(p) {
		if v.holds(p, s.Region) {
			n.samples = append(n.samples, s)
		} else if q.Usage != nil {
			q.Usage.Earlier += s.CPU // so that it does not look as if it had been missed
		}
	}
	q.SetTables(n.calls, n.samples)
	q.Replays = slices.DeleteFunc(slices.Clone(p.Replays), func(r profile.Replay) bool { return !v.holds(p, r.Region) })
	return &q
}

// notes tells what the narrowed ranks do not show.
func (v *view) notes(r *Report, ranks []*profile.Process) (notes []report.Note) {
	if behind := ranksOf(ranks, func(p *profile.Process) bool {
		wall := v.original[p.Rank].Wall
		return p.Trace != nil && p.Trace.Covers < wall-wall/50
	}); behind != nil {
		notes = append(notes, report.Note{Kind: "waiting-behind", Message: fmt.Sprintf(
			"The waiting of %s is known only up to a little before the last observation; the rest counts as transfer.", human.Ranks(behind))})
	}
	i := slices.IndexFunc(r.Regions, func(region report.Region) bool { return region.Name == pausedRegion })
	if i >= 0 && v.region == "" && slices.ContainsFunc(ranks, func(p *profile.Process) bool { return p != v.original[p.Rank] }) {
		notes = append(notes, report.Note{Kind: "paused", Message: fmt.Sprintf("MPI_Pcontrol(0) paused profiling for %s, which is left out; --region %s shows it.",
			human.Seconds(r.Regions[i].WallSeconds), pausedRegion)})
	}
	return notes
}
