#include "textflag.h"

// func line(p unsafe.Pointer)
TEXT ·line(SB), NOSPLIT, $0-8
	MOVD p+0(FP), R0
	PRFM (R0), PLDL1KEEP
	RET

// func object(p unsafe.Pointer)
TEXT ·object(SB), NOSPLIT, $0-8
	MOVD p+0(FP), R0
	PRFM (R0), PLDL1KEEP
	PRFM 64(R0), PLDL1KEEP
	RET

// func objects(pointers unsafe.Pointer, n int)
TEXT ·objects(SB), NOSPLIT, $0-16
	MOVD pointers+0(FP), R1
	MOVD n+8(FP), R2
	CBZ  R2, done

next:
	MOVD.P 8(R1), R0
	PRFM   (R0), PLDL1KEEP
	PRFM   64(R0), PLDL1KEEP
	SUB    $1, R2
	CBNZ   R2, next

done:
	RET

// func lines(p unsafe.Pointer, bytes int)
TEXT ·lines(SB), NOSPLIT, $0-16
	MOVD p+0(FP), R0
	MOVD bytes+8(FP), R1

next:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGT  next
	RET

// func addresses(first *uintptr, n int)
TEXT ·addresses(SB), NOSPLIT, $0-16
	MOVD first+0(FP), R1
	MOVD n+8(FP), R2
	CBZ  R2, done

next:
	MOVD.P 8(R1), R0
	PRFM   (R0), PLDL1KEEP
	SUB    $1, R2
	CBNZ   R2, next

done:
	RET
