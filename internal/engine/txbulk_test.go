package engine

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

func hashedNames(t *schema.Table) { t.Indexes[byName].Backend = schema.Hash }

func TestABatchThatIsRefusedLeavesNoTrace(t *testing.T) {
	const rows = 2 * fewestInBulk
	for _, options := range [][]option{nil, {hashedNames}} {
		for what, c := range map[string]struct {
			odd  item
			want error
		}{
			"a primary key of the table": {newItem(1).named("new"), errs.ErrDuplicate},
			"a name of the table":        {newItem(9999).named(newItem(1).Name), errs.ErrDuplicate},
			"a primary key of the batch": {newItem(20).named("new"), errs.ErrDuplicate},
			"a name of the batch":        {newItem(9999).named(newItem(20).Name), errs.ErrDuplicate},
			"a name that is too long":    {newItem(9999).named(strings.Repeat("n", schema.MaxKey+1)), errs.ErrTooLarge},
		} {
			db, live := newItems(t, options...)
			must(t, live.fill(1, 9))
			batch := itemsFrom(10, rows)
			batch[300] = c.odd
			must(t, update(db, func(tx items) error {
				err := tx.insertAll(batch)
				if wantError(t, what, err, c.want); !strings.HasPrefix(fmt.Sprint(err), "row 300:") {
					t.Errorf("%s: %v does not name row 300", what, err)
				}
				wantEqual(t, what+": the name that was there", tx.getByName(newItem(1).Name).ID, 1)
				return tx.insertAll(itemsFrom(rows+1, 2*rows))
			}))
			wantEqual(t, what+": rows", live.Len(), 9+rows)
			must(t, db.Verify(t.Context()))
		}
	}
}

func TestABatchTakesKeysThatItsTransactionHasFreed(t *testing.T) {
	const rows = 2 * fewestInBulk
	for _, options := range [][]option{nil, {hashedNames}} {
		db, live := newItems(t, options...)
		must(t, live.fill(1, 2))
		batch := itemsFrom(3, rows)
		batch[7], batch[8] = newItem(1).named("again"), batch[8].named(newItem(2).Name).tagged(1, 2)
		change := func(tx items) error { return errors.Join(tx.remove(1), tx.remove(2), tx.insertAll(batch)) }
		wantError(t, "the first try", update(db, func(tx items) error { return errors.Join(change(tx), errRollBack) }), errRollBack)
		must(t, db.Verify(t.Context()))
		must(t, update(db, change))
		wantEqual(t, "the key", live.get(1).Name, "again")
		wantEqual(t, "the name", live.getByName(newItem(2).Name).ID, batch[8].ID)
	}
}

func TestABatchGetsItsAutomaticKeysInOrder(t *testing.T) {
	db, live := newItems(t, automatic, revised)
	batch := itemsFrom(1, fewestInBulk)
	for i := range batch {
		batch[i].ID = 0
	}
	batch[100].ID = 1000
	wantError(t, "a rollback", update(db, func(tx items) error { return errors.Join(tx.insertAll(batch), errRollBack) }), errRollBack)
	must(t, live.insertAll(batch))
	wantEqual(t, "before the given key", live.getByName(batch[99].Name).ID, 100)
	wantEqual(t, "after it", live.getByName(batch[101].Name).ID, 1001)
	wantEqual(t, "the revision", live.get(1001).Rev, live.Revision())
}

func TestARunIsSortedPastItsCommonPrefix(t *testing.T) {
	var run artfork.Batch
	for _, key := range []string{"id-b", "id-ab\xff", "id-", "id-abc", "id-a"} {
		run.Add(key, 0)
	}
	wantEqual(t, "positions", fmt.Sprint(nearlySorted(&run)), "[2 4 3 1 0]")
}
