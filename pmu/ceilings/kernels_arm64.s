#include "textflag.h"

// The floating-point kernels accumulate in registers 0 to 23, which covers four pipes of up to
// six cycles' latency. x and y are in 30 and 31.
#define EACH_F(OP) \
	OP(F0); OP(F1); OP(F2); OP(F3); OP(F4); OP(F5); \
	OP(F6); OP(F7); OP(F8); OP(F9); OP(F10); OP(F11); \
	OP(F12); OP(F13); OP(F14); OP(F15); OP(F16); OP(F17); \
	OP(F18); OP(F19); OP(F20); OP(F21); OP(F22); OP(F23)
#define EACH_V(OP) \
	OP(V0.D2); OP(V1.D2); OP(V2.D2); OP(V3.D2); OP(V4.D2); OP(V5.D2); \
	OP(V6.D2); OP(V7.D2); OP(V8.D2); OP(V9.D2); OP(V10.D2); OP(V11.D2); \
	OP(V12.D2); OP(V13.D2); OP(V14.D2); OP(V15.D2); OP(V16.D2); OP(V17.D2); \
	OP(V18.D2); OP(V19.D2); OP(V20.D2); OP(V21.D2); OP(V22.D2); OP(V23.D2)

#define LOAD_F(r) FMOVD.P 8(R1), r
#define STORE_F(r) FMOVD.P r, 8(R2)
#define FMA_F(r) FMADDD F30, r, F31, r
#define LOAD_V(r) VLD1.P 16(R1), [r]
#define STORE_V(r) VST1.P [r], 16(R2)
#define FMA_V(r) VFMLA V30.D2, V31.D2, r
#define FOUR_ADDS ADD R1, R2; ADD R1, R2; ADD R1, R2; ADD R1, R2

// REPEAT runs BODY R0 times.
#define REPEAT(BODY) round: BODY; SUBS $1, R0; BNE round
// ARGUMENTS reads a flopKernel's rounds, x and y. ROUNDS runs FMA, with the lanes in EACH register meanwhile.
#define ARGUMENTS MOVD rounds+0(FP), R0; FMOVD x+8(FP), F30; FMOVD y+16(FP), F31
#define ROUNDS(EACH, LOAD, FMA, STORE) MOVD lanes+24(FP), R1; MOVD R1, R2; EACH(LOAD); REPEAT(EACH(FMA)); EACH(STORE)

// WORDS points R0 at the start of the argument words, and R1 at its end.
#define WORDS MOVD words_base+0(FP), R0; MOVD words_len+8(FP), R1; ADD R1<<3, R0, R1

// Words are added up in registers 0 to 7, and pass through 16 to 23 on their way.
#define LATER_SUMS(OP) OP(V1, V17); OP(V2, V18); OP(V3, V19); OP(V4, V20); OP(V5, V21); OP(V6, V22); OP(V7, V23)
#define EACH_SUM(OP) OP(V0, V16); LATER_SUMS(OP)
#define CLEAR(sum, loaded) VEOR sum.B16, sum.B16, sum.B16
#define ACCUMULATE(sum, loaded) VADD loaded.D2, sum.D2, sum.D2
#define ADD_TO_FIRST(sum, loaded) VADD sum.D2, V0.D2, V0.D2

TEXT ·addChain(SB), NOSPLIT, $0-24
	MOVD rounds+0(FP), R0
	MOVD step+8(FP), R1
	MOVD ZR, R2
	REPEAT(FOUR_ADDS; FOUR_ADDS; FOUR_ADDS; FOUR_ADDS)
	MOVD R2, ret+16(FP)
	RET

TEXT ·scalarFMA(SB), NOSPLIT, $0-32
	ARGUMENTS
	ROUNDS(EACH_F, LOAD_F, FMA_F, STORE_F)
	RET

TEXT ·vectorNEON(SB), NOSPLIT, $0-32
	ARGUMENTS
	VDUP V30.D[0], V30.D2
	VDUP V31.D[0], V31.D2
	ROUNDS(EACH_V, LOAD_V, FMA_V, STORE_V)
	RET

TEXT ·readNEON(SB), NOSPLIT, $0-32
	WORDS
	EACH_SUM(CLEAR)
block:
	VLD1.P 64(R0), [V16.D2, V17.D2, V18.D2, V19.D2]
	VLD1.P 64(R0), [V20.D2, V21.D2, V22.D2, V23.D2]
	EACH_SUM(ACCUMULATE)
	CMP R1, R0
	BLO block
	LATER_SUMS(ADD_TO_FIRST)
	VMOV V0.D[0], R2
	VMOV V0.D[1], R3
	ADD R3, R2
	MOVD R2, ret+24(FP)
	RET

TEXT ·flushLines(SB), NOSPLIT, $0-24
	WORDS
line:
	DC CIVAC, R0
	ADD $64, R0
	CMP R1, R0
	BLO line
	DSB $15 // the whole system
	RET
