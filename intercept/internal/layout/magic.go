package layout

import (
	_ "embed" // for Source
	"hash/fnv"
	"sync"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
)

// Source is the text from which the C header is generated.
//
//go:embed layout.go
var Source []byte

// Magic identifies the layout and the numbering of functions, so that a
// library never meets a collector that would misread it.
var Magic = sync.OnceValue(func() uint64 {
	h := fnv.New64a()
	h.Write(Source)
	for _, call := range calls.All() {
		h.Write([]byte(call.Name))
	}
	return h.Sum64()
})
