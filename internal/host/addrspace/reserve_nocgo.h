// What the assembly files share. It is for Go's assembler, not for C.
#include "textflag.h"

#define RLIMIT_AS 9
#define MAP_FIXED 0x10
#define LARGE_RESERVATION (64<<20)
#define UNUSED_START (4<<30)
#define UNUSED_END (64<<30)

// The runtime maps memory through this pointer if it is set. Otherwise only cgo sets it.
DATA _cgo_mmap(SB)/8, $mmap<>(SB)
GLOBL _cgo_mmap(SB), NOPTR, $8

DATA nextUnused<>(SB)/8, $UNUSED_START
GLOBL nextUnused<>(SB), NOPTR, $8
