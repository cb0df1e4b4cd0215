package mpitest

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Plan is one run of testdata/common/planted.c.
type Plan struct {
	Pattern      string
	Ranks, Steps int
	// Every is the number of steps from one extra to the next. 0 means 1.
	Every       int
	Base, Extra time.Duration
	Culprits    []int
	// Turns has the ranks take the extra by turns.
	Turns bool
	// Mode is "sleep", "busy" or, by default, "scaled".
	Mode string
}

// Command returns the program's command line.
func (p Plan) Command() []string {
	mask := 0
	for _, rank := range p.Culprits {
		mask |= 1 << rank
	}
	who := strconv.Itoa(mask)
	if p.Turns {
		who = "turns"
	}
	return strings.Fields(fmt.Sprintln("./app", p.Pattern, p.Steps, p.Base.Microseconds(), p.Extra.Microseconds(), who,
		cmp.Or(p.Mode, "scaled"), max(p.Every, 1)))
}

// WaitingCaused returns the waiting that a lone culprit causes: every other rank loses all of its extra time.
// The decoy keeps to itself, and loses none.
func (s *Sandbox) WaitingCaused(p Plan) float64 {
	if p.Pattern == "decoy" {
		p.Ranks--
	}
	return float64(p.Ranks-1) * s.Measured(p.Culprits[0], "extra")
}
