package engine

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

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

func TestATransactionWithoutUserCodeDoesNotWaitForItself(t *testing.T) {
	_, live := newItems(t)
	err := live.Transact(func(Handle) error { return live.upsert(newItem(1)) })
	wantError(t, "a write that goes round it", err, errs.ErrInTransaction)
}

// beside runs fn on another goroutine, and waits for it.
func beside(fn func()) {
	var other sync.WaitGroup
	other.Go(fn)
	other.Wait()
}

func TestAWriteThroughTheDatabaseDoesNotOutlastARollback(t *testing.T) {
	db := newTestDB(t, planOf("Item", automatic), planOf("Child", refersTo("Item", false)), planOf("Other"))
	live := itemsOf(db.Live(), 0)
	must(t, live.fill(1, 1))
	wantError(t, "Transact", db.Transact(t.Context(), db.tables[:1], func(Scope) error {
		for what, err := range map[string]error{
			"an insert":               live.fill(2, 2),
			"one with a new key":      live.write(Insert, newItem(0)),
			"an update":               live.upsert(newItem(1).noting(1)),
			"Modify":                  live.modify(7, func(it item) item { return it }),
			"a delete":                live.remove(1),
			"a write to a tied table": itemsOf(db.Live(), 1).fill(1, 1),
		} {
			wantError(t, what, err, errs.ErrInTransaction)
		}
		must(t, itemsOf(db.Live(), 2).fill(1, 1))
		return errRollBack
	}), errRollBack)
	wantIDs(t, "rows", live.By(byID), 1)
	wantEqual(t, "the row", live.get(1).Note, 0)
}

func TestAModifyThatWritesItsOwnRowFailsAndCommitsNothing(t *testing.T) {
	db, live := newItems(t)
	must(t, live.fill(1, 2))
	next := func(it item) item { return it.noting(it.Note + 1) }
	for what, write := range map[string]func(it item) error{
		"an update":     func(it item) error { return live.upsert(next(it)) },
		"a delete":      func(it item) error { return live.remove(it.ID) },
		"Modify":        func(it item) error { return live.modify(it.ID, next) },
		"a transaction": func(it item) error { return update(db, func(tx items) error { return tx.upsert(next(it)) }) },
		"a query":       func(item) error { _, err := live.By(byID).Modify(changing(next)); return err },
	} {
		wantError(t, what, live.modify(1, func(it item) item {
			wantError(t, what+" itself", write(it), errors.ErrUnsupported)
			return next(it)
		}), errors.ErrUnsupported)
		wantEqual(t, "the row after "+what, live.get(1).encode(), newItem(1).encode())
	}
	must(t, live.modify(1, func(it item) item {
		fork := db.Live().Fork()
		defer fork.Rollback()
		must(t, errors.Join(live.modify(2, next), itemsOf(fork, 0).remove(1)))
		return next(it)
	}))
}

func TestATransactionWhoseContextEndsLetsWritersGoOn(t *testing.T) {
	for what, write := range map[string]func(*DB, items) error{
		"a single write": func(_ *DB, live items) error { return live.fill(2, 2) },
		"a transaction":  func(db *DB, _ items) error { return update(db, func(tx items) error { return tx.fill(2, 2) }) },
	} {
		t.Run(what, func(t *testing.T) {
			db, live := newItems(t)
			ctx, cancel := context.WithCancel(t.Context())
			err := db.Transact(ctx, nil, func(s Scope) error {
				tx, written := itemsOf(s, 0), make(chan error)
				must(t, tx.upsert(newItem(1).named(newItem(2).Name)))
				go func() { written <- write(db, live) }()
				cancel()
				select {
				case err := <-written:
					must(t, err)
				case <-time.After(30 * time.Second):
					t.Fatal("the writer still waits")
				}
				wantIDs(t, "what the transaction still reads", tx.By(byName), 1)
				wantError(t, "its next write", tx.fill(3, 3), context.Canceled)
				wantError(t, "one through the database", live.fill(3, 3), errs.ErrInTransaction)
				return nil
			})
			wantError(t, "Transact", err, context.Canceled)
			wantIDs(t, "rows", live.By(byID), 2)
		})
	}
}

// The rollback can come at any moment of the transaction's own work.
func TestACancelledTransactionGoesOnReadingItsOwnWrites(t *testing.T) {
	db, live := newItems(t)
	must(t, live.fill(1, 20))
	for round := range 100 {
		ctx, cancel := context.WithCancel(t.Context())
		s, err := db.Begin(ctx, nil)
		must(t, err)
		tx, rows := itemsOf(s, 0), 20
		for n := 0; n < 60; n++ {
			if n == round%40 {
				go cancel()
			}
			if tx.upsert(newItem(uint64(100+n)).inGroup(uint64(n%3))) == nil {
				rows++
			}
			runtime.Gosched()
			wantEqual(t, "rows by group", len(idsOf(tx.By(byGroup))), rows)
		}
		cancel()
		wantError(t, "Commit", s.Commit(), context.Canceled)
	}
	wantEqual(t, "rows", live.Len(), 20)
	wantEqual(t, "versions kept", live.table.Stats().Retained, 0)
}

