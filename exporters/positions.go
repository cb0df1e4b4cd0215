package exporters

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// positions says where the ranks of an unfinished job are.
func (p *page) positions(r *report.Report) {
	const limit, maxFrames = 12, 8
	if r.Positions == nil {
		return
	}
	title := "Where the ranks are"
	if r.Job.Status != report.Running {
		title = "Where the ranks were last"
	}
	p.Gap()
	p.Line(bold, title)
	list := r.Positions
	if len(list) > limit { // the smallest groups, and the largest
		list = slices.Concat(list[:limit-1], list[len(list)-1:])
	}
	for _, at := range list {
		p.Item(normal, fmt.Sprintf("%-14s ", human.Clip(human.List(at.Ranks), 30)), at.Doing()+callDetails(at))
		if at.Call != nil && len(at.Call.Path) > 1 {
			p.Item(faint, strings.Repeat(" ", 17), strings.Join(at.Call.Path[max(len(at.Call.Path)-maxFrames, 0):], " > "))
		}
		if len(at.Stack) > 2 { // the line above has room for two frames
			for _, frame := range firstOf(at.Stack, maxFrames) {
				p.Line(faint, fmt.Sprintf("%17s%s", "", p.Shorten(frame, 18)))
			}
		}
	}
	p.moreInJSON(len(r.Positions)-limit, "place")
}

// callDetails says with whom the ranks communicate, for how long they have, and whom they wait for.
func callDetails(at report.Position) (text string) {
	const maxWaitingFor = 16 // a report lists no more
	c := at.Call
	if c == nil {
		return ""
	}
	if details := c.Details(); details != "" {
		text = " (" + details + ")"
	}
	text += " for " + human.Seconds(c.Seconds)
	if c.WaitingFor != nil && !slices.Equal(c.WaitingFor, at.Ranks) {
		text += ", waiting for " + human.Ranks(c.WaitingFor)
		if len(c.WaitingFor) == maxWaitingFor {
			text += " and maybe more"
		}
	}
	return text
}
