package exporters

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// screenLines is what a summary may take, so that its caller can add a line and a prompt.
const screenLines = 22

// Summary writes the part of a report that fits a screen of 80 by 24.
func Summary(w io.Writer, r *analyze.Report, o Options) error {
	var p *page
	// When there is much to say, tables and then notes and findings give way.
	for rows, notes := 5, min(max(len(r.Notes), len(r.Findings)), screenLines); ; {
		p = &page{color: o.Color, brief: true}
		p.lead(r, min(notes, len(r.Notes)))
		p.briefFindings(r, notes)
		p.check(r)
		p.functions(r, "MPI function", r.MPI.Functions, rows)
		p.gpu(r, rows)
		p.hotspots(r, rows)
		p.briefKernels(r, rows)
		if p.balance(r); rows > 1 {
			p.waiting(r)
		}
		if len(r.OtherJobs) > 0 {
			p.line(normal, fmt.Sprintf("This is job %d of %d; choose another with report --job.", r.Job.Number, len(r.OtherJobs)+1))
		}
		if strings.Count(p.String(), "\n")+p.folded <= screenLines || notes == 0 && rows == 1 {
			break
		}
		if rows > 2 || notes == 0 {
			rows--
		} else {
			notes--
		}
	}
	_, err := io.WriteString(w, p.String())
	return err
}

func writeText(w io.Writer, r *analyze.Report, o Options) error {
	p := &page{color: o.Color}
	p.lead(r, len(r.Notes))
	p.findings(r.Findings)
	p.positions(r)
	p.check(r)
	p.functions(r, "MPI function", r.MPI.Functions, len(r.MPI.Functions))
	p.waiting(r)
	p.balance(r)
	p.gpu(r, 15)
	p.gpuRanks(r)
	p.hotspots(r, 15)
	p.hotspotDetails(r)
	p.kernels(r)
	p.counters(r)
	p.callSites(r)
	p.ranks(r)
	p.threads(r)
	p.regions(r)
	p.sizes(r.MPI.Functions)
	p.traffic(r)
	p.communicators(r.MPI.Communicators)
	p.setting(r)
	_, err := io.WriteString(w, p.String())
	return err
}

func (p *page) lead(r *analyze.Report, notes int) {
	p.paragraph(bold, r.Conclusion)
	j := &r.Job
	ranks := human.Count(j.Ranks, "rank")
	if missing := len(j.MissingRanks); missing > 0 {
		ranks = human.Number(j.Ranks-missing) + " of " + ranks
	}
	facts := fmt.Sprintf(": %s, %s on %s", j.Status, ranks, human.Count(j.Nodes, "node"))
	facts += measured(j.WallSeconds, func(s float64) string { return ", " + human.Seconds(s) }, "")
	if j.Signal != "" {
		facts += ", " + j.Signal
	} else if j.ExitCode != nil && *j.ExitCode != 0 {
		facts += fmt.Sprint(", exit status ", *j.ExitCode)
	}
	p.line(normal, clip(human.Command(j.Command...), pageWidth-len(facts))+facts)
	if j.SelectedRanks != nil {
		p.paragraph(warn, fmt.Sprintf("Only %s.", human.Ranks(j.SelectedRanks)))
	}
	if j.Region != "" {
		p.line(warn, fmt.Sprintf("Only the region %s.", clip(j.Region, 60)))
	}
	for _, note := range r.Notes[:notes] {
		p.paragraph(warn, "Note: "+note.Message)
	}
	if hidden := len(r.Notes) - notes; hidden > 0 {
		p.line(warn, fmt.Sprintf("The full report has %s on what is missing.", human.Count(hidden, "more note")))
	}
}

