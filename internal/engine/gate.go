package engine

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

// A gate keeps single-row writes out of a table while a transaction uses it. It stays closed after the
// transaction has left, until such a write comes along, so a run of transactions closes it only once.
type gate struct {
	sync.Mutex
	holder  atomic.Pointer[Tx] // nil unless a transaction holds the lock
	refusal error              // why the table takes no more writes
}

// closeGate takes the gate and waits for the single-row writes under way.
func (t *Table) closeGate() {
	t.gate.Lock()
	t.drainStripes()
}

// drainStripes needs the gate's lock.
func (t *Table) drainStripes() {
	mustBeLocked(&t.gate.Mutex)
	if t.gated.Load() {
		return
	}
	t.gated.Store(true)
	for i := range t.primary.stripes {
		stripe := &t.primary.stripes[i]
		stripe.Lock()
		stripe.Unlock() //nolint:staticcheck // getting the lock shows that its last writer has left
	}
}

// refuse makes every later write fail with err.
func (t *Table) refuse(err error) {
	t.closeGate()
	t.gate.refusal = t.Errorf("%w", err)
	t.gate.Unlock()
}

// passGate is for a writer that has just taken its stripe. It returns with the stripe held only if
// there is no error.
func (t *Table) passGate(s *stripe) error {
	if !t.gated.Load() {
		return nil
	}
	return t.openGate(s)
}

func (t *Table) openGate(s *stripe) error {
	s.Unlock()
	if !t.lockGateFromOutside() {
		return t.Errorf("a write through the database was %w, and has waited in vain for another that uses this table; declare it, and write through the transaction", errs.ErrInTransaction)
	}
	defer t.gate.Unlock()
	if t.gate.refusal != nil {
		return t.gate.refusal
	}
	t.gated.Store(false)
	s.Lock()
	return nil
}

// lockGateFromOutside takes the gate for a caller that does not hold the table's lock. A caller that is inside
// a transaction itself may be what the gate's holder is waiting for, so it gives up after a while.
//
// It does wait for good if the holder runs no code of the user's. That is safe even if another transaction takes
// the gate first: should that one want one of the caller's tables, it is the one to give up.
func (t *Table) lockGateFromOutside() bool {
	if t.gate.TryLock() {
		return true
	}
	t.lock.beginWait()
	defer t.lock.endWait()
	for waited := time.Duration(0); !t.gate.TryLock(); {
		switch own, holder := t.db.enclosing(nil), t.gate.holder.Load(); {
		case own == nil, holder != nil && holder.noUserCode && !own.noUserCode:
			t.gate.Lock()
			return true
		case holder == nil:
			runtime.Gosched() // whoever else holds it leaves without waiting for any callback
		case holder == own && !own.byHand, waited >= handoverWait:
			return false
		default:
			time.Sleep(handoverPoll)
			waited += handoverPoll
		}
	}
	return true
}
