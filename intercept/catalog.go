//go:build linux

package intercept

import (
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
)

// record returns the content of a record in the catalog at an offset, or nil if there is none with that number.
func (r *Recording) record(catalog uintptr, number uint32) []byte {
	const wordSize, largest = 8, 1 << 16
	var c *layout.Catalog // only a source of offsets
	var err error
	start := uintptr(*readOne[uint32](r, catalog+unsafe.Offsetof(c.Starts)+4*uintptr(number%layout.MaxRecords), &err))
	if start < layout.RecordHead || start >= layout.CatalogWords {
		return nil
	}
	content := catalog + unsafe.Offsetof(c.Words) + wordSize*start
	size := *readOne[uint32](r, content-wordSize, &err)
	data := read[byte](r, content, size, largest, &err)
	if err != nil {
		return nil
	}
	return data
}

// cutValues takes count values off the front of some bytes. It returns nil if there are fewer.
func cutValues[T any](data *[]byte, count int) []T {
	size := count * int(unsafe.Sizeof(*new(T)))
	if size == 0 || size > len(*data) {
		return nil
	}
	values := make([]T, count)
	*data = (*data)[copy(rawBytes(values), *data):]
	return values
}
