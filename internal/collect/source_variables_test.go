package collect

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

func TestVariablesAreThoseOfTheLowestRankInAnyOrder(t *testing.T) {
	type process struct {
		rank  int
		phase profile.Phase
		env   environ.List
	}
	processes := []process{
		{0, profile.Finalized, nil}, // it was gone before its environment could be read
		{1, profile.Loaded, environ.List{"UCX_TLS=wrapper"}},
		{1, profile.Finalized, environ.List{"UCX_TLS=lowest"}},
		{2, profile.Finalized, environ.List{"UCX_TLS=higher"}},
	}
	rapid.Check(t, func(t *rapid.T) {
		j := &job{tables: intercept.Tables{Node: &profile.Node{}}}
		variablesSource(j)
		for _, p := range rapid.Permutation(processes).Draw(t, "order") {
			r := &rank{}
			r.placement.Rank = p.rank
			j.admit(arrival{rank: r, env: p.env})
			j.hooks.amend[0](r, &profile.Process{Phase: p.phase})
		}
		if got := j.tables.Node.Variables; got["UCX_TLS"] != "lowest" {
			t.Errorf("got %q", got)
		}
	})
}
