package engine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// takeTheLongWay keeps every point read from the short one.
func (h items) takeTheLongWay() { h.table.detours.Add(1) }

// tradeNames swaps the names a and b.
func (h items) tradeNames() error {
	_, err := h.By(byID).Modify(changing(func(it item) item { return it.named(map[string]string{"a": "b", "b": "a"}[it.Name]) }))
	return err
}

func TestAKeyThatChangesHandsIsNeverMissing(t *testing.T) {
	start := func(t *testing.T) items {
		_, live := newItems(t)
		must(t, live.upsert(newItem(1).named("a"), newItem(2).named("b")))
		live.takeTheLongWay()
		return live
	}
	t.Run("a whole commit between the entry and the row", func(t *testing.T) {
		live := start(t)
		at(t, afterEntryRead, func() { must(t, live.tradeNames()) })
		wantEqual(t, "the row named a", live.getByName("a").ID, 2)
	})
	t.Run("a read that begins once the commit is announced", func(t *testing.T) {
		live := start(t)
		announced, goOn, committed := make(chan struct{}), make(chan struct{}), make(chan error)
		at(t, afterAnnouncement, func() { close(announced); <-goOn })
		go func() { committed <- live.tradeNames() }()
		<-announced
		at(t, afterEntryRead, func() { close(goOn); must(t, <-committed) })
		wantEqual(t, "the row named a", live.getByName("a").ID, 2)
	})
}

func TestAPointReadChecksARowWhoseLinkWasReused(t *testing.T) {
	_, live := newItems(t)
	must(t, live.upsert(newItem(1).named("a")))
	live.takeTheLongWay()
	at(t, afterEntryRead, func() { must(t, errors.Join(live.remove(1), live.upsert(newItem(2).named("b")))) })
	wantEqual(t, "the row named a", live.getByName("a").ID, 0)
}

func TestACommitShowsInAllItsTablesAtOnce(t *testing.T) {
	db := newTestDB(t, planOf("A"), planOf("B"))
	a, b := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1)
	must(t, errors.Join(a.upsert(newItem(1)), b.upsert(newItem(1).named("old"))))
	state := func() string { return fmt.Sprint(a.get(1).Note, b.getByName("old").ID, b.getByName("new").ID) }
	at(t, afterAnnouncement, func() { wantEqual(t, "announced", state(), "0 1 0") })
	at(t, afterCommitInstant, func() { wantEqual(t, "visible", state(), "5 0 2") })
	must(t, db.Update(func(s Scope) error {
		return errors.Join(itemsOf(s, 0).upsert(newItem(1).noting(5)), itemsOf(s, 1).remove(1), itemsOf(s, 1).upsert(newItem(2).named("new")))
	}))
}

func TestAScanMeetsARowOnceWhileItHasTwoEntries(t *testing.T) {
	moved := newItem(1).inGroup(9)
	for name, move := range map[string]func(*DB, items) error{
		"a single write": func(_ *DB, live items) error { return live.upsert(moved) },
		"a transaction":  func(db *DB, _ items) error { return update(db, func(tx items) error { return tx.upsert(moved) }) },
		"a delete and an insert": func(db *DB, _ items) error {
			return update(db, func(tx items) error { return errors.Join(tx.remove(1), tx.upsert(moved)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, live := newItems(t)
			must(t, live.upsert(newItem(1).inGroup(1), newItem(2).inGroup(2)))
			at(t, beforePublication, func() { wantIDs(t, "before", live.By(byGroup), 1, 2) })
			at(t, afterPublication, func() { wantIDs(t, "after", live.By(byGroup), 2, 1) })
			must(t, move(db, live))
		})
	}
}

func TestAScanPassesOverTheKeysThatANewRowHasLeft(t *testing.T) {
	db, live := newItems(t)
	at(t, afterPublication, func() { wantIDs(t, "by group", live.By(byGroup), 1) })
	must(t, update(db, func(tx items) error { return tx.upsert(newItem(1).inGroup(1), newItem(1).inGroup(2)) }))
}

func TestAScanKeepsToItsSnapshot(t *testing.T) {
	for name, write := range map[string]func(items) error{
		"a move":        func(h items) error { return h.upsert(newItem(3).inGroup(0)) },
		"an update":     func(h items) error { return h.upsert(newItem(3).inGroup(3).noting(1)) },
		"a reused link": func(h items) error { return errors.Join(h.remove(3), h.upsert(newItem(4))) },
		"an update and then a move": func(h items) error {
			return h.upsert(newItem(3).inGroup(3).noting(1), newItem(3).inGroup(0))
		},
	} {
		for _, duringScan := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", duringScan), func(t *testing.T) {
				db, live := newItems(t)
				must(t, live.upsert(newItem(1).inGroup(1), newItem(2).inGroup(2), newItem(3).inGroup(3)))
				view := openView(t, db)
				if duringScan {
					at(t, afterScan, func() { must(t, write(live)) })
				} else {
					must(t, write(live))
				}
				wantIDs(t, "rows", view.By(byGroup), 1, 2, 3)
				wantEqual(t, "the third row", view.getByName(newItem(3).Name).encode(), newItem(3).inGroup(3).encode())
			})
		}
	}
}

func TestAVersionIsKeptOnlyWhileAViewSeesIt(t *testing.T) {
	db, live := newItems(t)
	must(t, live.fill(1, 2))
	older := db.View()
	must(t, live.upsert(newItem(1).noting(1)))
	newer := db.View()
	must(t, live.upsert(newItem(1).noting(2), newItem(1).noting(3), newItem(2).noting(1)))
	wantEqual(t, "kept for two views", live.table.Stats().Retained, 3)
	newer.CloseView()
	wantEqual(t, "kept for the older", live.table.Stats().Retained, 2)
	wantEqual(t, "the row that both saw", itemsOf(older, 0).get(2).encode(), newItem(2).encode())
	older.CloseView()
	wantEqual(t, "kept for none", live.table.Stats().Retained, 0)
}

