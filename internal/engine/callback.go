package engine

import (
	"reflect"
	"runtime"
	"slices"
	"sync/atomic"
)

// A call that may have to wait for a transaction must first know whether it comes from a transaction's
// callback. Go gives goroutines no cheap identity, so the callback runs under stack frames that spell a
// number in binary, and the call reads its own stack. The number is the mark of the first turn that the
// transaction holds.

// marks counts the marks given, in all databases. None is zero.
var marks atomic.Uint64

//go:noinline
func enterCallback(mark uint64, tx *Tx, fn func(Scope) error) error { return spell(mark, tx, fn) }

//go:noinline
func spell(mark uint64, tx *Tx, fn func(Scope) error) error {
	switch {
	case mark == 0:
		return fn(Scope{db: tx.db, tx: tx})
	case mark&1 == 0:
		return viaZero(mark, tx, fn)
	}
	return viaOne(mark, tx, fn)
}

//go:noinline
func viaZero(mark uint64, tx *Tx, fn func(Scope) error) error { return spell(mark>>1, tx, fn) }

//go:noinline
func viaOne(mark uint64, tx *Tx, fn func(Scope) error) error { return spell(mark>>1, tx, fn) }

// Where the code of the three frames starts.
var (
	zeroFrame  = reflect.ValueOf(viaZero).Pointer()
	oneFrame   = reflect.ValueOf(viaOne).Pointer()
	enterFrame = reflect.ValueOf(enterCallback).Pointer()
)

// isFrame reports whether a return address is in the function that starts at entry. The first test
// spares most frames the look-up: each of those functions is a single call.
func isFrame(pc, entry uintptr) bool {
	return pc-entry < 1024 && runtime.FuncForPC(pc-1).Entry() == entry
}

// insideCallback reports whether the calling goroutine is running a transaction of db.
func (db *DB) insideCallback() bool { return db.enclosing() != nil }

// enclosing returns that transaction, or nil.
func (db *DB) enclosing() *Tx {
	var buf [64]uintptr
	stack := buf[:]
	n := runtime.Callers(2, stack)
	for n == len(stack) {
		stack = make([]uintptr, 4*len(stack))
		n = runtime.Callers(2, stack)
	}
	// From the innermost frame outwards, the most significant bit comes first.
	var mark uint64
	for _, pc := range stack[:n] {
		switch {
		case isFrame(pc, zeroFrame):
			mark <<= 1
		case isFrame(pc, oneFrame):
			mark = mark<<1 | 1
		case isFrame(pc, enterFrame):
			if i := slices.IndexFunc(db.tables, func(t *Table) bool { return t.turn.mark.Load() == mark }); i >= 0 {
				return db.tables[i].turn.owner.Load()
			}
			mark = 0
		}
	}
	return nil
}
