package profile

import (
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
)

// Roll says how far a node's ranks have come, so that this can be learnt without reading their records.
type Roll struct {
	// Size is that of the largest world.
	Size int `cbor:"1,keyasint,omitempty"`
	// Ended lists the ranks that have called MPI_Init and ended, and Finalized counts those that did so in order.
	Ended     []Rank `cbor:"2,keyasint,omitempty"`
	Finalized int    `cbor:"3,keyasint,omitempty"`
}

// ReadRoll returns a node of which only Job, Allocation and Roll are set, from the start of the node file
// with the given name in dir.
func ReadRoll(dir, name string) (*Node, error) {
	path := filepath.Join(dir, name)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errTruncated
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	heads := make([]byte, fileHeadSize+sectionHeadSize)
	if _, err := io.ReadFull(f, heads); err != nil {
		return nil, errTruncated
	}
	payload, err := io.ReadAll(io.LimitReader(f, int64(binary.LittleEndian.Uint32(heads[fileHeadSize+4:]))))
	if err != nil {
		return nil, err
	}
	var node *Node
	err = decodeFile(append(heads, payload...), func(tag string, payload []byte) error {
		var part struct {
			Job        string      `cbor:"1,keyasint"`
			Allocation *Allocation `cbor:"11,keyasint"`
			Roll       Roll        `cbor:"12,keyasint"`
		}
		err := new(inflater).section(payload, &part)
		if err == nil && tag == tagNode {
			node = &Node{Job: part.Job, Allocation: part.Allocation, Roll: part.Roll}
		}
		return err
	})
	if node == nil {
		return nil, err
	}
	return node, nil
}