func (p *page) functions(r *analyze.Report, title string, list []report.Function, limit int) {
	var total float64
	for _, f := range list {
		total += f.Seconds
	}
	heading := []string{"<" + title, "time", "of MPI", "calls", "sent", "received"}
	p.show(heading, len(list), limit, func(i int) []string {
		f := &list[i]
		share := ifComplete(r, human.Percent(f.Seconds/cmp.Or(total, 1)))
		return []string{
			f.Name, timeOf(f.Totals), share, human.Number(f.Calls),
			measured(f.BytesSent, human.Bytes, "n/a"), measured(f.BytesReceived, human.Bytes, "n/a"),
		}
	})
	if r.MPI.Incomplete && len(list) > 0 {
		p.line(warn, "Incomplete: these are only the calls that were seen.")
	}
	if slices.ContainsFunc(list[:min(limit, len(list))], func(f report.Function) bool { return f.UntimedCalls > 0 }) {
		p.line(faint, "~ Estimated: not every call was timed, as in a hot loop of polls.")
	}
}

// ifComplete gives a figure that is only true if every MPI call was seen.
func ifComplete(r *analyze.Report, figure string) string {
	if r.MPI.Incomplete {
		return "n/a"
	}
	return figure
}

// timeOf marks a time that is in part an estimate.
func timeOf(t report.Totals) string {
	if t.UntimedCalls > 0 {
		return "~" + human.Seconds(t.Seconds)
	}
	return human.Seconds(t.Seconds)
}

func (p *page) balance(r *analyze.Report) {
	if len(r.Ranks) == 1 || r.Spread == nil {
		return
	}
	if e := r.Efficiency; e != nil {
		p.gap()
		p.line(normal, fmt.Sprintf("Parallel efficiency %s = load balance %s x communication %s",
			human.Percent(e.Parallel), human.Percent(e.LoadBalance), human.Percent(e.Communication)))
	}
	names, ranges := []string{"Compute", "MPI"}, []report.Range{r.Spread.ComputeSeconds, r.Spread.MPISeconds}
	if p.brief {
		for i, s := range ranges {
			p.line(normal, fmt.Sprintf("%-8s %s (rank %d) to %s (rank %d), median %s", names[i]+":",
				human.Seconds(s.Min), s.MinRank, human.Seconds(s.Max), s.MaxRank, human.Seconds(s.Median)))
		}
		return
	}
	p.show([]string{"<Per rank", "least", "<", "median", "most", "<"}, 2, 2, func(i int) []string {
		s := ranges[i]
		return []string{
			names[i], human.Seconds(s.Min), fmt.Sprintf("(rank %d)", s.MinRank), human.Seconds(s.Median),
			human.Seconds(s.Max), fmt.Sprintf("(rank %d)", s.MaxRank),
		}
	})
}

func (p *page) callSites(r *analyze.Report) {
	sites := r.MPI.CallSites
	p.show([]string{"<MPI call", "time", "waiting", "calls", "<called from"}, len(sites), 10, func(i int) []string {
		s := &sites[i]
		place := strings.TrimPrefix(path.Base(s.Module)+"+"+s.Address, ".+")
		if s.Line != nil {
			place = sourceLine(*s.File, *s.Line)
		}
		if s.Caller != nil && !strings.Contains(*s.Caller, "+0x") {
			place = human.Shorten(*s.Caller, 28) + " at " + place
		}
		return []string{s.Name, timeOf(s.Totals), waited(r, s.WaitingSeconds), human.Number(s.Calls), human.Shorten(place, 56)}
	})
}

func (p *page) setting(r *analyze.Report) {
	p.show([]string{"Other job", "ranks", "<status", "<command"}, len(r.OtherJobs), 20, func(i int) []string {
		j := &r.OtherJobs[i]
		return []string{strconv.Itoa(j.Number), human.Number(j.Ranks), string(j.Status), clip(human.Command(j.Command...), 48)}
	})
	p.gap()
	p.line(faint, fmt.Sprintf("Init %s, finalize %s. Times in the MPI tables are summed over ranks.",
		measured(r.Job.InitSeconds, human.Seconds, "n/a"), measured(r.Job.FinalizeSeconds, human.Seconds, "n/a")))
	if o := r.Overhead; o != nil {
		p.paragraph(faint, overhead(o))
	}
	if r.Job.MPILibrary != "" {
		p.line(faint, clip(r.Job.MPILibrary, pageWidth))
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
