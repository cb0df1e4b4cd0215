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
#define FOUR_ADDS ADDQ BX, AX; ADDQ BX, AX; ADDQ BX, AX; ADDQ BX, AX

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
	PCALIGN $64
round:
	FOUR_ADDS; FOUR_ADDS; FOUR_ADDS; FOUR_ADDS
	DECQ CX
	JNZ round
	MOVQ AX, ret+16(FP)
	RET

TEXT ·scalarSSE2(SB), NOSPLIT, $0-32
	MOVQ rounds+0(FP), CX
	MOVSD x+8(FP), X14
	MOVSD y+16(FP), X15
	MOVQ lanes+24(FP), DI
	EACH_X(LOAD_SD)
	PCALIGN $64
round:
	LOW_X(MUL_SD)
	HIGH_X(ADD_SD)
	DECQ CX
	JNZ round
	EACH_X(STORE_SD)
	RET

TEXT ·vectorSSE2(SB), NOSPLIT, $0-32
	MOVQ rounds+0(FP), CX
	MOVSD x+8(FP), X14
	MOVSD y+16(FP), X15
	UNPCKLPD X14, X14
	UNPCKLPD X15, X15
	MOVQ lanes+24(FP), DI
	EACH_X(LOAD_PD)
	PCALIGN $64
round:
	LOW_X(MUL_PD)
	HIGH_X(ADD_PD)
	DECQ CX
	JNZ round
	EACH_X(STORE_PD)
	RET

TEXT ·scalarFMA(SB), NOSPLIT, $0-32
	MOVQ rounds+0(FP), CX
	MOVSD x+8(FP), X14
	MOVSD y+16(FP), X15
	MOVQ lanes+24(FP), DI
	EACH_X(LOAD_SD)
	PCALIGN $64
round:
	EACH_X(FMA_SD)
	DECQ CX
	JNZ round
	EACH_X(STORE_SD)
	RET

TEXT ·vectorAVX2(SB), NOSPLIT, $0-32
	MOVQ rounds+0(FP), CX
	VBROADCASTSD x+8(FP), Y14
	VBROADCASTSD y+16(FP), Y15
	MOVQ lanes+24(FP), DI
	EACH_Y(LOAD_V)
	PCALIGN $64
round:
	EACH_Y(FMA_Y)
	DECQ CX
	JNZ round
	EACH_Y(STORE_V)
	VZEROUPPER
	RET

TEXT ·vectorAVX512(SB), NOSPLIT, $0-32
	MOVQ rounds+0(FP), CX
	VBROADCASTSD x+8(FP), Z14
	VBROADCASTSD y+16(FP), Z15
	MOVQ lanes+24(FP), DI
	EACH_Z(LOAD_V)
	PCALIGN $64
round:
	EACH_Z(FMA_Z)
	DECQ CX
	JNZ round
	EACH_Z(STORE_V)
	VZEROUPPER
	RET

TEXT ·readSSE2(SB), NOSPLIT, $0-32
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	LEAQ (SI)(CX*8), CX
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
	ADDQ $64, SI
	CMPQ SI, CX
	JB block
	PADDQ X1, X0
	PADDQ X2, X0
	PADDQ X3, X0
	PSHUFD $0xee, X0, X1
	PADDQ X1, X0
	MOVQ X0, ret+24(FP)
	RET

TEXT ·readAVX2(SB), NOSPLIT, $0-32
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	LEAQ (SI)(CX*8), CX
	VPXOR X0, X0, X0
	VPXOR X1, X1, X1
	VPXOR X2, X2, X2
	VPXOR X3, X3, X3
	PCALIGN $64
block:
	VPADDQ 0(SI), Y0, Y0
	VPADDQ 32(SI), Y1, Y1
	VPADDQ 64(SI), Y2, Y2
	VPADDQ 96(SI), Y3, Y3
	ADDQ $128, SI
	CMPQ SI, CX
	JB block
	VPADDQ Y1, Y0, Y0
	VPADDQ Y2, Y0, Y0
	VPADDQ Y3, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDQ X1, X0, X0
	VZEROUPPER
	PSHUFD $0xee, X0, X1
	PADDQ X1, X0
	MOVQ X0, ret+24(FP)
	RET

TEXT ·readAVX512(SB), NOSPLIT, $0-32
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	LEAQ (SI)(CX*8), CX
	VPXOR X0, X0, X0
	VPXOR X1, X1, X1
	VPXOR X2, X2, X2
	VPXOR X3, X3, X3
	PCALIGN $64
block:
	VPADDQ 0(SI), Z0, Z0
	VPADDQ 64(SI), Z1, Z1
	VPADDQ 128(SI), Z2, Z2
	VPADDQ 192(SI), Z3, Z3
	ADDQ $256, SI
	CMPQ SI, CX
	JB block
	VPADDQ Z1, Z0, Z0
	VPADDQ Z2, Z0, Z0
	VPADDQ Z3, Z0, Z0
	VEXTRACTI64X4 $1, Z0, Y1
	VPADDQ Y1, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDQ X1, X0, X0
	VZEROUPPER
	PSHUFD $0xee, X0, X1
	PADDQ X1, X0
	MOVQ X0, ret+24(FP)
	RET

TEXT ·flushOrdered(SB), NOSPLIT, $0-24
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	LEAQ (SI)(CX*8), CX
	MFENCE
line:
	CLFLUSH (SI)
	ADDQ $64, SI
	CMPQ SI, CX
	JB line
	MFENCE
	RET

TEXT ·flushUnordered(SB), NOSPLIT, $0-24
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	LEAQ (SI)(CX*8), CX
	MFENCE
line:
	CLFLUSHOPT (SI)
	ADDQ $64, SI
	CMPQ SI, CX
	JB line
	MFENCE
	RET
