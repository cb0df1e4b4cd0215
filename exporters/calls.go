package exporters

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

func (p *page) mpiFunctions(r *report.Report) {
	limit := len(r.MPI.Functions)
	if p.brief() {
		limit = p.maxRows
	}
	p.functions(r, "MPI function", r.MPI.Functions, limit)
}

func (p *page) functions(r *report.Report, title string, list []report.Function, limit int) {
	var total float64
	for _, f := range list {
		total += f.Seconds
	}
	heading := []string{"<" + title, "time", "of MPI", "calls", "sent", "received"}
	table(p, heading, list, limit, func(f report.Function) []string {
		share := ifComplete(r, human.Percent(f.Seconds/cmp.Or(total, 1)))
		return []string{
			f.Name, timeOf(f.Totals), share, human.Number(f.Calls),
			human.Measured(f.BytesSent, human.Bytes), human.Measured(f.BytesReceived, human.Bytes),
		}
	})
	if r.MPI.Incomplete && len(list) > 0 {
		p.Line(warn, "Incomplete: these are only the calls that were seen.")
	}
	if slices.ContainsFunc(firstOf(list, limit), func(f report.Function) bool { return f.UntimedCalls > 0 }) {
		p.Line(faint, "~ Estimated: not every call was timed, as in a hot loop of polls.")
	}
}

// ifComplete gives a figure that is only true if every MPI call was seen.
func ifComplete(r *report.Report, figure string) string {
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

func (p *page) callSites(r *report.Report) {
	table(p, []string{"<MPI call", "time", "waiting", "calls", "<called from"}, r.MPI.CallSites, 10, func(s report.CallSite) []string {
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
