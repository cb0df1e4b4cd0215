package mpitest

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// Plan is one run of testdata/common/planted.c.
type Plan struct {
	Pattern      string
	Ranks, Steps int
	Every        int // Steps, there is an extra; 0 for all
	Base, Extra  time.Duration
	Culprits     []int
	Turns, Busy  bool
}

func (p Plan) Command() []string {
	mask := 0
	for _, rank := range p.Culprits {
		mask |= 1 << rank
	}
	who := map[bool]string{false: strconv.Itoa(mask), true: "turns"}[p.Turns]
	return strings.Fields(fmt.Sprintln("./app", p.Pattern, p.Steps, p.Base.Microseconds(), p.Extra.Microseconds(), who,
		map[bool]string{false: "sleep", true: "busy"}[p.Busy], max(p.Every, 1)))
}

// Plant runs a plan in a sandbox that has built the program.
func (s *Sandbox) Plant(p Plan) *report.Report {
	s.Helper()
	s.Must("rm", "-rf", "result")
	return s.Profile(p.Ranks, p.Command()...)
}

// ExtraSeconds returns a rank's extra time, as it measured that itself.
func (s *Sandbox) ExtraSeconds(rank int) (seconds float64) {
	s.Helper()
	if _, err := fmt.Sscan(s.Read(fmt.Sprint("planted.", rank)), &seconds); err != nil {
		s.Fatal(err)
	}
	return seconds
}

// WaitingCaused returns the waiting that a lone culprit causes: every other rank loses all of its extra time.
// The decoy keeps to itself, and loses none.
func (s *Sandbox) WaitingCaused(p Plan) float64 {
	if p.Pattern == "decoy" {
		p.Ranks--
	}
	return float64(p.Ranks-1) * s.ExtraSeconds(p.Culprits[0])
}
