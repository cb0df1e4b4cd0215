//go:build linux

package intercept

import (
	"encoding/hex"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/calls"
	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// functions is indexed by the numbers in a rank's records.
var functions = func() (list []profile.Function) {
	for _, call := range calls.All() {
		list = append(list, profile.Function{Name: "MPI_" + call.Name, Kind: string(call.Kind)})
	}
	return list
}()

// Tables fills the tables that the processes of one node share, each value once.
// It is not safe for concurrent use.
type Tables struct {
	Node *profile.Node

	functions map[profile.Function]int
	modules   map[profile.Module]int
	locations map[profile.Location]int
}

func intern[T comparable](index *map[T]int, table *[]T, value T) int {
	i, ok := (*index)[value]
	if !ok {
		if *index == nil {
			*index = map[T]int{}
		}
		i = len(*table)
		(*index)[value], *table = i, append(*table, value)
	}
	return i
}

func (t *Tables) function(number uint16) int {
	return intern(&t.functions, &t.Node.Functions, functions[number])
}

// location takes the load address out of an address in a process.
func (t *Tables) location(modules []layout.Module, address uint64) int {
	l := profile.Location{Module: profile.None, Address: address}
	for i := range modules {
		if m := &modules[i]; address >= m.Start && address < m.End {
			id := m.BuildID[:min(m.BuildIDSize, uint64(len(m.BuildID)))]
			l.Module = intern(&t.modules, &t.Node.Modules, profile.Module{Path: text(m.Path[:]), BuildID: hex.EncodeToString(id)})
			l.Address -= m.Bias
			break
		}
	}
	return intern(&t.locations, &t.Node.Locations, l)
}
