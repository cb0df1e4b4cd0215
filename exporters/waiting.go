package exporters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// waited formats a part of the job's waiting, which is nil if it is not known.
func waited(r *report.Report, seconds *float64) string {
	return human.Measured(seconds, func(s float64) string { return estimate(s, r.Waiting != nil && r.Waiting.Estimated) })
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

func (p *page) waiting(r *report.Report) {
	w := r.Waiting
	if w == nil || r.Job.Ranks == 1 || p.maxRows == 1 { // a summary that must shrink so far has no room for it
		return
	}
	short, long := "transfer", "transfer"
	if len(r.Job.MissingRanks) > 0 {
		short, long = "transfer or missing ranks", "transfer, or waiting for missing ranks"
	} else if slices.ContainsFunc(r.Ranks, func(r report.Rank) bool { return r.CurrentCall != nil }) {
		short, long = "transfer or open calls", "transfer, or in calls that have not returned"
	}
	var shortFiles, longFiles string
	if w.FileSeconds > 0 {
		onFiles := estimate(w.FileSeconds, w.Estimated)
		shortFiles, longFiles = " "+onFiles+" on files,", ", "+onFiles+" is reading and writing files,"
	}
	if p.brief() {
		p.Paragraph(normal, fmt.Sprintf("MPI time: %s waiting for other ranks,%s %s %s",
			estimate(w.Seconds, w.Estimated), shortFiles, estimate(w.TransferSeconds, w.Estimated), short))
		return
	}
	p.Gap()
	text := fmt.Sprintf("Of the time in MPI, %s is waiting for other ranks%s and %s is %s.",
		estimate(w.Seconds, w.Estimated), longFiles, estimate(w.TransferSeconds, w.Estimated), long)
	if w.Estimated {
		text += " A ~ marks an estimate, scaled up from a sample of the calls."
	}
	if w.ClockErrorSeconds > 0 {
		text += fmt.Sprintf(" The hosts' clocks are aligned to %s, and shorter waits between them count as transfer.", human.Seconds(w.ClockErrorSeconds))
	}
	p.Paragraph(normal, text)
	table(p, []string{"<Waiting", "time", "<"}, w.Kinds, len(w.Kinds), func(k report.KindShare) []string {
		return []string{k.Kind, estimate(k.Seconds, w.Estimated), kindMeanings[k.Kind]}
	})
	const mostCulprits = 10
	p.TableWithText([]string{"Culprit", "caused", "<extra time in", "<others wait most in"}, terminal.Rows(r.Culprits, mostCulprits, func(c report.Culprit) []string {
		var site string
		if len(c.WaitedIn) > 0 {
			site = c.WaitedIn[0].String()
		}
		return []string{
			strconv.Itoa(c.Rank), estimate(c.WaitingCausedSeconds, c.Estimated),
			p.Shorten(*cmp.Or(c.Function, new("["+string(c.Cause)+"]")), p.Width()*3/5), site,
		}
	}))
	p.moreRows(len(r.Culprits) - mostCulprits)
	for _, c := range firstOf(r.Culprits, mostCulprits) {
		p.extraTime(&c)
	}
}

// extraTime divides a culprit's extra time, if much of it was not computing.
func (p *page) extraTime(c *report.Culprit) {
	const leastShare = 0.1
	e := c.Extra
	if _, idle := e.LargestIdlePart(); idle <= leastShare*e.Seconds() {
		return
	}
	words := []string{"computing", "on files", "in locks", "asleep or blocked", "without a core", "not known"}
	var parts []string
	for i, s := range []float64{e.ComputingSeconds, e.IOSeconds, e.LockSeconds, e.OffCPUSeconds, e.NoCoreSeconds, e.UnknownSeconds} {
		if s > leastShare*e.Seconds() {
			parts = append(parts, estimate(s, c.Estimated)+" "+words[i])
		}
	}
	p.Paragraph(normal, fmt.Sprintf("Extra time of rank %d: %s.", c.Rank, strings.Join(parts, ", ")))
}
