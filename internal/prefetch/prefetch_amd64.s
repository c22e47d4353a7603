#include "textflag.h"

// func line(p unsafe.Pointer)
TEXT ·line(SB), NOSPLIT, $0-8
	MOVQ       p+0(FP), AX
	PREFETCHT0 (AX)
	RET

// func object(p unsafe.Pointer)
TEXT ·object(SB), NOSPLIT, $0-8
	MOVQ       p+0(FP), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	RET

// func objects(pointers unsafe.Pointer, n int)
TEXT ·objects(SB), NOSPLIT, $0-16
	MOVQ pointers+0(FP), SI
	MOVQ n+8(FP), CX
	JMP  test

next:
	MOVQ       (SI), AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	ADDQ       $8, SI

test:
	DECQ CX
	JGE  next
	RET

// func lines(p unsafe.Pointer, bytes int)
TEXT ·lines(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ bytes+8(FP), CX

next:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	SUBQ       $64, CX
	JGT        next
	RET

// func addresses(first *uintptr, n int)
TEXT ·addresses(SB), NOSPLIT, $0-16
	MOVQ first+0(FP), SI
	MOVQ n+8(FP), CX
	JMP  test

next:
	MOVQ       (SI)(CX*8), AX
	PREFETCHT0 (AX)

test:
	DECQ CX
	JGE  next
	RET
