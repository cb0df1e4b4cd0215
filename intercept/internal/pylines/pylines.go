// Package pylines reads the tables in which CPython keeps the line of each instruction.
//
// CPython's source describes their three formats in Objects/lnotab_notes.txt and InternalDocs/code_objects.md.
package pylines

import "sort"

// Table holds consecutive runs of instructions, from the first on.
type Table []run

type run struct {
	end  int // in bytes
	line int // or 0 if they have none
}

// At returns the line of the instruction at an offset in bytes, or 0.
func (t Table) At(offset int) int {
	i := sort.Search(len(t), func(i int) bool { return t[i].end > offset })
	if i == len(t) {
		return 0
	}
	return max(t[i].line, 0)
}

// Parse reads the table of a function that starts at a line, as Python 3.minor writes it. A table that is cut short loses only its last lines.
func Parse(data []byte, line, minor int) Table {
	switch minor {
	case 9:
		return parseIncrements(data, line)
	case 10:
		return parseRanges(data, line)
	}
	return parseLocations(data, line)
}

// parseIncrements reads pairs of bytes, each of which moves the offset and then the line. The last line has no end.
func parseIncrements(data []byte, line int) (t Table) {
	const noEnd = 1 << 30
	end := 0
	for ; len(data) >= 2; data = data[2:] {
		end += int(data[0])
		t = append(t, run{end, line})
		line += int(int8(data[1]))
	}
	return append(t, run{noEnd, line})
}

// parseRanges reads pairs of bytes, each of which has a run's length and the step to its line.
func parseRanges(data []byte, line int) (t Table) {
	const noLine = -128
	end := 0
	for ; len(data) >= 2; data = data[2:] {
		end += int(data[0])
		if step := int(int8(data[1])); step == noLine {
			t = append(t, run{end, 0})
		} else {
			line += step
			t = append(t, run{end, line})
		}
	}
	return t
}

// parseLocations reads entries of several forms. Only the first byte of each has its top bit set.
func parseLocations(data []byte, line int) (t Table) {
	const oneLine, noColumns, long, noLine = 10, 13, 14, 15
	end := 0
	for i, first := range data {
		if first&0x80 == 0 {
			continue
		}
		end += 2 * (int(first&7) + 1)
		switch form := int(first >> 3 & 15); {
		case form == noLine:
			t = append(t, run{end, 0})
			continue
		case form == noColumns || form == long:
			line += signedVarint(data[i+1:])
		case form >= oneLine:
			line += form - oneLine
		}
		t = append(t, run{end, line})
	}
	return t
}

// signedVarint reads groups of 6 bits, the lowest first. The number's lowest bit is its sign.
func signedVarint(data []byte) int {
	const more, longest = 0x40, 6
	value := 0
	for i, b := range data[:min(len(data), longest)] {
		value |= int(b&(more-1)) << (6 * i)
		if b&more == 0 {
			break
		}
	}
	if value&1 != 0 {
		return -(value >> 1)
	}
	return value >> 1
}
