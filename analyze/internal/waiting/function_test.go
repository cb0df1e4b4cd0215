package waiting

import (
	"math"
	"strings"
	"testing"
)

func TestTheInnermostFunctionThatCoversMost(t *testing.T) {
	for name, c := range map[string]struct {
		extra  map[string]float64
		path   string
		share  float64
		itself bool
	}{
		"one function":              {map[string]float64{"main step a": 9, "main step b": 1}, "main step a", 0.9, true},
		"three thirds":              {map[string]float64{"main step a": 3, "main step b": 3, "main step c": 3, "main other": 1}, "main step", 0.9, false},
		"two halves":                {map[string]float64{"main step a": 52, "main step b": 48}, "main step", 1, false},
		"just over half":            {map[string]float64{"main a": 55, "main b": 15, "main c": 15, "main d": 15}, "main a", 0.55, true},
		"reached by two ways":       {map[string]float64{"main x a": 3, "main y a": 3, "main b": 4}, "main x a", 0.6, true},
		"threads of their own":      {map[string]float64{"a": 1, "b": 1, "c": 1}, "", 0, false},
		"it lacks other work":       {map[string]float64{"main a": 5, "main b": -4}, "main a", 1, true},
		"it has another role":       {map[string]float64{"main mine": 16, "main extra": 9, "main theirs": -16}, "main", 1, false},
		"a master":                  {map[string]float64{"main serial": 3, "main other": 1, "main theirs": -3}, "main serial", 0.75, true},
		"a master with less in all": {map[string]float64{"main serial": 3, "main theirs": -16}, "main serial", 1, true},
		"a helper under another":    {map[string]float64{"main a": 6, "main a helper": 2, "main b helper": 2}, "main a", 0.8, true},
		"in the runtime":            {map[string]float64{"main a": 1, "[the+runtime]": 9}, "", 0, false},
		"no extra time":             {map[string]float64{"main a": -1}, "", 0, false},
	} {
		extra := ownPaths{}
		for path, seconds := range c.extra {
			extra[strings.NewReplacer(" ", "\x00", "+", " ").Replace(path)] = seconds
		}
		if got := coverOf(extra); strings.Join(got.path, " ") != c.path || math.Abs(got.share-c.share) > 1e-9 || got.itself != c.itself {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestACallerIsBlamedOnlyForMost(t *testing.T) {
	for want, extra := range map[string]ownPaths{
		"x": {"main\x00x\x00a": 4, "main\x00x\x00a\x00a": 3, "main\x00y\x00a": 3, "main\x00y": 9},
		"y": {"main\x00x\x00a": -1, "main\x00y\x00a": 3},
		"":  {"main\x00x\x00a": 3.1, "main\x00y\x00a": 3},
	} {
		if got := extra.mainCaller("a"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
