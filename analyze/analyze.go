package analyze

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// Options chooses what a report is about.
type Options struct {
	// Job is a job's number, from 1. The default is the job with the most rank-seconds.
	Job int
	// PreferRunning makes that the default among the jobs that are running, if any is.
	PreferRunning bool
	// Ranks narrows the report. The default is every rank.
	Ranks RankSet
	// Region narrows it to one of the regions of MPI_Pcontrol. The default is all time that was not paused.
	Region string
	// Now tells a running job from a lost one. If it is zero, none is lost for its age.
	Now time.Time
	// FiguresOnly saves a sixth of the memory: it drops the call tables of a profile from profile.Open as they are added up.
	// That profile must not be analysed again, and the report suits only the formats text, json and csv.
	FiguresOnly bool
	// Progress, if not nil, is told now and then how far a stage of the work has come. Any goroutine may call it.
	Progress func(stage string, done, total int)
}

func (o Options) stage(name string) func(done, total int) {
	if o.Progress == nil {
		return func(int, int) {}
	}
	o.Progress(name, 0, 0)
	return func(done, total int) { o.Progress(name, done, total) }
}

// ErrNoJob is the cause of the error for a result in which nothing was recorded.
var ErrNoJob = errors.New("no MPI process was recorded")

// Analyze reports on one job of a profile.
func Analyze(p *profile.Profile, o Options) (*Report, error) {
	number, err := chooseJob(p, o)
	if err != nil {
		return nil, err
	}
	unseen, whole := findUnseen(p.Jobs[number-1])
	v, err := viewOf(whole, o.Region)
	if err != nil {
		return nil, err
	}
	ranks, err := o.Ranks.pick(v.job)
	if err != nil {
		return nil, err
	}
	w := waitingOf(v, o.stage("following the waiting"))
	o.FiguresOnly = o.FiguresOnly && o.Ranks == nil // else some are added up twice
	r := describe(p.Run, v, v.job.Ranks, w, unseen, o)
	o.stage("looking for causes")
	r.Culprits = w.culprits()
	blameGPUs(r)
	r.Findings = findingsOf(r)
	if o.Ranks != nil { // these two are about the whole job
		findings, culprits, traffic := r.Findings, r.Culprits, r.MPI.Traffic
		r = describe(p.Run, v, ranks, w, unseen, o)
		r.Findings, r.Culprits, r.Job.SelectedRanks = findings, culprits, ranksOf(ranks, nil)
		if r.MPI.Traffic != nil {
			r.MPI.Traffic = trafficOf(traffic, r.Job.SelectedRanks)
		}
	}
	addMistakes(r, p.Run, whole, o.Now)
	r.Job.Number, r.Overhead = number, overheadOf(whole.Ranks)
	for i, other := range p.Jobs {
		if i+1 != number {
			r.OtherJobs = append(r.OtherJobs, report.OtherJob{
				Number: i + 1, Command: commandOf(other), Status: statusOf(p.Run, other, o.Now), Ranks: other.Size, RankSeconds: rankSeconds(other),
			})
		}
	}
	r.Notes = append(notesOn(p, r, ranks), v.notes(r, ranks)...)
	r.Notes = append(append(r.Notes, w.notes()...), counterNotes(r, ranks)...)
	r.Notes = append(r.Notes, append(gpuNotes(r, ranks), checkNotes(r, ranks)...)...)
	r.Conclusion = conclude(r)
	return r, nil
}

