package exporters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// briefFindings writes the first findings that the conclusion does not give.
func (p *page) briefFindings(r *analyze.Report, limit int) {
	list := slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return strings.Contains(r.Conclusion, f.Message) })
	for _, f := range list[:min(len(list), limit)] {
		p.item(warn, "* ", f.Message)
	}
	if len(list) > limit {
		p.line(warn, fmt.Sprintf("The full report has %s.", human.Count(len(list)-limit, "more finding")))
	}
}

func (p *page) findings(list []report.Finding) {
	const most = 10
	for i, f := range list[:min(len(list), most)] {
		p.gap()
		p.item(bold, fmt.Sprintf("%d. ", i+1), f.Message)
		for _, line := range f.Evidence {
			p.item(normal, "   ", line)
		}
		p.item(normal, "   ", f.Advice+measured(f.SavingSeconds, func(s float64) string {
			return fmt.Sprintf(" That could save up to about %s of the run.", human.Seconds(s))
		}, ""))
	}
	if len(list) > most {
		p.line(faint, fmt.Sprintf("and %s, which the JSON report lists", human.Count(len(list)-most, "more finding")))
	}
}

// estimate marks a time that is scaled up from a sample.
func estimate(seconds float64, estimated bool) string {
	if estimated && seconds > 0 {
		return "~" + human.Seconds(seconds)
	}
	return human.Seconds(seconds)
}

// waited formats a part of the job's waiting, which is nil if it is not known.
func waited(r *analyze.Report, seconds *float64) string {
	return measured(seconds, func(s float64) string { return estimate(s, r.Waiting != nil && r.Waiting.Estimated) }, "n/a")
}

var kindMeanings = map[string]string{
	"collective":    "for the last rank to reach a collective",
	"late-root":     "for the root of a broadcast or scatter",
	"early-reduce":  "for the parts of a reduction or gather",
	"late-sender":   "for a message that had not been sent",
	"late-receiver": "for a receiver that was not ready",
	"request":       "for the other side of a non-blocking call",
	"polling":       "in loops of tests or probes, with the time between them",
	"one-sided":     "for another rank to open, close or unlock a window",
	"finalize":      "for the last rank to finish, outside the wall time",
}

func (p *page) waiting(r *analyze.Report) {
	w := r.Waiting
	if w == nil || r.Job.Ranks == 1 {
		return
	}
	short, long := "transfer", "transfer"
	if len(r.Job.MissingRanks) > 0 {
		short, long = "transfer or missing ranks", "transfer, or waiting for missing ranks"
	} else if slices.ContainsFunc(r.Ranks, func(r report.Rank) bool { return r.CurrentCall != nil }) {
		short, long = "transfer or open calls", "transfer, or in calls that have not returned"
	}
	if p.brief {
		p.line(normal, fmt.Sprintf("MPI time: %s waiting for other ranks, %s %s",
			estimate(w.Seconds, w.Estimated), estimate(w.TransferSeconds, w.Estimated), short))
		return
	}
	p.gap()
	text := fmt.Sprintf("Of the time in MPI, %s is waiting for other ranks and %s is %s.",
		estimate(w.Seconds, w.Estimated), estimate(w.TransferSeconds, w.Estimated), long)
	if w.Estimated {
		text += " A ~ marks an estimate, scaled up from a sample of the calls."
	}
	if w.ClockErrorSeconds > 0 {
		text += fmt.Sprintf(" The hosts' clocks are aligned to %s, and shorter waits between them count as transfer.", human.Seconds(w.ClockErrorSeconds))
	}
	p.paragraph(normal, text)
	p.show([]string{"<Waiting", "time", "<"}, len(w.Kinds), len(w.Kinds), func(i int) []string {
		return []string{w.Kinds[i].Kind, estimate(w.Kinds[i].Seconds, w.Estimated), kindMeanings[w.Kinds[i].Kind]}
	})
	p.show([]string{"Culprit", "caused", "<extra time in", "<others wait most in"}, len(r.Culprits), 10, func(i int) []string {
		c := &r.Culprits[i]
		var site string
		if len(c.WaitedIn) > 0 {
			site = c.WaitedIn[0].String()
		}
		return []string{
			strconv.Itoa(c.Rank), estimate(c.WaitingCausedSeconds, c.Estimated),
			human.Shorten(*cmp.Or(c.Function, new("["+string(c.Cause)+"]")), 24), human.Shorten(site, 36),
		}
	})
}

// timeline draws what each rank did in each stretch of the run.
func (p *page) timeline(ranks []*report.Rank) {
	const columns = 64
	limit := 16
	ranks = slices.DeleteFunc(slices.Clone(ranks), func(r *report.Rank) bool { return r.Timeline == nil })
	var bins int
	for _, r := range ranks {
		bins = max(bins, len(r.Timeline.MPISeconds))
	}
	if bins == 0 {
		return
	}
	step := (bins + columns - 1) / columns
	legend, split := "= transfer, . waiting", !slices.ContainsFunc(ranks, func(r *report.Rank) bool { return r.Timeline.WaitingSeconds == nil })
	if !split {
		legend = "= MPI"
	}
	heading := fmt.Sprintf("<Timeline, %s a column: # compute, %s", human.Seconds(float64(step)*ranks[0].Timeline.BinSeconds), legend)
	// A rank with a GPU stands twice, and the second row is that one's.
	for i := min(len(ranks), limit) - 1; i >= 0; i-- {
		if ranks[i].Timeline.GPUSeconds != nil {
			ranks, limit = slices.Insert(ranks, i, ranks[i]), limit+1
		}
	}
	p.show([]string{"Rank", heading}, len(ranks), limit, func(i int) []string {
		t := ranks[i].Timeline
		if i > 0 && ranks[i] == ranks[i-1] {
			return []string{"GPU", string(gpuStrip(t, step))}
		}
		var strip []byte
		var owed [3]float64 // to each mark, so that a steady mixture shows as one
		for first := 0; first < len(t.MPISeconds); first += step {
			sum := func(list []float64) (seconds float64) {
				for _, s := range list[min(first, len(list)):min(first+step, len(list))] {
					seconds += s
				}
				return seconds
			}
			parts := []float64{sum(t.ComputeSeconds), sum(t.MPISeconds), 0}
			if split {
				parts[1], parts[2] = parts[1]-sum(t.WaitingSeconds), sum(t.WaitingSeconds)
			}
			mark := slices.Index(parts, slices.Max(parts))
			for j, seconds := range parts {
				owed[j] += seconds
			}
			for j, seconds := range parts {
				if seconds > t.BinSeconds/100 && owed[j] > owed[mark] {
					mark = j
				}
			}
			owed[mark] -= parts[0] + parts[1] + parts[2]
			strip = append(strip, "#=."[mark])
		}
		return []string{strconv.Itoa(ranks[i].Rank), string(strip)}
	})
}
