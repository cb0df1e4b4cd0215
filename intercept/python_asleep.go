//go:build linux

package intercept

import (
	"encoding/binary"
	"io"
	"strings"
	"unsafe"

	"github.com/gprof-mpi/gprof-mpi/intercept/internal/layout"
)

// A thread that sleeps takes no sample, and a signal would wake it. So its frames are read from outside, by the layout that lib/python has found.

// interpreter reads the objects of another process. What cannot be read is 0 or empty.
type interpreter struct {
	*layout.PythonLayout
	memory io.ReaderAt
}

func (in interpreter) bytes(address, size uint64) []byte {
	data := make([]byte, size)
	if _, err := in.memory.ReadAt(data, int64(address)); err != nil {
		clear(data)
	}
	return data
}

func (in interpreter) word(structure uint64, offset uint8) uint64 {
	return binary.LittleEndian.Uint64(in.bytes(structure+uint64(offset), 8))
}

// Offsets in an object, after any larger header.
const objectLength, bytesContent, textState = 16, 32, 32

func (in interpreter) text(object uint64) string {
	const widthBits, asciiBit = 7, 16
	state, start := uint32(in.word(object, in.Header+textState))>>in.TextKindBit, in.TextOther
	if state&asciiBit != 0 {
		start = in.TextASCII
	}
	size := min(in.word(object, in.Header+objectLength)*uint64(state&widthBits), layout.MaxPythonText)
	return pythonText(in.bytes(object+uint64(start), size), state&widthBits)
}

func (in interpreter) code(object uint64) *pythonCode {
	table := in.word(object, in.CodeLines)
	lines := in.bytes(table+uint64(in.Header+bytesContent), min(in.word(table, in.Header+objectLength), layout.MaxPythonLines))
	name, file := in.text(in.word(object, in.CodeName)), in.text(in.word(object, in.CodeFile))
	if in.CodeLongName != 0 {
		if long := in.text(in.word(object, in.CodeLongName)); strings.HasSuffix(long, name) {
			name = long
		}
	}
	return newPythonCode(name, file, uint32(in.word(object, in.CodeFirstLine)), lines, in.PythonLayout)
}

func (in interpreter) instruction(frame, code uint64) uint32 {
	at := in.word(frame, in.FrameInstruction)
	switch copyIndex := uint64(uint32(in.word(frame, in.FrameCopy))); {
	case in.Minor == 9:
		return uint32(at)
	case in.Minor == 10:
		return 2 * uint32(at)
	case in.FrameCopy != 0 && copyIndex != 0:
		return uint32(at - in.word(in.word(code, in.CodeCopies)+8*copyIndex, 8))
	}
	return uint32(at - code - uint64(in.CodeBytecode))
}

// SleepingPython returns the Python frames of a thread that does not move, without their heights.
// It returns nil if the thread has never been seen in Python.
func (r *Recording) SleepingPython(thread int, memory io.ReaderAt) (frames []PythonFrame) {
	const ownedByC, tagBits = 3, 3
	in := interpreter{r.pythonLayout(), memory}
	t := readOne[layout.Thread](r, unsafe.Offsetof(segment.Threads)+uintptr(thread)*unsafe.Sizeof(layout.Thread{}), new(error))
	state := t.PythonState
	if state == 0 || in.Minor == 0 || in.word(state, in.ThreadID) != t.PythonOwner {
		return nil
	}
	frame := in.word(state, in.ThreadFrame)
	if in.ThreadFrame == 0 {
		frame = in.word(in.word(state, in.ThreadCFrame), in.CFrameFrame)
	}
	for steps := 0; frame != 0 && steps < layout.MaxPythonFrames; steps++ {
		if in.FrameOwner == 0 || uint8(in.word(frame, in.FrameOwner)) < ownedByC {
			object := in.word(frame, in.FrameCode) &^ tagBits
			code := in.code(object)
			if code.file == "" { // the thread's state is gone
				return nil
			}
			frames = code.appendFrame(frames, in.instruction(frame, object), 0)
		}
		frame = in.word(frame, in.FrameBack)
	}
	return frames
}
