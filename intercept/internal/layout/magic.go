package layout

import (
	"embed"
	"hash/fnv"
	"sync"

	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
)

//go:embed *.go
var files embed.FS

// Source returns the text of the other files here, from which the C header is generated.
func Source() (texts [][]byte) {
	entries, _ := files.ReadDir(".") // they are in memory
	for _, e := range entries {
		if e.Name() != "magic.go" {
			text, _ := files.ReadFile(e.Name())
			texts = append(texts, text)
		}
	}
	return texts
}

// Magic identifies the layout and the numbering of functions, so that a
// library never meets a collector that would misread it.
var Magic = sync.OnceValue(func() uint64 {
	h := fnv.New64a()
	for _, text := range Source() {
		h.Write(text)
	}
	for _, call := range calls.All() {
		h.Write([]byte(call.Name))
	}
	return h.Sum64()
})
