package engine

import (
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/wal/errs"
)

// A gate closes all of a table's stripes at once. It stays closed after its holder has left, until
// a single-row write comes along, so a run of transactions drains the stripes only once.
type gate struct {
	sync.Mutex
	inTx    atomic.Bool // the running transaction holds the gate
	refusal error       // why the table takes no more writes
}

// closeGate takes the gate and waits for the single-row writes under way.
func (t *Table) closeGate() {
	t.gate.Lock()
	if t.gated.Load() {
		return
	}
	t.gated.Store(true)
	for i := range stripeCount {
		stripe := &t.indexes[0].stripes[i]
		stripe.Lock()
		stripe.Unlock() //nolint:staticcheck // getting the lock shows that its last holder has left
	}
}

// refuse makes every later write fail with err.
func (t *Table) refuse(err error) {
	t.closeGate()
	t.gate.refusal = t.Errorf("%w", err)
	t.gate.Unlock()
}

// passGate is the way in for a writer that took its stripe and found the table gated. It returns
// with the stripe held only if there is no error.
func (t *Table) passGate(s *stripe) error {
	s.Unlock()
	if t.gate.inTx.Load() && t.db.insideCallback() {
		return t.Errorf("a write through the database was %w that uses this table; write through the transaction", errs.ErrInTransaction)
	}
	t.gate.Lock()
	defer t.gate.Unlock()
	if t.gate.refusal != nil {
		return t.gate.refusal
	}
	t.gated.Store(false)
	s.Lock()
	return nil
}
