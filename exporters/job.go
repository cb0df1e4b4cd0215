package exporters

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// conclusion writes it with the facts of the job and the notes.
func (p *page) conclusion(r *report.Report) {
	p.Paragraph(bold, r.Conclusion)
	j := &r.Job
	ranks := human.Count(j.Ranks, "rank")
	if missing := len(j.MissingRanks); missing > 0 {
		ranks = human.Number(j.Ranks-missing) + " of " + ranks
	}
	facts := fmt.Sprintf(": %s, %s on %s", j.Status, ranks, human.Count(j.Nodes, "node"))
	facts += optional(j.WallSeconds, func(s float64) string { return ", " + human.Seconds(s) })
	if j.Signal != "" {
		facts += ", " + j.Signal
	} else if j.ExitCode != nil && *j.ExitCode != 0 {
		facts += fmt.Sprint(", exit status ", *j.ExitCode)
	}
	p.Line(normal, human.Clip(human.Command(j.Command...), max(p.Width()-len(facts), 16))+facts)
	if j.SelectedRanks != nil {
		p.Paragraph(warn, fmt.Sprintf("Only %s.", human.Ranks(j.SelectedRanks)))
	}
	if j.Region != "" {
		p.Line(warn, fmt.Sprintf("Only the region %s.", human.Clip(j.Region, 60)))
	}
	for _, note := range firstOf(r.Notes, p.maxNotes) {
		p.Paragraph(warn, "Note: "+note.Message)
	}
	if hidden := len(r.Notes) - p.maxNotes; hidden > 0 {
		p.Line(warn, fmt.Sprintf("The full report has %s on what is missing.", human.Count(hidden, "more note")))
	}
}

// briefFindings writes the first findings that the conclusion does not give, and any that could save much.
func (p *page) briefFindings(r *report.Report) {
	const weightyShare = 0.05
	list := slices.DeleteFunc(slices.Clone(r.Findings), func(f report.Finding) bool { return strings.Contains(r.Conclusion, f.Message) })
	hidden := 0
	for i, f := range list {
		if weighty := f.SavingSeconds != nil && *f.SavingSeconds >= weightyShare**r.Job.WallSeconds; weighty || i < p.maxNotes {
			p.Item(warn, "* ", f.Message)
		} else {
			hidden++
		}
	}
	if hidden > 0 {
		p.Line(warn, fmt.Sprintf("The full report has %s.", human.Count(hidden, "more finding")))
	}
}

func (p *page) mistakes(r *report.Report) { p.findings(r.Mistakes()) }

func (p *page) allFindings(r *report.Report) { p.findings(r.Findings) }

func (p *page) findings(list []report.Finding) {
	const limit = 10
	for i, f := range firstOf(list, limit) {
		p.Gap()
		p.Item(bold, fmt.Sprintf("%d. ", i+1), f.Message)
		for _, line := range f.Evidence {
			p.Item(normal, "   ", line)
		}
		if f.SavingSeconds != nil && *f.SavingSeconds > 0 {
			f.Advice += fmt.Sprintf(" That could save up to about %s of the run.", seconds(f.SavingSeconds))
		}
		p.Item(normal, "   ", f.Advice)
	}
	p.moreInJSON(len(list)-limit, "finding")
}

func (p *page) otherJobs(r *report.Report) {
	if !p.brief() {
		table(p, []string{"Other job", "ranks", "<status", "<command"}, r.OtherJobs, 20, func(j report.OtherJob) []string {
			return []string{strconv.Itoa(j.Number), human.Number(j.Ranks), string(j.Status), human.Clip(human.Command(j.Command...), 48)}
		})
	} else if len(r.OtherJobs) > 0 {
		option := "--job"
		if p.view == summary {
			option = "report --job"
		}
		p.Line(normal, fmt.Sprintf("This is job %d of %d; choose another with %s.", r.Job.Number, len(r.OtherJobs)+1, option))
	}
}

func (p *page) footer(r *report.Report) {
	p.Gap()
	p.Line(faint, fmt.Sprintf("Init %s, finalize %s. Times in the MPI tables are summed over ranks.",
		seconds(r.Job.InitSeconds), seconds(r.Job.FinalizeSeconds)))
	if o := r.Overhead; o != nil {
		p.Paragraph(faint, overhead(o))
	}
	if r.Job.MPILibrary != "" {
		p.Line(faint, human.Clip(r.Job.MPILibrary, p.Width()))
	}
}

func overhead(o *report.Overhead) string {
	wrappers := "about " + human.Seconds(o.WrapperSeconds)
	if o.WrapperSeconds == 0 {
		wrappers = "no sample"
	}
	return fmt.Sprintf("Estimated overhead: %s of the ranks' time from start to exit, with %s in wrappers, %s in sampling, "+
		"and %s in the collector, which delays the job only if no core is spare.",
		human.Percent(o.Percent/100), wrappers, human.Seconds(o.SamplingSeconds), human.Seconds(o.CollectorSeconds))
}
