//go:build linux

package intercept

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"sync"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
	"github.com/gprof-mpi/gprof-mpi/intercept/internal/pylines"
)

// PythonFrame is a frame of the interpreter. Its Function is empty if there was no room for its code.
type PythonFrame struct {
	Function, File  string
	FirstLine, Line int
	// Digest mostly differs between functions that agree in all those but the line.
	Digest uint16
	// Height is that of the native frame which runs it, or 0 if the interpreter does not tell.
	// It lies between that frame's stack pointer and its caller's.
	Height uint64
}

// pythonCode is a code object.
type pythonCode struct {
	name, file string
	firstLine  int
	lines      pylines.Table
	digest     uint16
}

// pythonCodes holds those that have been read, by their numbers.
type pythonCodes struct {
	mutex    sync.Mutex
	byNumber map[uint32]*pythonCode
}

func (r *Recording) pythonLayout() *layout.PythonLayout {
	return readOne[layout.PythonLayout](r, unsafe.Offsetof(segment.Python), new(error))
}

func (r *Recording) pythonFrames(raw []layout.PythonFrame) (frames []PythonFrame) {
	r.codes.mutex.Lock()
	defer r.codes.mutex.Unlock()
	for _, f := range raw {
		number := f.Code % layout.MaxRecords
		if r.codes.byNumber[number] == nil {
			r.codes.byNumber[number] = r.readCode(number)
		}
		frames = r.codes.byNumber[number].appendFrame(frames, f.Instruction, f.Height)
	}
	return frames
}

// appendFrame leaves out the frame that CPython puts under a call of __init__, whose code has that for its file.
func (c *pythonCode) appendFrame(frames []PythonFrame, instruction uint32, height uint64) []PythonFrame {
	if c.file == "__init__" {
		return frames
	}
	return append(frames, PythonFrame{c.name, c.file, c.firstLine, c.lines.At(int(instruction)), c.digest, height})
}

func (r *Recording) readCode(number uint32) *pythonCode {
	data := r.record(unsafe.Offsetof(segment.Codes), number)
	heads := cutValues[layout.PythonCode](&data, 1)
	if heads == nil {
		return &pythonCode{}
	}
	h := heads[0]
	name := pythonText(cutValues[byte](&data, int(h.NameSize)), h.NameWidth)
	file := pythonText(cutValues[byte](&data, int(h.FileSize)), h.FileWidth)
	return newPythonCode(name, file, h.FirstLine, data, r.pythonLayout())
}

func newPythonCode(name, file string, firstLine uint32, lines []byte, l *layout.PythonLayout) *pythonCode {
	return &pythonCode{cmp.Or(name, "<unnamed>"), file, int(firstLine), pylines.Parse(lines, int(firstLine), int(l.Minor)), uint16(crc32.ChecksumIEEE(lines))}
}

// pythonText decodes a string whose characters are code points of 1, 2 or 4 bytes each.
func pythonText(data []byte, width uint32) string {
	var text strings.Builder
	for n := int(width); n >= 1 && n <= 4 && len(data) >= n; data = data[n:] {
		var point [4]byte
		copy(point[:], data[:n])
		text.WriteRune(rune(binary.LittleEndian.Uint32(point[:])))
	}
	return text.String()
}
