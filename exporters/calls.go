package exporters

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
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
	untimed := slices.DeleteFunc(slices.Clone(firstOf(list, limit)), func(f report.Function) bool { return f.UntimedCalls == 0 })
	if slices.ContainsFunc(untimed, func(f report.Function) bool { return calls.TraitsOf(f.Name).Has(calls.Polls) }) {
		p.Line(faint, "~ Estimated: not every call was timed, as in a hot loop of polls.")
	} else if len(untimed) > 0 {
		p.Line(faint, "~ Estimated: not every call was timed, as when it had nothing to do.")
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

// callPaths adds up the paths that differ only within libraries, or before their last few functions.
func (p *page) callPaths(r *report.Report) {
	var rows []report.CallPath
	indexes := map[[2]string]int{}
	for _, c := range r.MPI.CallPaths {
		key := [2]string{c.Name, calledFrom(c)}
		i, listed := indexes[key]
		if !listed {
			indexes[key], rows = len(rows), append(rows, c)
			continue
		}
		sum := &rows[i]
		sum.Calls, sum.UntimedCalls, sum.Seconds = sum.Calls+c.Calls, sum.UntimedCalls+c.UntimedCalls, sum.Seconds+c.Seconds
		if c.WaitingSeconds != nil && sum.WaitingSeconds != nil {
			sum.WaitingSeconds = new(*sum.WaitingSeconds + *c.WaitingSeconds)
		}
	}
	slices.SortStableFunc(rows, func(a, b report.CallPath) int { return cmp.Compare(b.Seconds, a.Seconds) })
	const limit = 10
	var cells [][]string
	for _, c := range firstOf(rows, limit) {
		cells = append(cells, []string{c.Name, timeOf(c.Totals), waited(r, c.WaitingSeconds), human.Number(c.Calls), calledFrom(c)})
	}
	p.TableWithText([]string{"<MPI call", "time", "waiting", "calls", "<called from"}, cells)
	p.moreRows(len(rows) - limit)
}

// calledFrom writes the user's own frame, what it has called, and its callers.
func calledFrom(c report.CallPath) string {
	text := strings.TrimPrefix(path.Base(c.Module)+"+"+c.Address, ".+")
	if c.Line != nil {
		text = report.SourceLine(*c.File, *c.Line)
	}
	if c.Caller == nil {
		return text
	}
	if !strings.Contains(*c.Caller, "+0x") {
		text = funcname.WithoutPlace(*c.Caller) + " at " + text
	}
	if c.Through != "" {
		text += ", through " + c.Through
	}
	return text + callersOf(c.Origin)
}

// callersOf writes the nearest callers of the user's own frame, as " < step < main".
func callersOf(o report.Origin) (text string) {
	const mostCallers = 2
	callers := slices.Compact(slices.Clone(o.Path[:max(slices.Index(o.Path, *o.Caller), 0)]))
	for _, caller := range slices.Backward(callers[max(len(callers)-mostCallers, 0):]) {
		text += " < " + caller
	}
	return text
}
