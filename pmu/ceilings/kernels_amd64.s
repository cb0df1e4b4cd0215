#include "textflag.h"

// The floating-point kernels accumulate in registers 0 to 13, which covers two pipes of up to
// seven cycles' latency. x and y are in 14 and 15.
#define LOW_X(OP) OP(0, X0); OP(1, X1); OP(2, X2); OP(3, X3); OP(4, X4); OP(5, X5); OP(6, X6)
#define HIGH_X(OP) OP(7, X7); OP(8, X8); OP(9, X9); OP(10, X10); OP(11, X11); OP(12, X12); OP(13, X13)
#define EACH_X(OP) LOW_X(OP); HIGH_X(OP)
#define EACH_Y(OP) \
	OP(0, Y0); OP(1, Y1); OP(2, Y2); OP(3, Y3); OP(4, Y4); OP(5, Y5); OP(6, Y6); \
	OP(7, Y7); OP(8, Y8); OP(9, Y9); OP(10, Y10); OP(11, Y11); OP(12, Y12); OP(13, Y13)
#define EACH_Z(OP) \
	OP(0, Z0); OP(1, Z1); OP(2, Z2); OP(3, Z3); OP(4, Z4); OP(5, Z5); OP(6, Z6); \
	OP(7, Z7); OP(8, Z8); OP(9, Z9); OP(10, Z10); OP(11, Z11); OP(12, Z12); OP(13, Z13)

#define LOAD_SD(i, r) MOVSD (i*64)(DI), r
#define STORE_SD(i, r) MOVSD r, (i*64)(DI)
#define LOAD_PD(i, r) MOVUPD (i*64)(DI), r
#define STORE_PD(i, r) MOVUPD r, (i*64)(DI)
#define LOAD_V(i, r) VMOVUPD (i*64)(DI), r
#define STORE_V(i, r) VMOVUPD r, (i*64)(DI)
#define MUL_SD(i, r) MULSD X14, r
#define ADD_SD(i, r) ADDSD X15, r
#define MUL_PD(i, r) MULPD X14, r
#define ADD_PD(i, r) ADDPD X15, r
#define FMA_SD(i, r) VFMADD231SD X14, X15, r
#define FMA_Y(i, r) VFMADD231PD Y14, Y15, r
#define FMA_Z(i, r) VFMADD231PD Z14, Z15, r
#define MUL_ADD_SD LOW_X(MUL_SD); HIGH_X(ADD_SD)
#define MUL_ADD_PD LOW_X(MUL_PD); HIGH_X(ADD_PD)
#define FOUR_ADDS ADDQ BX, AX; ADDQ BX, AX; ADDQ BX, AX; ADDQ BX, AX

// REPEAT runs BODY CX times.
#define REPEAT(BODY) PCALIGN $64; round: BODY; DECQ CX; JNZ round
// ARGUMENTS reads a flopKernel's rounds, x and y. ROUNDS runs BODY, with the lanes in EACH register meanwhile.
#define ARGUMENTS(MOVE, rx, ry) MOVQ rounds+0(FP), CX; MOVE x+8(FP), rx; MOVE y+16(FP), ry
#define ROUNDS(EACH, LOAD, BODY, STORE) MOVQ lanes+24(FP), DI; EACH(LOAD); REPEAT(BODY); EACH(STORE)

// WORDS points SI at the start of the argument words, and CX at its end. ADVANCE loops until the two meet.
#define WORDS MOVQ words_base+0(FP), SI; MOVQ words_len+8(FP), CX; LEAQ (SI)(CX*8), CX
#define ADVANCE(bytes, label) ADDQ $(bytes), SI; CMPQ SI, CX; JB label

// SUM_WORDS adds up the words in the first four registers, which have the given size, and then those in a.
#define SUM_WORDS(size, a, b, c, d) \
	WORDS; \
	VPXOR X0, X0, X0; VPXOR X1, X1, X1; VPXOR X2, X2, X2; VPXOR X3, X3, X3; \
	PCALIGN $64; \