func TestADeleteWaitsForAChildThatIsBeingInserted(t *testing.T) {
	db := newTestDB(t, planOf("Parent"), planOf("Child", refersTo("Parent", false)))
	parents, children := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1)
	must(t, parents.fill(1, 1))
	deleted := make(chan error, 1)
	at(t, beforePublication, func() {
		go func() { deleted <- parents.remove(1) }()
		for !children.table.gated.Load() && len(deleted) == 0 {
			runtime.Gosched()
		}
		for range 100 { // a delete that did not wait would get through now
			runtime.Gosched()
		}
	})
	must(t, children.upsert(newItem(1).under(1)))
	wantError(t, "the delete", <-deleted, errs.ErrReference)
}

func TestTransactionsOnDifferentTablesOverlap(t *testing.T) {
	db := newTestDB(t, planOf("A"), planOf("B"))
	a, b := db.tables[:1], db.tables[1:]
	beside := func(fn func() error) error {
		done := make(chan error)
		go func() { done <- fn() }()
		return <-done
	}
	must(t, db.Transact(t.Context(), a, func(s Scope) error {
		must(t, itemsOf(s, 0).fill(1, 1))
		wantError(t, "a nested one", db.Transact(t.Context(), b, func(Scope) error { return nil }), errs.ErrInTransaction)
		wantError(t, "a write that goes round it", itemsOf(db.Live(), 0).fill(2, 2), errs.ErrInTransaction)
		ended, cancel := context.WithCancel(t.Context())
		go cancel()
		wantError(t, "one that gives up", beside(func() error { return db.Transact(ended, nil, func(Scope) error { return nil }) }), context.Canceled)
		return beside(func() error {
			return db.Transact(t.Context(), b, func(s Scope) error { return itemsOf(s, 1).fill(1, 1) })
		})
	}))
	wantError(t, "an undeclared read", db.Transact(t.Context(), a, func(s Scope) error {
		s.OnCommit(func() { t.Error("OnCommit ran after a rollback") })
		return itemsOf(s, 0).upsert(itemsOf(s, 1).get(1).noting(1))
	}), errs.ErrUndeclared)
	ending, cancel := context.WithCancel(t.Context())
	wantError(t, "a context that ends", db.Transact(ending, a, func(s Scope) error {
		cancel()
		return itemsOf(s, 0).upsert(newItem(1).noting(1))
	}), context.Canceled)
	wantEqual(t, "what the rollbacks left", itemsOf(db.Live(), 0).get(1).Note, 0)
}

// Every kind of call runs beside every other, for the race detector and for what the pause points miss.
func TestInvariantsHoldUnderConcurrentCalls(t *testing.T) {
	const rows, rounds = 8, 400
	db := newTestDB(t, planOf("Item", withHistory), planOf("Child", refersTo("Item", true)))
	live, children := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1)
	must(t, live.upsert(newItem(1).named("a"), newItem(2).named("b")))
	must(t, live.fill(3, rows))
	var all sync.WaitGroup
	repeat := func(step func(n uint64) error) {
		all.Go(func() {
			for n := range uint64(rounds) {
				if err := step(n); err != nil {
					t.Error(err)
					return
				}
				runtime.Gosched()
			}
		})
	}
	for range 2 {
		repeat(func(n uint64) error {
			return live.modify(3, func(it item) item { return it.noting(it.Note+1).inGroup(n).tagged(uint16(n), uint16(n+1)) })
		})
	}
	repeat(func(uint64) error {
		_, err := live.where(byID, keyplan.Le, 2).Modify(changing(func(it item) item {
			return it.named(map[string]string{"a": "b", "b": "a"}[it.Name])
		}))
		return err
	})
	repeat(func(uint64) error { return errors.Join(live.fill(99, 99), live.remove(99)) })
	repeat(func(n uint64) error {
		if err := children.upsert(newItem(n).under(99)); !errors.Is(err, errs.ErrReference) {
			return err
		}
		return nil
	})
	repeat(func(n uint64) error {
		if n%16 != 0 {
			return nil
		}
		return errors.Join(repackNow(db, 0), db.Verify(t.Context()))
	})
	repeat(func(uint64) error {
		if live.getByName("a").ID == 0 {
			return errors.New("no row is named a")
		}
		view := db.View()
		defer view.CloseView()
		seen := itemsOf(view, 0)
		for _, index := range []int{byName, byGroup} {
			if got := len(idsOf(seen.By(index))); got != seen.Len() {
				return fmt.Errorf("index %d has %d of %d rows", index, got, seen.Len())
			}
		}
		return nil
	})
	all.Go(func() {
		wantError(t, "Await", db.Await(t.Context(), func(s Scope) (bool, error) { return itemsOf(s, 0).get(3).Note == 2*rounds, nil }), nil)
	})
	all.Go(func() {
		next := uint64(0)
		wantError(t, "WatchFrom", live.where(byID, keyplan.Eq, 3).WatchFrom(t.Context(), 0, func(c Change) bool {
			if c.Kind != Synced {
				wantEqual(t, "the next count", decode(c.New).Note, next)
				next++
			}
			return next <= 2*rounds
		}), nil)
	})
	all.Wait()
}

// repackNow repacks a table of any size.
func repackNow(db *DB, number int) error {
	table := db.tables[number]
	return db.Transact(context.Background(), []*Table{table}, func(s Scope) error {
		if _, err := s.tx.use(table); err != nil {
			return err
		}
		return table.repack(context.Background())
	})
}
