package jobs

import (
	"reflect"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

func TestTheVariablesOfNodesAreJoined(t *testing.T) {
	type variables = map[string]string
	for _, c := range []struct {
		nodes []variables
		want  variables
	}{
		{[]variables{nil}, nil},
		{[]variables{{}}, variables{}},
		{[]variables{{"A": "1"}, nil, {"A": "1"}}, variables{"A": "1"}},
		{[]variables{{"A": "4,2", "B": ""}, {"A": "2"}}, variables{"A": `differs by node: "2", "4,2"`, "B": `differs by node: not set, ""`}},
	} {
		var job profile.Job
		for _, own := range c.nodes {
			node := &profile.Node{Variables: own}
			job.Ranks = append(job.Ranks, &profile.Process{Node: node}, &profile.Process{Node: node})
		}
		if got := variablesOf(&job); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%q: got %#v", c.nodes, got)
		}
	}
}
