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

TEXT ·addChain(SB), NOSPLIT, $0-24
	MOVD rounds+0(FP), R0
	MOVD step+8(FP), R1
	MOVD ZR, R2
round:
	FOUR_ADDS; FOUR_ADDS; FOUR_ADDS; FOUR_ADDS
	SUBS $1, R0
	BNE round
	MOVD R2, ret+16(FP)
	RET

TEXT ·scalarFMA(SB), NOSPLIT, $0-32
	MOVD rounds+0(FP), R0
	FMOVD x+8(FP), F30
	FMOVD y+16(FP), F31
	MOVD lanes+24(FP), R1
	MOVD R1, R2
	EACH_F(LOAD_F)
round:
	EACH_F(FMA_F)
	SUBS $1, R0
	BNE round
	EACH_F(STORE_F)
	RET

TEXT ·vectorNEON(SB), NOSPLIT, $0-32
	MOVD rounds+0(FP), R0
	FMOVD x+8(FP), F30
	FMOVD y+16(FP), F31
	VDUP V30.D[0], V30.D2
	VDUP V31.D[0], V31.D2
	MOVD lanes+24(FP), R1
	MOVD R1, R2
	EACH_V(LOAD_V)
round:
	EACH_V(FMA_V)
	SUBS $1, R0
	BNE round
	EACH_V(STORE_V)
	RET

TEXT ·readNEON(SB), NOSPLIT, $0-32
	MOVD words_base+0(FP), R0
	MOVD words_len+8(FP), R1
	ADD R1<<3, R0, R1
	VEOR V0.B16, V0.B16, V0.B16
	VEOR V1.B16, V1.B16, V1.B16
	VEOR V2.B16, V2.B16, V2.B16
	VEOR V3.B16, V3.B16, V3.B16
	VEOR V4.B16, V4.B16, V4.B16
	VEOR V5.B16, V5.B16, V5.B16
	VEOR V6.B16, V6.B16, V6.B16
	VEOR V7.B16, V7.B16, V7.B16
block:
	VLD1.P 64(R0), [V16.D2, V17.D2, V18.D2, V19.D2]
	VLD1.P 64(R0), [V20.D2, V21.D2, V22.D2, V23.D2]
	VADD V16.D2, V0.D2, V0.D2
	VADD V17.D2, V1.D2, V1.D2
	VADD V18.D2, V2.D2, V2.D2
	VADD V19.D2, V3.D2, V3.D2
	VADD V20.D2, V4.D2, V4.D2
	VADD V21.D2, V5.D2, V5.D2
	VADD V22.D2, V6.D2, V6.D2
	VADD V23.D2, V7.D2, V7.D2
	CMP R1, R0
	BLO block
	VADD V1.D2, V0.D2, V0.D2
	VADD V2.D2, V0.D2, V0.D2
	VADD V3.D2, V0.D2, V0.D2
	VADD V4.D2, V0.D2, V0.D2
	VADD V5.D2, V0.D2, V0.D2
	VADD V6.D2, V0.D2, V0.D2
	VADD V7.D2, V0.D2, V0.D2
	VMOV V0.D[0], R2
	VMOV V0.D[1], R3
	ADD R3, R2
	MOVD R2, ret+24(FP)
	RET

TEXT ·flushLines(SB), NOSPLIT, $0-24
	MOVD words_base+0(FP), R0
	MOVD words_len+8(FP), R1
	ADD R1<<3, R0, R1
line:
	DC CIVAC, R0
	ADD $64, R0
	CMP R1, R0
	BLO line
	DSB $15 // the whole system
	RET
