//go:build linux && !cgo

#include "reserve_nocgo.h"

#define SYS_mmap 222
#define SYS_getrlimit 163

// mmap is __wrap_mmap of reserve_cgo.c. It is called as in C, with the address, size, protection,
// flags, descriptor and offset in R0 to R5. It returns an address or an errno in R0.
// It names no variable directly, since the assembler would use R27 for that, which C's callers keep.
TEXT mmap<>(SB), NOSPLIT, $32
	CBNZW	R2, ask_kernel
	TSTW	$MAP_FIXED, R3
	BNE	ask_kernel
	CBNZ	R0, has_address
	MOVD	$LARGE_RESERVATION, R9
	CMP	R9, R1
	BLO	ask_kernel

	MOVD	R1, R10
	MOVD	$-1, R9 // no limit, should the call fail
	MOVD	R9, 16(RSP)
	MOVD	$RLIMIT_AS, R0
	ADD	$16, RSP, R1
	MOVD	$SYS_getrlimit, R8
	SVC
	MOVD	$0, R0
	MOVD	R10, R1
	MOVD	16(RSP), R9
	CMN	$1, R9
	BEQ	ask_kernel

	MOVD	$nextUnused<>(SB), R9

take_next:
	LDAXR	(R9), R0
	ADD	R1, R0, R10
	STLXR	R10, (R9), R11
	CBNZW	R11, take_next
	RET

has_address:
	MOVD	$UNUSED_END, R9
	CMP	R9, R0
	BHS	ask_kernel
	MOVD	$0, R0

ask_kernel:
	MOVD	$SYS_mmap, R8
	SVC
	CMN	$4095, R0
	BCC	done
	NEG	R0, R0

done:
	RET
