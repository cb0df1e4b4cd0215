package diff

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// A disturbance is pointed out from this share of the wall time.
const disturbedShare = 0.1

func conclude(c *Comparison) string {
	w := c.WallSeconds
	switch {
	case !c.allEndedWell():
		text := c.problems() + ", so the times may not cover the same work."
		// Where a run was stuck is worth more than the calls that it never reached.
		stuck := func(x Cause) bool {
			return (x.Kind == "hotspot" || x.Kind == "shared-core") && (*x.Seconds > 0 && c.B.Problem != "" || *x.Seconds < 0 && c.A.Problem != "")
		}
		if i := slices.IndexFunc(c.Causes, stuck); i >= 0 {
			text += " " + c.Causes[i].Message
		}
		return text
	case c.Scaling != nil:
		text := fmt.Sprintf("From %s to %d the speed-up is %.2fx (%s to %s): a scaling efficiency of %s if both do the same "+
			"work in all (strong scaling).", human.Count(c.A.Ranks, "rank"), c.B.Ranks, c.Scaling.Speedup,
			human.Seconds(*w.A), human.Seconds(*w.B), human.Percent(c.Scaling.StrongEfficiency))
		switch {
		case !c.Significant:
			text += " There is no significant difference."
		case !w.Significant:
			text += " Noise could account for the wall times. " + c.Causes[0].Message
		}
		return text
	case !c.Significant:
		text := fmt.Sprintf("There is no significant difference: %s, and noise could account for %s.", wallChange(w), human.Seconds(*w.Noise))
		label, slow := "B", c.B
		if w.delta() < 0 {
			label, slow = "A", c.A
		}
		if d := orZero(slow.DisturbedSeconds); d > max(disturbedShare*w.Larger(), oneOffDelay) {
			text += fmt.Sprintf(" %s waited up to %s for cores that other processes held.", label, human.Seconds(d))
		}
		return text
	case !w.Significant:
		return fmt.Sprintf("The runs differ, though noise could account for the wall time: %s. %s", wallChange(w), c.Causes[0].Message)
	}
	text := wallChange(w) + ", which is more than noise. "
	// A difference that pushes the other way explains nothing.
	first := slices.IndexFunc(c.Causes, func(x Cause) bool { return x.Kind != variablesCause && orZero(x.Seconds)*w.delta() >= 0 })
	if first >= 0 && c.Causes[first].Kind != "mpi-time" {
		return text + c.Causes[first].Message + variablesSentence(c)
	}
	// Slower calls say where the time went, but not why.
	if first >= 0 {
		text += c.Causes[first].Message
	} else {
		text += "No one function or thread explains it."
	}
	var changed []string
	for _, s := range c.Setup[:len(settings)] { // the variables follow these, and have their own sentence
		if s.Changed {
			changed = append(changed, s.Name)
		}
	}
	if changed != nil {
		text += " The set-up differs in: " + strings.Join(changed, ", ") + "."
	}
	return text + variablesSentence(c)
}

// unseenCalls starts the conclusion if a side has calls that were not seen.
func unseenCalls(a, b *side) string {
	switch {
	case a.unseen != nil && b.unseen != nil:
		return "In both A and B, MPI calls were not seen; the notes say why. "
	case a.unseen != nil:
		return "In A, " + a.unseen.Message + " "
	case b.unseen != nil:
		return "In B, " + b.unseen.Message + " "
	}
	return ""
}

// outsideWall tells of a change in the computing before MPI_Init and after MPI_Finalize, which the wall time leaves out.
func outsideWall(a, b *side) string {
	if a.Sampling == nil || b.Sampling == nil {
		return ""
	}
	outside := func(s *side) float64 {
		return (s.Sampling.BeforeInitSeconds + s.Sampling.AfterFinalizeSeconds) / s.recordedRanks()
	}
	const least = 0.2 // seconds; starting up varies by less
	x, y := outside(a), outside(b)
	if math.Abs(y-x) < max(least, min(x, y)) || !matters(y-x, a, b) {
		return ""
	}
	return fmt.Sprintf(" The wall time runs from MPI_Init to MPI_Finalize; outside it, a rank computes for %s in A and %s in B.",
		human.Seconds(x), human.Seconds(y))
}

