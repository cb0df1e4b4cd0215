package layout

// Limits of what is read of a Python interpreter.
const (
	MaxPythonFrames = 256
	MaxPythonText   = 1024     // bytes of a name or a path
	MaxPythonLines  = 32 << 10 // bytes of a table of lines
)

// PythonFrame is a frame of the interpreter.
type PythonFrame struct {
	Code        uint32 // the number of a PythonCode, or 0 if there was no room for it
	Instruction uint32 // in bytes
	// Height is that of some variable of the native frame that runs it, or 0 if the interpreter does not tell.
	Height uint64
}

// PythonCode is the record of a code object. Its name, its file and its table of lines follow, as CPython stores them.
type PythonCode struct {
	FirstLine uint32
	NameSize  uint32
	FileSize  uint32
	LinesSize uint32
	NameWidth uint32 // bytes of a character
	FileWidth uint32
}

// PythonLayout holds the offsets of fields in the structures of one CPython. A field that it lacks has 0.
type PythonLayout struct {
	Minor        uint8 // of the version; 0 while no interpreter is known
	FreeThreaded uint8
	// Header is by how much an object's header is larger than usual. It is part of the offsets below.
	Header uint8

	ThreadID     uint8
	ThreadFrame  uint8
	ThreadCFrame uint8
	CFrameFrame  uint8
	CFrameBack   uint8

	FrameBack        uint8
	FrameCode        uint8
	FrameInstruction uint8 // an index up to 3.10, and then a pointer
	FrameIsEntry     uint8
	FrameOwner       uint8
	FrameCopy        uint8 // which copy of the bytecode it runs

	CodeFile      uint8
	CodeName      uint8
	CodeLongName  uint8 // with its class
	CodeFirstLine uint8
	CodeLines     uint8
	CodeBytecode  uint8
	CodeCopies    uint8

	// A string's characters follow at one of these, and KindBit is the first of its bits "kind", "compact" and "ascii".
	TextASCII   uint8
	TextOther   uint8
	TextKindBit uint8
}
