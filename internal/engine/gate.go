package engine

import (
	"runtime"
	"sync"
	"sync/atomic"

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
		return t.Errorf("a write through the database was %w, and would wait for one that uses this table; write through the transaction", errs.ErrInTransaction)
	}
	defer t.gate.Unlock()
	if t.gate.refusal != nil {
		return t.gate.refusal
	}
	t.gated.Store(false)
	s.Lock()
	return nil
}

// lockGateFromOutside takes the gate for a caller that does not hold the table's turn. It fails if that
// would make a transaction's callback wait for its own transaction, or for another one's callback.
//
// Waiting is safe even if such a transaction takes the gate first: that one then finds the caller's
// gates taken, and fails instead of waiting for them.
func (t *Table) lockGateFromOutside() bool {
	if t.gate.TryLock() {
		return true
	}
	own := t.db.enclosing()
	if own == nil {
		t.gate.Lock()
		return true
	}
	for !t.gate.TryLock() {
		switch holder := t.gate.holder.Load(); {
		case holder == nil:
			runtime.Gosched() // whoever else holds it leaves without waiting for any callback
		case own.bare || !holder.bare:
			return false
		default:
			t.gate.Lock()
			return true
		}
	}
	return true
}
