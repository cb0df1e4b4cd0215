package profile

import (
	"encoding/binary"
	"io"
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
	f, err := openFile(filepath.Join(dir, name))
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
	parts, err := decodeSections[struct {
		Job        string      `cbor:"1,keyasint"`
		Allocation *Allocation `cbor:"11,keyasint"`
		Roll       Roll        `cbor:"12,keyasint"`
	}](append(heads, payload...), tagNode)
	if parts == nil {
		return nil, err
	}
	return &Node{Job: parts[0].Job, Allocation: parts[0].Allocation, Roll: parts[0].Roll}, nil
}
