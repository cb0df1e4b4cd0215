package exporters

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// sizes writes the first few functions that move data, by message size.
func (p *page) sizes(r *report.Report) {
	const limit = 6
	functions := slices.DeleteFunc(slices.Clone(r.MPI.Functions), func(f report.Function) bool { return f.Sizes == nil })
	var rows [][]string
	for _, f := range firstOf(functions, limit) {
		for _, s := range f.Sizes {
			time, each := "n/a", "n/a" // the size of a non-blocking receive is known only after its call
			if s.Calls > 0 {
				time, each = human.Seconds(s.Seconds), human.Seconds(s.Seconds/float64(s.Calls))
			}
			rows = append(rows, []string{
				f.Name, human.PowerOfTwo(s.MinBytes), human.Number(max(s.Calls, s.MessagesSent, s.MessagesReceived)), time, each,
				human.Measured(s.BytesPerSecond, bandwidth),
			})
			f.Name = ""
		}
	}
	p.Table([]string{"<By message size", "from", "count", "time", "a call", "bandwidth"}, rows)
	if rows != nil {
		p.Line(faint, "These times include waiting, which lowers the bandwidth.")
	}
}

// traffic writes a matrix for a few ranks, and else the heaviest pairs.
func (p *page) traffic(r *report.Report) {
	const widestMatrix = 8
	list, n := r.MPI.Traffic, r.Job.Ranks
	if len(list) > n && n <= widestMatrix && len(r.Ranks) == n {
		heading, rows := []string{"Sent by"}, make([][]string, n)
		for rank := range n {
			heading = append(heading, fmt.Sprint("to ", rank))
			rows[rank] = append([]string{strconv.Itoa(rank)}, slices.Repeat([]string{"."}, n)...)
		}
		for _, t := range list {
			rows[t.From][1+t.To] = human.Bytes(t.Bytes)
		}
		p.Table(heading, rows)
		return
	}
	const limit = 10
	var heaviest []report.Traffic // the list may have millions, too many to copy and sort
	for _, t := range list {
		at := len(heaviest)
		for at > 0 && heaviest[at-1].Bytes < t.Bytes {
			at--
		}
		if at < limit {
			heaviest = slices.Insert(heaviest[:min(len(heaviest), limit-1)], at, t)
		}
	}
	table(p, []string{"Sent by", "to", "messages", "bytes"}, heaviest, limit, func(t report.Traffic) []string {
		return []string{strconv.Itoa(t.From), strconv.Itoa(t.To), human.Number(t.Messages), human.Bytes(t.Bytes)}
	})
	p.moreRows(len(list) - limit)
}

// members writes a group's ranks as local=world, with runs joined.
func members(group []*int) string {
	const limit = 12
	var items []string
	for i := 0; i < len(group); i++ {
		first := i
		follows := func(a, b *int) bool { return a == nil && b == nil || a != nil && b != nil && *b == *a+1 }
		for i+1 < len(group) && follows(group[i], group[i+1]) {
			i++
		}
		run := func(from int) string {
			return strings.TrimSuffix(fmt.Sprint(from, "-", from+i-first), fmt.Sprint("-", from))
		}
		if len(items) == limit {
			items = append(items, fmt.Sprintf("and %s more", human.Number(len(group)-first)))
			break
		}
		items = append(items, run(first)+"="+cmp.Or(optional(group[first], run), "?"))
	}
	return strings.Join(items, ", ")
}

// briefCalls writes the first functions of a list in a sentence.
func briefCalls(list []report.Function) string {
	const limit = 4
	var items []string
	for _, f := range firstOf(list, limit) {
		items = append(items, fmt.Sprintf("%s (%s, %s)", f.Name, human.Count(f.Calls, "call"), human.Seconds(f.Seconds)))
	}
	if len(list) > limit {
		items = append(items, fmt.Sprintf("and %d more", len(list)-limit))
	}
	return cmp.Or(strings.Join(items, ", "), "no calls")
}

func (p *page) communicators(r *report.Report) {
	const limit = 10
	comms := r.MPI.Communicators
	for _, c := range firstOf(comms, limit) {
		origin := "made out of our sight"
		if c.Origin != "" {
			origin = "made by " + c.Origin
		}
		if i := slices.IndexFunc(comms, func(parent report.Communicator) bool { return parent.ID == c.Parent }); i >= 0 {
			origin += " of " + human.Clip(comms[i].Name, 32)
		}
		p.Gap()
		p.Paragraph(bold, fmt.Sprintf("Communicator %s: %s, %s", human.Clip(c.Name, 48), human.Count(len(c.Members), "rank"), origin))
		p.Item(normal, "  local rank=world rank: ", members(c.Members))
		if len(c.RemoteMembers) > 0 {
			p.Item(normal, "  and the other group:   ", members(c.RemoteMembers))
		}
		p.Item(normal, "  ", briefCalls(c.Functions))
	}
	p.moreInJSON(len(comms)-limit, "communicator")
}