// describe gives the figures of some ranks of a view.
func describe(run profile.Run, v *view, ranks []*profile.Process, w *waiting, unseen *report.Unseen, o Options) *Report {
	r := &Report{processes: ranks, view: v, waiting: w}
	r.Report = report.Report{
		SchemaVersion: report.SchemaVersion,
		Job:           describeJob(run, v.job, ranks, o.Now),
		Unseen:        unseen,
		OtherJobs:     []report.OtherJob{},
		Hosts:         describeHosts(ranks),
		Counting:      countingOf(v, ranks),
		Replay:        replayOf(ranks),
		Ranks:         make([]report.Rank, len(ranks)),
	}
	r.Job.Region = o.Region
	t := scan(r, v, w, o)
	r.Regions, r.MPI = t.regions.list(ranks[0].SampleRate > 0), t.calls.describe(v.job, ranks)
	r.Sampling, r.Hotspots, r.Waiting = t.sampling.describe(), t.code.hotspots(ranks), w.total(r)
	t.counts.describe(r)
	t.kernels.judge(r.Hotspots)
	r.Efficiency, r.Spread = balance(ranks)
	r.Groups, r.GPU = groupsOf(r), gpuOfAll(r.Ranks)
	if unseen != nil {
		withholdFigures(r)
	}
	return r
}

func chooseJob(p *profile.Profile, o Options) (int, error) {
	number := o.Job
	switch {
	case len(p.Jobs) == 0 && len(p.Damage) > 0:
		return 0, fmt.Errorf("nothing in this result can be read: %s; copy the folder again from where it was made, "+
			"or run the job again", listDamage(p.Damage))
	case len(p.Jobs) == 0 && whyNoJob(p) != "":
		return 0, fmt.Errorf("%w here. %s", ErrNoJob, whyNoJob(p))
	case len(p.Jobs) == 0 && p.Run.Ended.IsZero():
		return 0, fmt.Errorf("%w yet; if the job is running, try again in a few seconds", ErrNoJob)
	case len(p.Jobs) == 0 && p.Run.Exit != nil && *p.Run.Exit != profile.Exit{}:
		return 0, fmt.Errorf("%w: the command ended before any rank called MPI_Init; see its own messages", ErrNoJob)
	case len(p.Jobs) == 0:
		return 0, fmt.Errorf("%w: the command never called MPI_Init, or its MPI is linked statically, "+
			"or LD_PRELOAD did not reach the ranks; check with `ldd` that it uses libmpi. A program without MPI "+
			"gets hotspots if `run` starts it, not a script, and it computes for long enough to be sampled", ErrNoJob)
	case number < 0 || number > len(p.Jobs):
		return 0, fmt.Errorf("there is no job %d: this result has %s, numbered from 1", number, human.Count(len(p.Jobs), "job"))
	case number > 0:
		return number, nil
	}
	running := func(j *profile.Job) int {
		return map[bool]int{true: 1}[o.PreferRunning && statusOf(p.Run, j, o.Now) == report.Running]
	}
	largest := slices.MaxFunc(p.Jobs, func(a, b *profile.Job) int {
		// A script that drives MPI jobs outlasts them, and is not what the user came for.
		return cmp.Or(cmp.Compare(min(furthest(a), profile.Initializing), min(furthest(b), profile.Initializing)),
			running(a)-running(b), cmp.Compare(rankSeconds(a), rankSeconds(b)))
	})
	return 1 + slices.Index(p.Jobs, largest), nil
}

func listDamage(damage []profile.Damage) string {
	const most = 3
	var parts []string
	for _, d := range damage[:min(len(damage), most)] {
		parts = append(parts, fmt.Sprintf("%s is damaged (%s)", d.File, d.Problem))
	}
	if len(damage) > most {
		parts = append(parts, "and "+human.Count(len(damage)-most, "more file"))
	}
	return strings.Join(parts, ", ")
}

// furthest returns the latest phase that any rank of a job has reached.
func furthest(job *profile.Job) (phase profile.Phase) {
	for _, p := range job.Ranks {
		phase = max(phase, p.Phase)
	}
	return phase
}

func rankSeconds(job *profile.Job) (sum float64) {
	for _, p := range job.Ranks {
		sum += p.Wall.Seconds()
	}
	return sum
}

func commandOf(job *profile.Job) []string {
	return append([]string{}, job.Ranks[0].Command...)
}
