package limits

import (
	"fmt"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/report"
)

// Conclusion puts a prediction into a few sentences.
func Conclusion(p *report.Prediction) string {
	const noticeable = 0.005
	subject, gain := describeChanges(&p.Changes), 1-p.PredictedSeconds/p.WallSeconds
	switch {
	case gain >= noticeable:
		return fmt.Sprintf("%s would make the run about %s shorter.%s", subject, wholePercent(gain), nextLimit(p))
	case gain <= -noticeable:
		return fmt.Sprintf("%s would make the run about %.0f%% longer.%s", subject, -100*gain, nextLimit(p))
	}
	return subject + " would leave the run about as long as it is."
}

func describeChanges(c *report.Changes) string {
	var parts []string
	for _, function := range c.Balance {
		parts = append(parts, "balancing "+function)
	}
	for _, s := range c.SpeedUp {
		parts = append(parts, fmt.Sprintf("making %s %g times as fast", s.Function, s.Factor))
	}
	if c.IdealNetwork {
		parts = append(parts, "an ideal network")
	}
	if len(parts) == 0 {
		return "Changing nothing"
	}
	text := parts[len(parts)-1]
	if len(parts) > 1 {
		text = strings.Join(parts[:len(parts)-1], ", ") + " and " + text
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
