package ipm

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

const noRegion = "ipm_noregion"

// unknown stands for a figure that was not measured. Whatever is computed from it is unknown too.
var unknown = math.NaN()

// job is a report, arranged as IPM would have it.
type job struct {
	*analyze.Report
	tasks []*task
	// regions are the outermost, and the first is the time outside all others.
	regions []*region
	events  []event
	// hasIO and hasOpenMP say which of IPM's further modules are shown. threads is the size of the largest team.
	hasIO, hasOpenMP bool
	threads          int

	// Only one task has its rows at a time.
	tables profile.Reader
	loaded *task
}

// region is a name within its parent. IPM keeps the same name apart under different parents.
type region struct {
	name     string
	parent   *region
	children []*region
}

// task is one rank.
type task struct {
	*profile.Process
	counts  map[string]uint64
	modules modules
	whole   part
	parts   map[*region]*part
	// within holds the innermost region of each of its states. It is nil if there is only one part.
	within []*region
}

// part is what a rank did in a region, with the regions within it.
type part struct {
	entries   uint64
	wall, mpi float64
	rows      []*profile.Call
}

func jobOf(r *analyze.Report) (*job, error) {
	if r.Detail == nil {
		return nil, analyze.ErrNoDetail
	}
	// A report of one region has nothing outside it.
	j := &job{Report: r, regions: []*region{{name: cmp.Or(r.Job.Region, noRegion)}}}
	for i, p := range r.Rows().Processes {
		if r.Ranks[i].WallSeconds != nil {
			j.addTask(p, r.Ranks[i].Counters)
		}
	}
	if j.tasks == nil {
		return nil, errors.New("no rank got past MPI_Init, so there are no times for IPM's layouts; see the text report")
	}
	j.events = eventsOf(j.tasks)
	j.addModules()
	return j, nil
}

func (j *job) addTask(p *profile.Process, counts map[string]uint64) {
	t := &task{Process: p, counts: counts, whole: part{entries: 1, wall: p.Wall.Seconds(), mpi: j.timeInMPI(p.MPI)}}
	j.tasks = append(j.tasks, t)
	if j.Job.Region != "" || !slices.ContainsFunc(p.Regions, func(r profile.Region) bool { return r.Name != "" }) {
		only := t.whole
		if j.Job.Region != "" && j.Job.Region != noRegion {
			only.entries = entriesOf(p, j.Job.Region)
		}
		t.parts = map[*region]*part{j.regions[0]: &only}
		return
	}
	t.parts = map[*region]*part{j.regions[0]: {entries: 1, mpi: j.timeInMPI(0)}}
	within := make([]*region, len(p.Regions))
	t.within = within
	for i, state := range p.Regions {
		within[i] = within[state.Parent]
		if state.Name != "" {
			within[i] = j.child(within[i], state.Name)
			t.partOf(within[i]).entries += state.Entries
		}
		for r := cmp.Or(within[i], j.regions[0]); r != nil && !state.Paused; r = r.parent {
			t.partOf(r).wall += state.Wall.Seconds()
			t.partOf(r).mpi += j.timeInMPI(state.MPI)
		}
	}
}

// timeInMPI gives the time in the calls that were seen, unless there were others.
func (j *job) timeInMPI(seen time.Duration) float64 {
	if j.Unseen != nil {
		return unknown
	}
	return seen.Seconds()
}

// loadRows gives a task's parts their rows, and takes those of the last task away.
func (j *job) loadRows(t *task) {
	if last := j.loaded; last != nil {
		last.whole.rows = nil
		for _, p := range last.parts {
			p.rows = nil
		}
	}
	j.loaded = t
	calls := j.tables.Calls(t.Process)
	t.whole.rows = slices.Grow(t.whole.rows, len(calls))
	for i := range calls {
		t.whole.rows = append(t.whole.rows, &calls[i])
	}
	if t.within == nil {
		t.parts[j.regions[0]].rows = t.whole.rows
		return
	}
	for _, row := range t.whole.rows {
		for r := cmp.Or(t.within[row.Region], j.regions[0]); r != nil; r = r.parent {
			t.parts[r].rows = append(t.parts[r].rows, row)
		}
	}
}

func entriesOf(p *profile.Process, name string) (entries uint64) {
	for _, state := range p.Regions {
		if state.Name == name || state.Paused && name == "paused" {
			entries += state.Entries
		}
	}
	return entries
}

func (t *task) partOf(r *region) *part {
	if t.parts[r] == nil {
		t.parts[r] = &part{}
	}
	return t.parts[r]
}

// child finds or adds a region. Without a parent it is an outermost one.
func (j *job) child(parent *region, name string) *region {
	list := &j.regions
	if parent != nil {
		list = &parent.children
	}
	i := slices.IndexFunc(*list, func(r *region) bool { return r.name == name })
	if i < 0 {
		i = len(*list)
		*list = append(*list, &region{name: name, parent: parent})
	}
	return (*list)[i]
}

// gigabytes is the peak memory, in IPM's unit.
func (t *task) gigabytes() float64 {
	if t.Usage == nil || t.Usage.PeakMemoryBytes == 0 {
		return unknown
	}
	return float64(t.Usage.PeakMemoryBytes) / (1 << 30)
}

// byFunction returns the rows of a part by their function's name.
func (t *task) byFunction(p *part) map[string][]*profile.Call {
	rows := map[string][]*profile.Call{}
	for _, row := range p.rows {
		name := t.Node.Functions[row.Function].Name
		rows[name] = append(rows[name], row)
	}
	return rows
}

// relevantNotes are the kinds of note that bear on the figures in IPM's layouts.
var relevantNotes = []string{
	"unseen-calls", "damaged-file", "wrong-launcher", "unknown-mpi", "paused", "folded-regions", "folded-calls", "folded-peers", "unknown-sizes",
	"untracked-requests", "unseen-arguments", "unseen-functions", "partial-counters", "mixed-counters", "lost-overflows",
}

// remark is a line that IPM does not have.
type remark struct{ label, text string }

// remarks says in what ways the figures are not those of a whole, completed job.
func (j *job) remarks() (list []remark) {
	if j.Unseen != nil {
		list = append(list, remark{"unseen", j.Unseen.Message})
	}
	if j.Job.Status != report.Completed {
		list = append(list, remark{"status", fmt.Sprintf("%s; the figures end at the last observation", j.Job.Status)})
	}
	if len(j.tasks) < j.Job.Ranks {
		text := fmt.Sprintf("the figures are of %d of %d ranks", len(j.tasks), j.Job.Ranks)
		if j.Job.SelectedRanks != nil {
			text += ", chosen by --rank"
		} else if len(j.Job.MissingRanks) > 0 {
			text += fmt.Sprintf("; there is no record of %s (not profiled, or on a node that has not written to this result)",
				human.Ranks(j.Job.MissingRanks))
		}
		list = append(list, remark{"partial", text})
	}
	if j.Job.Region != "" {
		list = append(list, remark{"only", fmt.Sprintf("the time in '%s'", j.Job.Region)})
	}
	if names := j.MPI.Estimated(); names != nil {
		list = append(list, remark{"estimated", "the time in " + strings.Join(names, ", ") + ", of which not every call was timed"})
	}
	for _, note := range j.Notes {
		if slices.Contains(relevantNotes, note.Kind) {
			list = append(list, remark{"note", note.Message})
		}
	}
	return list
}
