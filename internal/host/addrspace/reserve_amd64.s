//go:build linux && !cgo

#include "reserve_nocgo.h"

#define SYS_mmap 9
#define SYS_getrlimit 97

// mmap is __wrap_mmap of reserve_cgo.c. It is called as in C, with the address, size, protection,
// flags, descriptor and offset in DI, SI, DX, CX, R8 and R9. It returns an address or an errno in AX.
TEXT mmap<>(SB), NOSPLIT, $32
	MOVL	CX, R10 // where the kernel takes the flags
	TESTL	DX, DX
	JNE	ask_kernel
	TESTL	$MAP_FIXED, R10
	JNE	ask_kernel
	TESTQ	DI, DI
	JNE	has_address
	CMPQ	SI, $LARGE_RESERVATION
	JCS	ask_kernel

	MOVQ	SI, 16(SP)
	MOVQ	$-1, 0(SP) // no limit, should the call fail
	MOVL	$RLIMIT_AS, DI
	LEAQ	0(SP), SI
	MOVL	$SYS_getrlimit, AX
	SYSCALL
	MOVQ	$0, DI
	MOVQ	16(SP), SI
	CMPQ	0(SP), $-1
	JEQ	ask_kernel

	MOVQ	SI, AX
	LOCK
	XADDQ	AX, nextUnused<>(SB)
	RET

has_address:
	MOVQ	$UNUSED_END, AX
	CMPQ	DI, AX
	JCC	ask_kernel
	MOVQ	$0, DI

ask_kernel:
	MOVL	$SYS_mmap, AX
	SYSCALL
	CMPQ	AX, $-4095
	JCS	done
	NEGQ	AX

done:
	RET