block: \
	VPADDQ (0*size)(SI), a, a; VPADDQ (1*size)(SI), b, b; VPADDQ (2*size)(SI), c, c; VPADDQ (3*size)(SI), d, d; \
	ADVANCE(4*size, block); \
	VPADDQ b, a, a; VPADDQ c, a, a; VPADDQ d, a, a

// Each of these adds a register's upper half to its lower.
#define FOLD_Z0 VEXTRACTI64X4 $1, Z0, Y1; VPADDQ Y1, Y0, Y0
#define FOLD_Y0 VEXTRACTI128 $1, Y0, X1; VPADDQ X1, X0, X0; VZEROUPPER
#define FOLD_X0 PSHUFD $0xee, X0, X1; PADDQ X1, X0

#define FLUSH_WORDS(FLUSH) WORDS; MFENCE; line: FLUSH (SI); ADVANCE(64, line); MFENCE

TEXT ·extendedFeatures(SB), NOSPLIT, $0-4
	MOVL $7, AX
	XORL CX, CX
	CPUID
	MOVL BX, ret+0(FP)
	RET

TEXT ·addChain(SB), NOSPLIT, $0-24
	MOVQ rounds+0(FP), CX
	MOVQ step+8(FP), BX
	XORL AX, AX
	REPEAT(FOUR_ADDS; FOUR_ADDS; FOUR_ADDS; FOUR_ADDS)
	MOVQ AX, ret+16(FP)
	RET

TEXT ·scalarSSE2(SB), NOSPLIT, $0-32
	ARGUMENTS(MOVSD, X14, X15)
	ROUNDS(EACH_X, LOAD_SD, MUL_ADD_SD, STORE_SD)
	RET

TEXT ·vectorSSE2(SB), NOSPLIT, $0-32
	ARGUMENTS(MOVSD, X14, X15)
	UNPCKLPD X14, X14
	UNPCKLPD X15, X15
	ROUNDS(EACH_X, LOAD_PD, MUL_ADD_PD, STORE_PD)
	RET

TEXT ·scalarFMA(SB), NOSPLIT, $0-32
	ARGUMENTS(MOVSD, X14, X15)
	ROUNDS(EACH_X, LOAD_SD, EACH_X(FMA_SD), STORE_SD)
	RET

TEXT ·vectorAVX2(SB), NOSPLIT, $0-32
	ARGUMENTS(VBROADCASTSD, Y14, Y15)
	ROUNDS(EACH_Y, LOAD_V, EACH_Y(FMA_Y), STORE_V)
	VZEROUPPER
	RET

TEXT ·vectorAVX512(SB), NOSPLIT, $0-32
	ARGUMENTS(VBROADCASTSD, Z14, Z15)
	ROUNDS(EACH_Z, LOAD_V, EACH_Z(FMA_Z), STORE_V)
	VZEROUPPER
	RET

TEXT ·readSSE2(SB), NOSPLIT, $0-32
	WORDS
	PXOR X0, X0
	PXOR X1, X1
	PXOR X2, X2
	PXOR X3, X3
	PCALIGN $64
block:
	PADDQ 0(SI), X0
	PADDQ 16(SI), X1
	PADDQ 32(SI), X2
	PADDQ 48(SI), X3
	ADVANCE(64, block)
	PADDQ X1, X0
	PADDQ X2, X0
	PADDQ X3, X0
	FOLD_X0
	MOVQ X0, ret+24(FP)
	RET

TEXT ·readAVX2(SB), NOSPLIT, $0-32
	SUM_WORDS(32, Y0, Y1, Y2, Y3)
	FOLD_Y0
	FOLD_X0
	MOVQ X0, ret+24(FP)
	RET

TEXT ·readAVX512(SB), NOSPLIT, $0-32
	SUM_WORDS(64, Z0, Z1, Z2, Z3)
	FOLD_Z0
	FOLD_Y0
	FOLD_X0
	MOVQ X0, ret+24(FP)
	RET

TEXT ·flushOrdered(SB), NOSPLIT, $0-24
	FLUSH_WORDS(CLFLUSH)
	RET

TEXT ·flushUnordered(SB), NOSPLIT, $0-24
	FLUSH_WORDS(CLFLUSHOPT)
	RET
