package engine

import (
	"reflect"
	"runtime"
)

// A call that is about to wait for a transaction must first know whether it comes from that
// transaction's own callback. Go gives goroutines no cheap identity, so the callback runs under
// stack frames that spell its database's number in binary, and the call reads its own stack.

//go:noinline
func enterCallback(number uint64, tx *Tx, fn func(Scope) error) error {
	switch {
	case number == 0:
		return fn(Scope{db: tx.db, tx: tx})
	case number&1 == 0:
		return viaZero(number, tx, fn)
	}
	return viaOne(number, tx, fn)
}

//go:noinline
func viaZero(number uint64, tx *Tx, fn func(Scope) error) error {
	return enterCallback(number>>1, tx, fn)
}

//go:noinline
func viaOne(number uint64, tx *Tx, fn func(Scope) error) error {
	return enterCallback(number>>1, tx, fn)
}

func entryOf[F any](fn F) uintptr { return reflect.ValueOf(fn).Pointer() }

// insideCallback reports whether the calling goroutine is running a transaction of db.
func (db *DB) insideCallback() bool {
	var buf [64]uintptr
	stack := buf[:]
	for {
		if n := runtime.Callers(2, stack); n < len(stack) {
			stack = stack[:n]
			break
		}
		stack = make([]uintptr, 4*len(stack))
	}
	zero, one, start := entryOf(viaZero), entryOf(viaOne), entryOf((*Tx).run)
	// From the innermost frame outwards, the most significant bit comes first.
	var number uint64
	for _, pc := range stack {
		fn := runtime.FuncForPC(pc - 1)
		if fn == nil {
			continue
		}
		switch fn.Entry() {
		case zero:
			number <<= 1
		case one:
			number = number<<1 | 1
		case start:
			if number == db.number.Load() {
				return true
			}
			number = 0
		}
	}
	return false
}
