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

// sizes writes the first few functions that move data, by message size.
func (p *page) sizes(functions []report.Function) {
	const most = 6
	functions = slices.DeleteFunc(slices.Clone(functions), func(f report.Function) bool { return f.Sizes == nil })
	var rows [][]string
	for _, f := range functions[:min(len(functions), most)] {
		for _, s := range f.Sizes {
			time, each := "n/a", "n/a" // the size of a non-blocking receive is known only after its call
			if s.Calls > 0 {
				time, each = human.Seconds(s.Seconds), human.Seconds(s.Seconds/float64(s.Calls))
			}
			rows = append(rows, []string{
				f.Name, human.PowerOfTwo(s.MinBytes), human.Number(max(s.Calls, s.MessagesSent, s.MessagesReceived)), time, each,
				measured(s.BytesPerSecond, func(b float64) string { return human.Bytes(uint64(min(b, 1e18))) + "/s" }, "n/a"),
			})
			f.Name = ""
		}
	}
	p.show([]string{"<By message size", "from", "count", "time", "a call", "bandwidth"}, len(rows), len(rows), func(i int) []string { return rows[i] })
	if rows != nil {
		p.line(faint, "These times include waiting, which lowers the bandwidth.")
	}
}

// traffic writes a matrix for a few ranks, and else the heaviest pairs.
func (p *page) traffic(r *analyze.Report) {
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
		p.show(heading, n, n, func(i int) []string { return rows[i] })
		return
	}
	const most = 10
	var heaviest []report.Traffic
	for _, t := range list {
		at := len(heaviest)
		for at > 0 && heaviest[at-1].Bytes < t.Bytes {
			at--
		}
		if at < most {
			heaviest = slices.Insert(heaviest[:min(len(heaviest), most-1)], at, t)
		}
	}
	p.show([]string{"Sent by", "to", "messages", "bytes"}, len(list), most, func(i int) []string {
		t := heaviest[i]
		return []string{strconv.Itoa(t.From), strconv.Itoa(t.To), human.Number(t.Messages), human.Bytes(t.Bytes)}
	})
}

// members writes a group's ranks as local=world, with runs joined.
func members(group []*int) string {
	const most = 12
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
		if items = append(items, run(first)+"="+measured(group[first], run, "?")); len(items) > most {
			items[most] = fmt.Sprintf("and %s more", human.Number(len(group)-first))
			break
		}
	}
	return strings.Join(items, ", ")
}

// briefCalls writes the first functions of a list in a sentence.
func briefCalls(list []report.Function) string {
	const most = 4
	var items []string
	for _, f := range list[:min(len(list), most)] {
		items = append(items, fmt.Sprintf("%s (%s, %s)", f.Name, human.Count(f.Calls, "call"), human.Seconds(f.Seconds)))
	}
	if len(list) > most {
		items = append(items, fmt.Sprintf("and %d more", len(list)-most))
	}
	return cmp.Or(strings.Join(items, ", "), "no calls")
}

func (p *page) communicators(comms []report.Communicator) {
	const most = 10
	for _, c := range comms[:min(len(comms), most)] {
		origin := "made out of our sight"
		if c.Origin != "" {
			origin = "made by " + c.Origin
		}
		if i := slices.IndexFunc(comms, func(parent report.Communicator) bool { return parent.ID == c.Parent }); i >= 0 {
			origin += " of " + clip(comms[i].Name, 32)
		}
		p.gap()
		p.paragraph(bold, fmt.Sprintf("Communicator %s: %s, %s", clip(c.Name, 48), human.Count(len(c.Members), "rank"), origin))
		if p.item(normal, "  local rank=world rank: ", members(c.Members)); len(c.RemoteMembers) > 0 {
			p.item(normal, "  and the other group:   ", members(c.RemoteMembers))
		}
		p.item(normal, "  ", briefCalls(c.Functions))
	}
	if len(comms) > most {
		p.line(faint, fmt.Sprintf("and %s, which the JSON report lists", human.Count(len(comms)-most, "more communicator")))
	}
}
