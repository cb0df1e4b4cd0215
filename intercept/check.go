//go:build linux

package intercept

import (
	"errors"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

var _ = [1]struct{}{}[layout.CheckSend^profile.Sends|layout.CheckReceive^profile.Receives|layout.CheckCollective^profile.Meets|
	layout.CheckBlockOut^profile.SendsBlock|layout.CheckBlockIn^profile.ReceivesBlock]

const checkSection = unsafe.Offsetof(segment.Check)

func (r *Recording) copyCheck() (_ fill, err error) {
	state := readOne[layout.Checking](r, checkSection+unsafe.Offsetof(segment.Check.Summary), &err)
	return func(p *profile.Process, s *snapshot, tables *Tables) error { return r.readCheck(p, state, s, tables) }, err
}

func (r *Recording) readCheck(p *profile.Process, state *layout.Checking, s *snapshot, tables *Tables) (err error) {
	if state.On == 0 {
		return nil
	}
	c := &profile.Check{Operations: state.Operations, Stopped: state.Stopped != 0 || p.Lost.Arguments > 0}
	callers := 0
	for _, t := range p.Threads {
		if t.MPICalls > 0 || t.Open != nil {
			callers++
		}
	}
	c.Unordered = s.Concurrent != 0 && callers > 1
	for _, t := range read[layout.Datatype](r, checkSection+unsafe.Offsetof(segment.Check.Types), state.Types, layout.MaxTypes, &err) {
		d := profile.Datatype{Name: text(t.Name[:]), Size: t.Size, Elements: t.Elements}
		for _, run := range t.Runs[:min(t.Length, layout.MaxRuns)] {
			if t.Predefined == 0 {
				d.Runs = append(d.Runs, [2]uint64{run.Type - 1, run.Count})
			}
		}
		c.Types = append(c.Types, d)
	}
	for _, a := range read[layout.Check](r, checkSection+unsafe.Offsetof(segment.Check.Records), state.Checks, layout.MaxChecks, &err) {
		if int(a.Function) >= len(functions()) {
			return errors.New("a check names an unknown function")
		}
		row := profile.Argument{
			Part: profile.Part(a.Kind), Function: tables.Function(int(a.Function)), Site: s.site(tables, a.Site, a.Function), Comm: int(a.Comm),
			Peer: profile.Rank(a.Peer), Tag: int(a.Tag), Op: int(a.Op), Repeat: a.Repeat,
			Data:  [2]profile.Data{{Count: a.Count, Type: int(a.Type) - 1}, {Count: a.Count2, Type: int(a.Type2) - 1}},
			Loose: a.Flags&layout.CheckLoose != 0, Last: a.Flags&layout.CheckLast != 0,
		}
		if row.Repeat > 0 || row.Last {
			c.Arguments = append(c.Arguments, row)
		}
	}
	p.Check = c
	if p.Phase == profile.Finalized {
		_, c.Leaked, _ = r.requests(s, tables, &err)
	}
	return err
}
