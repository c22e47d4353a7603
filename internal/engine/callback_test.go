package engine

import (
	"errors"
	"sync"
	"testing"

	"github.com/worktable/worktable/wal/errs"
)

// Such a callback has no transaction to write through, so it could do nothing about ErrInTransaction.
func TestAWriteFromAQuerysCallbackNeverFailsForAnotherTransaction(t *testing.T) {
	db := newTestDB(t, planOf("Order"), planOf("Audit"))
	orders, audits := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1)
	must(t, errors.Join(orders.fill(1, 1), audits.fill(1, 1)))
	modifyWriting := func(table, other items) error {
		_, err := table.By(byID).Modify(func(row string) (string, error) { return row, other.upsert(newItem(1)) })
		return err
	}
	var all sync.WaitGroup
	for what, call := range map[string]func() error{
		"orders that write audits": func() error { return modifyWriting(orders, audits) },
		"audits that write orders": func() error { return modifyWriting(audits, orders) },
		"a batch of audits": func() error {
			return audits.Transact(func(h Handle) error { return items{&h}.upsert(newItem(1)) })
		},
	} {
		all.Go(func() {
			for range 5000 {
				if err := call(); err != nil {
					t.Errorf("%s: %v", what, err)
					return
				}
			}
		})
	}
	all.Wait()
}

func TestABareTransactionDoesNotWaitForItself(t *testing.T) {
	_, live := newItems(t)
	err := live.Transact(func(Handle) error { return live.upsert(newItem(1)) })
	wantError(t, "a write that goes round it", err, errs.ErrInTransaction)
}
