package profile

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// Large tables are stored as signed varints: the number of columns, the number
// of rows, then row after row. That reads several times faster than CBOR maps,
// and a later release can append columns.

var errTable = errors.New("a table is malformed")

func encodeTable[T any](rows []T, columns int, fill func(T, []int64)) []byte {
	data := binary.AppendVarint(nil, int64(columns))
	data = binary.AppendVarint(data, int64(len(rows)))
	cells := make([]int64, columns)
	for _, row := range rows {
		fill(row, cells)
		for _, cell := range cells {
			data = binary.AppendVarint(data, cell)
		}
	}
	return data
}

// optionalColumn returns a column that earlier releases did not write, or 0.
func optionalColumn(row []int64, column int) int64 {
	if column < len(row) {
		return row[column]
	}
	return 0
}

// decodeRows reads a table that has at least the given number of columns, into the room of earlier rows.
func decodeRows[T any](into []T, data []byte, least int, fill func(*T, []int64)) ([]T, error) {
	var head [2]int64
	at := readCells(head[:], data, 0)
	columns, count := head[0], head[1]
	if at < 0 || columns < int64(least) || count < 0 || count > int64(len(data)-at)/columns {
		return nil, errTable
	}
	if count == 0 {
		return into[:0], nil
	}
	rows, cells := slices.Grow(into[:0], int(count))[:count], make([]int64, columns)
	for i := range rows {
		at = readCells(cells, data, at)
		if at < 0 {
			return nil, errTable
		}
		fill(&rows[i], cells)
	}
	return rows, nil
}

// readCells reads varints from an offset on, and returns the offset after them, or -1.
// A large result has a billion, and most are of one byte.
func readCells(cells []int64, data []byte, at int) int {
	for i := range cells {
		if uint(at) >= uint(len(data)) {
			return -1
		}
		x := uint64(data[at])
		switch {
		case x < 0x80:
			at++
		case len(data)-at >= 8 && ^binary.LittleEndian.Uint64(data[at:])&0x8080808080808080 != 0:
			x = binary.LittleEndian.Uint64(data[at:])
			ends := ^x & 0x8080808080808080
			at += (bits.TrailingZeros64(ends) + 1) / 8
			x &= (ends ^ (ends - 1)) & 0x7f7f7f7f7f7f7f7f
			x = x&0x007f007f007f007f | x&0x7f007f007f007f00>>1
			x = x&0x00003fff00003fff | x&0x3fff00003fff0000>>2
			x = x&0x000000000fffffff | x&0x0fffffff00000000>>4
		default:
			var n int
			x, n = binary.Uvarint(data[at:])
			if n <= 0 {
				return -1
			}
			at += n
		}
		cells[i] = int64(x>>1) ^ -int64(x&1)
	}
	return at
}

// bit stores a flag in a cell.
func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
