package profile

import (
	"encoding/binary"
	"errors"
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

// added returns a column that earlier releases did not write, or 0.
func added(row []int64, column int) int64 {
	if column < len(row) {
		return row[column]
	}
	return 0
}

// decodeTable reads a table that has at least the given number of columns.
func decodeTable[T any](data []byte, least int, build func([]int64) T) ([]T, error) {
	ok := true
	next := func() int64 {
		value, n := binary.Varint(data)
		if n <= 0 {
			ok = false
			return 0
		}
		data = data[n:]
		return value
	}
	columns, count := next(), next()
	if !ok || columns < int64(least) || count < 0 || count > int64(len(data))/columns {
		return nil, errTable
	}
	if count == 0 {
		return nil, nil
	}
	rows, cells := make([]T, count), make([]int64, columns)
	for i := range rows {
		for j := range cells {
			cells[j] = next()
		}
		rows[i] = build(cells)
	}
	if !ok {
		return nil, errTable
	}
	return rows, nil
}
