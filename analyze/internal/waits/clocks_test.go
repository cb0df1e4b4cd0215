package waits

import (
	"math"
	"testing"
)

// Two hosts exchange a message in each step, and the second one's clock is 3 s ahead.
func TestClocksOfHostsThatWait(t *testing.T) {
	const ahead, step, latency = 3, 0.015, 1e-5
	for name, c := range map[string]struct {
		// For how long each host's receive goes on after its message has come, and whether it has waited.
		after  [2]float64
		waited [2]bool
		blur   float64
	}{
		"one for the other": {[2]float64{0, 0.01}, [2]bool{true, false}, 0.001},
		"both for a third":  {[2]float64{0.01, 0.01}, [2]bool{true, true}, 0.011},
	} {
		bs := bounds{{}, {}}
		for i := range 50 {
			for to := range 2 {
				from := 1 - to
				sent := float64(i)*step + ahead*float64(from)
				received := float64(i)*step + ahead*float64(to) + latency + c.after[to]
				hint := bound{guess: received - sent}
				if c.waited[to] {
					hint.slack = worstLatency
				}
				bs.precedes(from, sent, to, received, hint)
			}
		}
		got, blur := clocksOf(bs, 50*step)[1].convert(ahead + 25*step)
		if off := math.Abs(got - 25*step); off > blur || blur > c.blur {
			t.Errorf("%s: the clock is off by %v s, and claims %v s", name, off, blur)
		}
	}
}