func TestATransactionByHandBelongsToTheGoroutineThatUsedItLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTestDB(t, planOf("A"), planOf("B"))
		live := itemsOf(db.Live(), 0)
		first, err := db.Begin(t.Context(), db.tables[:1])
		must(t, err)
		second, err := db.Begin(t.Context(), db.tables[1:])
		must(t, err)
		must(t, second.Commit())
		wantError(t, "a write beside it", live.fill(1, 1), errs.ErrInTransaction)
		_, err = db.Begin(t.Context(), nil)
		wantError(t, "another on its table", err, errs.ErrInTransaction)
		wantError(t, "Close", db.Close(), errs.ErrInTransaction)
		first.Rollback()

		passed, err := db.Begin(t.Context(), nil)
		must(t, err)
		go func() {
			time.Sleep(handoverWait / 2)
			wantError(t, "the other goroutine's write", itemsOf(passed, 0).fill(1, 1), nil)
			time.Sleep(time.Hour)
			wantError(t, "its commit", passed.Commit(), nil)
		}()
		wantError(t, "a transaction that follows it", live.insertAll([]item{newItem(1)}), errs.ErrDuplicate)
	})
}

// With every end of a claim waking every waiter, each call cost more the more goroutines there were.
func TestManyGoroutinesModifyOneRowInLinearWork(t *testing.T) {
	const calls = 3
	for _, goroutines := range []int{100, 1000} {
		_, live := newItems(t)
		must(t, live.fill(1, 1))
		var attempts atomic.Int64
		bytes := allocatedBy(func() {
			var all sync.WaitGroup
			for range goroutines {
				all.Go(func() {
					for range calls {
						wantError(t, "Modify", live.modify(1, func(it item) item {
							attempts.Add(1)
							runtime.Gosched()
							return it.noting(it.Note + 1)
						}), nil)
					}
				})
			}
			all.Wait()
		})
		wantEqual(t, "the count", int(live.get(1).Note), goroutines*calls)
		wantAtMost(t, "attempts for each call", int(attempts.Load())/(goroutines*calls), 2*freeAttempts)
		wantAtMost(t, "bytes for each call", bytes/(goroutines*calls), 8<<10) // each wait allocates a timer
	}
}

func TestATransactionThatRewritesARowHoldsAboutOneRow(t *testing.T) {
	const size = 64 << 10
	// The padding lies behind the last field, where no key is made from it.
	put := func(tx items, it item) error {
		_, err := tx.Put(DraftOf(it.encode()+string(make([]byte, size))), Upsert)
		return err
	}
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for what, write := range map[string]func(tx items, n uint64) error{
		"an indexed counter": func(tx items, n uint64) error { return put(tx, newItem(2).inGroup(n)) },
		"new rows that go":   func(tx items, n uint64) error { return errors.Join(put(tx, newItem(2+n)), tx.remove(2+n)) },
		"in short loops": func(tx items, n uint64) (err error) {
			for range tx.By(byID).Each {
				err = errors.Join(err, put(tx, newItem(2).inGroup(n)))
			}
			return err
		},
	} {
		db, live := newItems(t)
		must(t, live.fill(1, 1))
		wantError(t, what, update(db, func(tx items) error {
			before := heap()
			for range tx.By(byID).Each { // a loop that stays open throughout
				n := uint64(0)
				for _, writes := range []uint64{100, 400} {
					for ; n < writes; n++ {
						must(t, write(tx, n))
					}
					wantAtMost(t, what+": bytes held", heap()-before, 16*size)
					wantAtMost(t, what+": entries", live.table.contents.Load().indexes[byGroup].entries.Len(), 2*fewestDropped)
				}
			}
			return errRollBack
		}), errRollBack)
	}
}

func TestALoopOutlastsTheCancellationOfItsTransaction(t *testing.T) {
	const rows = 3 * firstBatch
	db, _ := newItems(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s, err := db.Begin(ctx, nil)
	must(t, err)
	defer s.Rollback()
	tx, seen := itemsOf(s, 0), 0
	must(t, tx.fill(1, rows))
	for range tx.By(byGroup).Each {
		if seen++; seen == 1 {
			_, err := tx.By(byID).Delete()
			must(t, err)
			cancel()
			must(t, update(db, func(items) error { return nil })) // this waits for the rollback
		}
	}
	wantEqual(t, "rows in the loop", seen, rows)
	wantEqual(t, "rows after it", tx.Len(), 0)
}

func TestACallWithADeadlineWaitsForASlowHandover(t *testing.T) {
	for what, call := range map[string]func(context.Context, *DB) error{
		"Transact": func(ctx context.Context, db *DB) error {
			return db.Transact(ctx, nil, func(Scope) error { return nil })
		},
		"Await": func(ctx context.Context, db *DB) error {
			return db.Await(ctx, func(s Scope) (bool, error) { return itemsOf(s, 0).Len() > 0, nil })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			db, _ := newItems(t)
			passed, err := db.Begin(t.Context(), nil)
			must(t, err)
			var worker sync.WaitGroup
			worker.Go(func() {
				time.Sleep(time.Minute)
				wantError(t, "the worker", errors.Join(itemsOf(passed, 0).fill(1, 1), passed.Commit()), nil)
			})
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			wantError(t, what, call(ctx, db), nil)
			worker.Wait()
		})
	}
}

func TestASecondTransactionByHandGetsItsTurnOnABusyTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTestDB(t, planOf("A"), planOf("B"))
		ctx, stop := context.WithCancel(t.Context())
		var others sync.WaitGroup
		for range 3 {
			others.Go(func() {
				for db.Transact(ctx, db.tables[1:], func(Scope) error { time.Sleep(10 * time.Millisecond); return nil }) == nil {
				}
			})
		}
		synctest.Wait()
		first, err := db.Begin(t.Context(), db.tables[:1])
		must(t, err)
		wantError(t, "a batch on the other table", itemsOf(db.Live(), 1).insertAll([]item{newItem(1)}), nil)
		first.Rollback()
		stop()
		others.Wait()
	})
}
