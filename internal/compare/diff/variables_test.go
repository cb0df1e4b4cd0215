package diff

import (
	"slices"
	"strings"
	"testing"
)

func TestVariablesInTheSetup(t *testing.T) {
	type variables = map[string]string
	for _, c := range []struct {
		a, b    variables
		want    string
		changed bool
	}{
		{nil, nil, "variables||", false},
		{nil, variables{"X": "1"}, "variables||X=1", false},
		{variables{}, variables{}, "variables|none set|none set", false},
		{variables{"X": "1", "Y": "2"}, variables{"X": "1", "Y": "2"}, "variables|X=1 Y=2|X=1 Y=2", false},
		{variables{"X": "1", "Y": "2"}, variables{"X": "3", "Y": "2"}, "X|1|3", true},
		{variables{}, variables{"X": ""}, "X|not set|''", true},
		{variables{"X": "not set"}, variables{}, "X|'not set'|not set", true},
	} {
		a, b := plain.report(), plain.report()
		a.Job.Variables, b.Job.Variables = c.a, c.b
		got := compared(t, a, b, Options{})
		rows := got.Setup[len(settings):]
		if s := rows[0]; len(rows) != 1 || s.Name+"|"+orZero(s.A)+"|"+orZero(s.B) != c.want || s.Changed != c.changed || got.Significant {
			t.Errorf("%+v: %+v; %s", c, rows, got.Conclusion)
		}
	}
}

func TestAVariableIsOfferedAfterTheMeasuredCause(t *testing.T) {
	a, b := plain.report(), with(func(j *job) { j.compute *= 4 }).report()
	a.Job.Variables, b.Job.Variables = map[string]string{}, map[string]string{"MALLOC_TRIM_THRESHOLD_": "0"}
	c := compared(t, a, b, Options{})
	if !slices.Equal(kinds(c), []string{"hotspot", "variables"}) || !strings.Contains(c.Conclusion, "longer in work") ||
		!strings.HasSuffix(c.Conclusion, "MALLOC_TRIM_THRESHOLD_ is not set in A and 0 in B.") {
		t.Errorf("%v: %s", kinds(c), c.Conclusion)
	}
	a.Job.Variables = nil
	if c := compared(t, a, b, Options{}); slices.Contains(kinds(c), "variables") {
		t.Error("a result that lacks the variables differs in them:", c.Conclusion)
	}
}
