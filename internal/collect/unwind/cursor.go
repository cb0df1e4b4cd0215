package unwind

import "encoding/binary"

// cursor reads DWARF's encodings. After a read past the end it is bad, and gives zeros.
type cursor struct {
	data    []byte
	address uint64 // of data[0]
	bad     bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.data)) {
		c.data, c.bad = nil, true
		return nil
	}
	part := c.data[:n]
	c.data, c.address = c.data[n:], c.address+n
	return part
}

// part splits off the next n bytes.
func (c *cursor) part(n uint64) cursor {
	address := c.address
	data := c.take(n)
	return cursor{data, address, c.bad}
}

func (c *cursor) fixed(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) signed(size uint64) uint64 { return extendSign(c.fixed(size), 8*size) }

func (c *cursor) byte() byte { return byte(c.fixed(1)) }

func (c *cursor) uleb() uint64 {
	value, size := binary.Uvarint(c.data)
	if size <= 0 { // it is cut short, or too large
		size = len(c.data) + 1
	}
	c.take(uint64(size))
	return value
}

// sleb returns a signed number in two's complement, as all arithmetic here wraps.
func (c *cursor) sleb() uint64 {
	start := c.address
	value := c.uleb()
	return extendSign(value, min(7*(c.address-start), 64))
}

func extendSign(value, bits uint64) uint64 { return uint64(int64(value<<(64-bits)) >> (64 - bits)) }

// pointer reads a value in one of the DW_EH_PE encodings.
func (c *cursor) pointer(encoding byte) uint64 {
	var base uint64
	if encoding&0x70 == 0x10 { // relative to its own place
		base = c.address
	}
	switch format := encoding & 0x0f; format {
	case 0x0:
		return base + c.fixed(8)
	case 0x1:
		return base + c.uleb()
	case 0x2, 0x3, 0x4:
		return base + c.fixed(1<<(format-1))
	case 0x9:
		return base + c.sleb()
	case 0xa, 0xb, 0xc:
		return base + c.signed(1<<(format-9))
	}
	c.bad = true
	return 0
}
