// Package view narrows a job to the time that a report is about, and reads its ranks on all cores.
package view

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/parallel"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// The names of the time in a pause, and of the time in no named region, as IPM calls it.
const (
	PausedRegion = "paused"
	NoRegion     = "ipm_noregion"
)

// View is a job as it was within one region, or whenever it was not paused.
type View struct {
	// Whole is the job as it was recorded. Job has the same ranks, each narrowed to the view.
	Whole, Job *profile.Job
	// Original holds the processes of Whole.
	Original map[profile.Rank]*profile.Process
	// RegionsOf holds the regions that each state of each rank lies in.
	RegionsOf map[profile.Rank][][]string
	Region    string
}

// StatesOf gives a process without regions one state, which holds all its time.
func StatesOf(p *profile.Process) []profile.Region {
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
			r.Name = PausedRegion
		}
		if r.Name != "" && !slices.Contains(names[i], r.Name) {
			names[i] = append(slices.Clone(names[i]), r.Name)
		}
	}
	for i := range names {
		if named && names[i] == nil {
			names[i] = []string{NoRegion}
		}
	}
	return names
}

func hasNamedRegions(job *profile.Job) bool {
	return slices.ContainsFunc(job.Ranks, func(p *profile.Process) bool {
		return slices.ContainsFunc(p.Regions, func(r profile.Region) bool { return r.Name != "" })
	})
}

// Of narrows a job to a region, or with "" to the time that was not paused. It does not change the job.
func Of(job *profile.Job, region string) *View {
	v := &View{
		Whole: job, Job: &profile.Job{Size: job.Size}, Region: region,
		Original: map[profile.Rank]*profile.Process{}, RegionsOf: map[profile.Rank][][]string{},
	}
	named := hasNamedRegions(job)
	for _, p := range job.Ranks {
		v.Original[p.Rank], v.RegionsOf[p.Rank] = p, regionNames(p, named)
	}
	v.Job.Ranks = make([]*profile.Process, len(job.Ranks))
	parallel.Each(len(job.Ranks), func(n *narrower, i int) { v.Job.Ranks[i] = n.narrow(v, job.Ranks[i]) })
	return v
}

// CheckRegion returns an error unless a job has a region, or none is asked for.
func CheckRegion(job *profile.Job, region string) error {
	if region == "" {
		return nil
	}
	named, all := hasNamedRegions(job), map[string]bool{}
	for _, p := range job.Ranks {
		for _, name := range slices.Concat(regionNames(p, named)...) {
			all[name] = true
		}
	}
	if all[region] {
		return nil
	}
	return noSuchRegion(region, slices.Sorted(maps.Keys(all)))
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

// Includes reports whether one of a process's states is in the view.
func (v *View) Includes(p *profile.Process, state int) bool {
	if v.Region != "" {
		return slices.Contains(v.RegionsOf[p.Rank][state], v.Region)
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
func (n *narrower) narrow(v *View, p *profile.Process) *profile.Process {
	if v.Region == "" && !slices.ContainsFunc(p.Regions, func(r profile.Region) bool { return r.Paused }) {
		return p
	}
	q := *p
	if len(p.Regions) > 0 || !v.Includes(p, 0) {
		q.Wall, q.MPI, q.Computing = 0, 0, 0
	}
	for i, r := range p.Regions {
		if v.Includes(p, i) {
			q.Wall += r.Wall
			q.MPI += r.MPI
			q.Computing += r.Computing
		}
	}
	if !v.Includes(p, 0) {
		q.BeforeInit, q.AfterFinalize = 0, 0
	}
	q.Threads, n.calls, n.samples = slices.Clone(p.Threads), n.calls[:0], n.samples[:0]
	for _, c := range n.Calls(p) {
		if v.Includes(p, c.Region) {
			n.calls = append(n.calls, c)
		} else if c.Thread >= 0 {
			t := &q.Threads[c.Thread]
			t.MPICalls -= min(c.Calls, t.MPICalls)
			t.MPITime = max(t.MPITime-c.Time, 0)
		}
	}
	if p.Usage != nil {
		q.Usage = new(*p.Usage)
	}
	for _, s := range n.Samples(p) {
		if v.Includes(p, s.Region) {
			n.samples = append(n.samples, s)
		} else if q.Usage != nil {
			q.Usage.Earlier += s.CPU // so that it does not look as if it had been missed
		}
	}
	q.SetTables(n.calls, n.samples)
	q.Waits = slices.DeleteFunc(slices.Clone(p.Waits), func(w profile.Wait) bool { return !v.Includes(p, w.Region) })
	q.Replays = slices.DeleteFunc(slices.Clone(p.Replays), func(r profile.Replay) bool { return !v.Includes(p, r.Region) })
	return &q
}
