package engine

import (
	"errors"
	"iter"
	"testing"

	"github.com/worktable/worktable/wal/errs"
)

func TestAPointReadOutlastsTheCommitThatItHasFound(t *testing.T) {
	for name, point := range map[string]pausePoint{"before it marks it": beforeHoldingCommit, "afterwards": afterEntryRead} {
		t.Run(name, func(t *testing.T) {
			db, live := newItems(t)
			must(t, live.upsert(newItem(1).named("a"), newItem(2).named("b")))
			visible, goOn, committed := make(chan struct{}), make(chan struct{}), make(chan error)
			at(t, afterCommitInstant, func() { close(visible); <-goOn })
			go func() {
				committed <- update(db, func(tx items) error { return tx.upsert(newItem(1).named("c"), newItem(2).named("a")) })
			}()
			<-visible
			at(t, point, func() { close(goOn); must(t, <-committed) })
			wantEqual(t, "the row named a", live.getByName("a").ID, 2)
		})
	}
}

func TestALoopThatOutlastsItsTransactionLeavesLaterOnesAlone(t *testing.T) {
	db, live := newItems(t)
	must(t, live.fill(1, 3))
	var stop func()
	must(t, update(db, func(tx items) error {
		var next func() (string, bool)
		next, stop = iter.Pull(tx.By(byID).Each)
		next()
		return nil
	}))
	must(t, update(db, func(tx items) (err error) {
		for row := range tx.By(byID).Each {
			stop()
			err = errors.Join(err, tx.remove(decode(row).ID))
		}
		return err
	}))
	wantEqual(t, "rows", live.Len(), 0)
}

func TestAWriteWhoseCallbackOutlastsItsTransactionChangesNothing(t *testing.T) {
	for name, write := range map[string]func(tx items, suspend func()) error{
		"Modify": func(tx items, suspend func()) error {
			_, err := tx.By(byID).Modify(changing(func(it item) item { suspend(); return it.named("late") }))
			return err
		},
		"InsertMany": func(tx items, suspend func()) error {
			return tx.InsertAll(new(Scratch), 1, func(int) (string, error) { suspend(); return newItem(2).named("late").encode(), nil }, nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, live := newItems(t)
			must(t, live.upsert(newItem(1)))
			var (
				resume func()
				late   error
			)
			must(t, update(db, func(tx items) error {
				var next func() (int, bool)
				next, resume = iter.Pull(func(yield func(int) bool) { late = write(tx, func() { yield(0) }) })
				next()
				return nil
			}))
			must(t, update(db, func(tx items) error { tx.get(1); resume(); return nil }))
			wantError(t, "the late write", late, errs.ErrClosed)
			wantEqual(t, "its row", live.getByName("late").ID, 0)
		})
	}
}

func TestALargeTransactionTidiesOnSeveralGoroutines(t *testing.T) {
	const rows = 3 * changesPerWorker
	errRollBack := errors.New("roll back")
	db, live := newItems(t)
	must(t, live.fill(1, rows))
	// A third of the rows go, a third take the names of those, and a third are new.
	change := func(tx items) (err error) {
		for id := uint64(1); id <= rows/3; id++ {
			err = errors.Join(err, tx.remove(id), tx.upsert(newItem(rows/3+id).named(newItem(id).Name), newItem(rows+id)))
		}
		return err
	}
	wantError(t, "the first try", update(db, func(tx items) error { return errors.Join(change(tx), errRollBack) }), errRollBack)
	must(t, db.Verify(t.Context()))
	wantEqual(t, "the first name after the rollback", live.getByName(newItem(1).Name).ID, 1)
	must(t, update(db, change))
	must(t, db.Verify(t.Context()))
	names := live.meter(byName)
	for id := uint64(1); id <= rows/3; id++ {
		wantEqual(t, "a name that moved", live.getByName(newItem(id).Name).ID, rows/3+id)
		wantEqual(t, "a new name", live.getByName(newItem(rows+id).Name).ID, rows+id)
	}
	wantEqual(t, "reads that went to the tree", names.gets, 0)
}

func TestARowThatComesBackAfterALargeCascadeIsAnOrphan(t *testing.T) {
	db := newTestDB(t, planOf("Owner"), planOf("Document", refersTo("Owner", true)))
	must(t, itemsOf(db.Live(), owners).upsert(newItem(1)))
	for id := range uint64(2 * worthAGap) {
		must(t, itemsOf(db.Live(), documents).upsert(newItem(id+1).under(1)))
	}
	wantError(t, "the commit", db.Update(func(s Scope) error {
		return errors.Join(itemsOf(s, owners).remove(1), itemsOf(s, documents).upsert(newItem(7).under(1)))
	}), errs.ErrReference)
	must(t, itemsOf(db.Live(), owners).remove(1))
	wantEqual(t, "documents", itemsOf(db.Live(), documents).Len(), 0)
}
