package engine

import (
	"context"
	"sync"
	"sync/atomic"
)

// A transaction whose context ends must let go of its tables even if its own goroutine is stuck, perhaps
// waiting for the very writer that it keeps out. So another goroutine rolls it back.
//
// A mutex, the guard, keeps that apart from the transaction's own calls. Every call that touches the
// transaction's state holds the guard, but not while it runs a callback or the body of a loop. The exception is
// Handle.seesInScope, which reads tx.used and its write sets without it. So the rollback must leave those unchanged.
//
// The transaction's goroutine does not know at once, and a read has no error to tell it with. So its reads
// go on as if nothing had happened: the rollback takes snapshots of the tables first, and the transaction's
// writes become an overlay on those, as a fork's are. Its further writes and its commit fail.

// cancellation is what a transaction needs for that.
type cancellation struct {
	guard   sync.Mutex
	user    atomic.Int64 // the goroutine that holds the guard, which may take it again
	depth   int32        // how often it has
	guarded bool         // false if nothing can roll the transaction back from outside

	watched atomic.Bool
	stop    atomic.Pointer[func() bool] // ends the watch of the context
}

// lock takes the guard.
func (tx *Tx) lock() {
	if tx.guarded {
		tx.takeGuard()
	}
}

func (tx *Tx) takeGuard() {
	goroutine := currentGoroutine()
	if tx.user.Load() != goroutine {
		tx.guard.Lock()
		tx.user.Store(goroutine)
		if a := &tx.activity; tx.byHand && a.goroutine != 0 && a.goroutine != goroutine { // it has been passed on
			a.end()
			a.begin()
			tx.notHandedOver.Store(false)
		}
	}
	tx.depth++
}

func (tx *Tx) unlock() {
	if !tx.guarded {
		return
	}
	if tx.depth--; tx.depth == 0 {
		tx.user.Store(0)
		tx.guard.Unlock()
	}
}

// watchContext has the transaction rolled back when its context ends. Any goroutine may call it.
func (tx *Tx) watchContext() {
	if !tx.guarded || tx.ctx.Done() == nil || tx.watched.Swap(true) {
		return
	}
	stop := context.AfterFunc(tx.ctx, tx.cancel)
	tx.stop.Store(&stop)
	if tx.ended.Load() { // stopWatching may have come too early
		stop()
	}
}

// stopWatching follows the store to tx.ended.
func (tx *Tx) stopWatching() {
	if stop := tx.stop.Load(); stop != nil {
		(*stop)()
	}
}

// cancel rolls the transaction back, and leaves it open for reading.
func (tx *Tx) cancel() {
	tx.lock()
	defer tx.unlock()
	if tx.ended.Load() {
		return
	}
	s := borrowScratch()
	defer s.giveBack()
	if tx.byHand { // a function, in contrast, is inside its transaction until it returns
		tx.activity.end()
	}
	tx.base = tx.db.holdLatest(tx.declares)
	tx.release(s)
	for _, w := range tx.used {
		w.layOver(tx.base)
	}
}