func wallChange(w Change) string {
	both := fmt.Sprintf("(%s against %s)", human.Seconds(*w.B), human.Seconds(*w.A))
	switch ratio := *w.Ratio; {
	case ratio == 1:
		return "both took " + human.Seconds(*w.A)
	case ratio >= 1.95:
		return fmt.Sprintf("B took %.1f times as long as A %s", ratio, both)
	default:
		return fmt.Sprintf("B took %s %s than A %s", human.Percent(math.Abs(ratio-1)), moreOrLess(w.Pair, "longer", "less time"), both)
	}
}

// notesOn says what the comparison cannot show.
func notesOn(c *Comparison, a, b *side, o Options) (notes []report.Note) {
	add := func(kind, format string, args ...any) {
		notes = append(notes, report.Note{Kind: kind, Message: fmt.Sprintf(format, args...)})
	}
	for _, s := range []*side{a, b} {
		if s.unseen == nil {
			continue
		}
		add("unseen-calls", "In %s, %s Calls, balance and waiting are not compared.", s.label, s.unseen.Message)
		if s.Job.InitSeconds == nil {
			add("whole-process", "The wall time of %s is that of its processes, with MPI_Init and MPI_Finalize.", s.label)
		}
	}
	if repeated(a, b) {
		add("repeats", "The wall time is judged by the spread of %d runs of A and %d of B. All else is from each side's median run, "+
			"and allows for a drift of %s in MPI calls; --drift changes that.", len(a.runs), len(b.runs), human.Percent(max(a.drift.transfer, b.drift.transfer)))
	} else {
		source := "is assumed"
		if o.Drift != nil {
			source = "was given"
		}
		add("single-runs", "Two single runs show exact counts, the set-up and large changes of time. They cannot show how much "+
			"a run varies, so a drift of %s %s, and a smaller change may be real. To measure it, give %d or more runs "+
			"a side with --a and --b.", human.Percent(max(a.drift.wall, b.drift.wall)), source, LeastRuns)
	}
	for _, s := range []*side{a, b} {
		if d := s.coreWaits.disturbed; d == nil {
			add("unknown-disturbance", "%s does not say how long it waited for a core, so other processes may have slowed it unseen.", s.label)
		} else if *d > max(disturbedShare*s.wall(), oneOffDelay) {
			add("disturbed", "Other processes may have cost %s up to %s of its %s, which counts as noise. A quieter machine would show more.",
				s.label, human.Seconds(*d), human.Seconds(s.wall()))
		}
		if names := s.MPI.Estimated(); names != nil {
			add("estimated", "In %s, the time in %s is an estimate: not every call was timed.", s.label, strings.Join(names, ", "))
		}
		if s.Efficiency != nil && s.UsefulTimeIsEstimated() {
			add("estimated", "In %s, the efficiencies are estimates: the waiting between polls is scaled up from the calls that were kept.", s.label)
		}
		if !s.sampled() {
			add("unsampled", "%s was not sampled throughout, so hotspots are not tested.", s.label)
		}
		if s.Time == nil && c.States != nil {
			add("no-states", "%s is a result of an earlier release, so it has no states, parallel regions or files.", s.label)
		}
		if len(s.OtherJobs) > 0 {
			add("other-jobs", "%s is job %d of %d in its result; choose another with --job.", s.label, s.Job.Number, len(s.OtherJobs)+1)
		}
	}
	if c.Region != "" {
		add("region", "Only the region %s is compared, but threads, states, files and disturbances are those of the whole run.", c.Region)
	}
	program := func(s *side) []string { return s.Job.Command[:min(len(s.Job.Command), 1)] }
	if !slices.Equal(program(a), program(b)) {
		add("other-program", "The programs differ. Functions are matched by name.")
	}
	return notes
}
