package api

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

func twoAccounts(t *testing.T) *fixture.DB {
	db := inMemory(t)
	noError(t, errorOf(db.Account.InsertMany([]fixture.Account{{ID: 1, Owner: "a", Balance: 50}, {ID: 2, Owner: "b", Balance: 50}})))
	return db
}

func balance(accounts fixture.AccountReader, id uint64) int64 {
	a, _ := accounts.Get(id)
	return a.Balance
}

func add(amount int64) func(*fixture.Account) error {
	return func(a *fixture.Account) error { a.Balance += amount; return nil }
}

// together runs n copies of fn at once.
func together(n int, fn func(worker int)) {
	var wg sync.WaitGroup
	for worker := range n {
		wg.Go(func() { fn(worker) })
	}
	wg.Wait()
}

// whileWriting repeats check for as long as write takes to run the given number of times.
func whileWriting(t *testing.T, times int, write func(i int) error, check func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i := range scaled(times) {
			if err := write(i); err != nil {
				t.Error(err)
				return
			}
		}
	}()
	defer func() { <-done }()
	for {
		select {
		case <-done:
			return
		default:
			check()
		}
	}
}

func TestNoDirtyRead(t *testing.T) {
	db := twoAccounts(t)
	untouched := func() {
		equal(t, balance(db.Account, 1), 50)
		equal(t, found(db.Account.GetByOwner("b")), true)
		equal(t, found(db.Account.Get(3)) || found(db.Account.GetByOwner("c")), false)
		equal(t, [2]int{db.Account.Len(), db.Account.ByOwner().Ge("").Count()}, [2]int{2, 2})
	}
	isError(t, db.Update(func(tx *fixture.DBTx) error {
		noError(t, tx.Account.Modify(1, add(1)))
		noError(t, tx.Account.Delete(2))
		noError(t, errorOf(tx.Account.InsertMany([]fixture.Account{{ID: 3, Owner: "c"}, {ID: 4, Owner: "b"}})))
		untouched()
		return errRefused
	}), errRefused)
	untouched()
}

func TestNoLostUpdate(t *testing.T) {
	db := twoAccounts(t)
	together(6, func(worker int) {
		for range 500 {
			var err error
			switch worker % 3 {
			case 0:
				err = db.Account.Modify(1, add(1))
			case 1:
				_, err = db.Account.ByOwner().Eq("a").Modify(add(1))
			default:
				err = db.Update(func(tx *fixture.DBTx) error {
					a, _ := tx.Account.Get(1)
					runtime.Gosched()
					a.Balance++
					return tx.Account.Update(a)
				})
			}
			if err != nil {
				t.Error(err)
			}
		}
	})
	equal(t, balance(db.Account, 1), 50+6*500)
}

func TestNoReadSkew(t *testing.T) {
	db := twoAccounts(t)
	noError(t, errorOf(db.Visit.Insert(fixture.Visit{})))
	transfer := func(int) error {
		return db.Update(func(tx *fixture.DBTx) error {
			_ = tx.Account.Modify(1, add(-1))
			_ = tx.Account.Modify(2, add(1))
			return tx.Visit.Modify(1, func(v *fixture.Visit) error { v.Count++; return nil })
		})
	}
	whileWriting(t, 20_000, transfer, func() {
		v := db.View()
		visit, _ := v.Visit.Get(1)
		equal(t, [2]int64{balance(v.Account, 1), balance(v.Account, 2)}, [2]int64{50 - int64(visit.Count), 50 + int64(visit.Count)})
		v.Close()
		rows := db.Account.All().Collect()
		equal(t, rows[0].Balance+rows[1].Balance, 100)

		// Once any read has seen a commit, every later read sees all of it.
		sent := 50 - balance(db.Account, 1)
		received := balance(db.Account, 2) - 50
		visit, _ = db.Visit.Get(1)
		last, _ := db.Account.All().First()
		if received < sent || int64(visit.Count) < received || 50-last.Balance < int64(visit.Count) {
			t.Fatalf("reads went back in time: %d, %d, %d, %d", sent, received, visit.Count, 50-last.Balance)
		}
	})
}

func TestNoWriteSkew(t *testing.T) {
	for range 200 {
		db := twoAccounts(t)
		together(2, func(worker int) {
			_ = db.Update(func(tx *fixture.DBTx) error {
				if balance(tx.Account, 1)+balance(tx.Account, 2) < 100 {
					return errRefused
				}
				runtime.Gosched()
				return tx.Account.Modify(uint64(worker+1), add(-100))
			})
		})
		equal(t, balance(db.Account, 1)+balance(db.Account, 2), 0)
	}
}

func TestNoPhantom(t *testing.T) {
	db := inMemory(t)
	insert := func(i int) error { return errorOf(db.Account.Insert(fixture.Account{ID: uint64(i), Branch: 7})) }
	whileWriting(t, 500, insert, func() {
		noError(t, db.Update(func(tx *fixture.DBTx) error {
			before := tx.Account.ByBranch().Eq(7).Count()
			runtime.Gosched()
			equal(t, tx.Account.ByBranch().Eq(7).Count(), before)
			return nil
		}))
	})
}

func TestSwappedKeyIsNeverMissing(t *testing.T) { onEveryBackend(t, testSwap, testSwap, testSwap) }

func testSwap[R any](t *testing.T, b backend[R]) {
	db := inMemory(t)
	names := []string{"", "one", "two"}
	b.fill(t, db, 2, func(i int) item { return item{Code: uint16(i), Name: names[i]} })
	table := b.live(db)
	swap := func(int) error {
		return errorOf(table.ByID().Modify(func(row *R) error {
			it := b.item(*row)
			it.Code = 3 - it.Code
			it.Name = names[it.Code]
			*row = b.row(it)
			return nil
		}))
	}
	whileWriting(t, 10_000, swap, func() {
		for range 10 {
			byCode, _ := table.GetByCode(1)
			byName, _ := table.GetByName("TWO")
			if b.item(byCode).Name != "one" || b.item(byName).Code != 2 {
				t.Fatalf("got %v and %v", byCode, byName)
			}
		}
		equal(t, table.ByCode().Ge(1).Count(), 2)
		equal(t, table.ByCode().Eq(2).Count(), 1)
	})
}

func TestPanicRollsBackAndReleases(t *testing.T) {
	db := twoAccounts(t)
	isError(t, panicOf(func() {
		_ = db.Update(func(tx *fixture.DBTx) error {
			noError(t, tx.Account.Delete(1))
			panic(errRefused)
		})
	}), errRefused)
	isError(t, panicOf(func() { _ = db.Account.Modify(1, func(*fixture.Account) error { panic(errRefused) }) }), errRefused)
	isError(t, panicOf(func() { db.Account.All().Where(func(fixture.Account) bool { panic(errRefused) }).Count() }), errRefused)
	noError(t, db.Account.Modify(1, add(1)))
	noError(t, errorOf(db.Account.All().Modify(add(1))))
	equal(t, balance(db.Account, 1), 52)
	equal(t, db.Stats().RetainedVersions, 0)
}

func TestEndedHandlesFail(t *testing.T) {
	db := twoAccounts(t)
	var tx *fixture.DBTx
	noError(t, db.Update(func(inner *fixture.DBTx) error { tx = inner; return nil }))
	v := db.View()
	isError(t, errorOf(v.Account.All().Delete()), wt.ErrReadOnly)
	v.Close()
	v.Close()
	for _, accounts := range []fixture.AccountReader{tx.Account, v.Account} {
		isError(t, panicOf(func() { accounts.Get(1) }), wt.ErrClosed)
		isError(t, panicOf(func() { accounts.GetByOwner("a") }), wt.ErrClosed)
		isError(t, panicOf(func() { accounts.Len() }), wt.ErrClosed)
		isError(t, panicOf(func() { accounts.ByBranch().Collect() }), wt.ErrClosed)
		isError(t, errorOf(accounts.All().Delete()), wt.ErrClosed)
	}
	isError(t, tx.Account.Delete(1), wt.ErrClosed)
	isError(t, tx.Account.Modify(1, add(1)), wt.ErrClosed)
	isError(t, errorOf(tx.Account.Insert(fixture.Account{ID: 3})), wt.ErrClosed)
}

func TestWriteThroughTheDatabaseInACallbackDoesNotHang(t *testing.T) {
	db := twoAccounts(t)
	noError(t, db.Update(func(tx *fixture.DBTx) error {
		equal(t, tx.Account.Len(), 2)
		isError(t, db.Account.Delete(1), wt.ErrInTransaction)
		isError(t, errorOf(db.Visit.InsertMany(nil)), wt.ErrInTransaction)
		isError(t, db.Update(func(*fixture.DBTx) error { return nil }), wt.ErrInTransaction)
		isError(t, db.Verify(context.Background()), wt.ErrInTransaction)
		isError(t, db.Close(), wt.ErrInTransaction)
		isError(t, errorOf(db.Visit.Insert(fixture.Visit{})), wt.ErrInTransaction) // a table that it has not used yet
		return nil
	}))
	equal(t, [2]int{db.Account.Len(), db.Visit.Len()}, [2]int{2, 0})
}

func TestCallbackMayWaitForAnotherDatabase(t *testing.T) {
	outer, inner := twoAccounts(t), twoAccounts(t)
	busy := func(int) error {
		return inner.Update(func(tx *fixture.DBTx) error {
			defer runtime.Gosched()
			return tx.Account.Modify(1, add(1))
		})
	}
	whileWriting(t, 2000, busy, func() {
		noError(t, outer.Update(func(*fixture.DBTx) error {
			noError(t, inner.Account.Modify(2, add(1)))
			return inner.Update(func(*fixture.DBTx) error {
				isError(t, outer.Close(), wt.ErrInTransaction)
				return nil
			})
		}))
	})
}

func TestTransactionIsOneLoggedCommit(t *testing.T) {
	db := onDisk(t)
	before := db.Stats().LastEvent
	noError(t, db.Update(func(tx *fixture.DBTx) error {
		noError(t, errorOf(tx.Account.InsertMany([]fixture.Account{{ID: 1}, {ID: 2}})))
		return errorOf(tx.Word.Insert(word("w")))
	}))
	noError(t, errorOf(db.Visit.Insert(fixture.Visit{})))
	noError(t, db.Update(func(tx *fixture.DBTx) error { return errorOf(tx.Account.ByID().Gt(2).Delete()) }))
	equal(t, db.Stats().LastEvent, before+1)
	db.atEveryStage(func() { equal(t, [2]int{db.Account.Len(), db.Word.Len()}, [2]int{2, 1}) })
}

func TestPanicHandlerMayWaitForATransaction(t *testing.T) {
	db := twoAccounts(t)
	begun, finished := make(chan struct{}), make(chan error)
	defer func() {
		equal(t, recover() != nil, true)
		go func() {
			finished <- db.Update(func(tx *fixture.DBTx) error {
				err := tx.Account.Modify(1, add(1))
				close(begun)
				time.Sleep(20 * time.Millisecond)
				return err
			})
		}()
		<-begun
		err := db.Account.Modify(1, add(1))
		noError(t, errors.Join(err, <-finished))
		equal(t, balance(db.Account, 1), 52)
	}()
	_ = db.Update(func(*fixture.DBTx) error { panic(errRefused) })
}

func TestQueryModifyDoesNotOverwriteItsCallbacksWrites(t *testing.T) {
	db := twoAccounts(t)
	noError(t, db.Update(func(tx *fixture.DBTx) error {
		_, err := tx.Account.ByID().Eq(2).Modify(func(*fixture.Account) error { return tx.Account.Modify(2, add(100)) })
		isError(t, err, errors.ErrUnsupported)
		return nil
	}))
	equal(t, balance(db.Account, 2), 150)
}

func TestModifyWhoseCallbackWritesItsRowThroughTheTransactionIsAnError(t *testing.T) {
	db := twoAccounts(t)
	noError(t, db.Update(func(tx *fixture.DBTx) error {
		isError(t, tx.Account.Modify(2, func(*fixture.Account) error { return tx.Account.Modify(2, add(100)) }), errors.ErrUnsupported)
		return nil
	}))
	equal(t, balance(db.Account, 2), 150)
}

func TestTransactionDrainsAndRefillsAQueue(t *testing.T) {
	onEveryBackend(t, testQueue, testQueue, testQueue)
}

func testQueue[R any](t *testing.T, b backend[R]) {
	const rows = 3000
	for _, desc := range []bool{false, true} {
		db := inMemory(t)
		b.fill(t, db, rows, func(i int) item { return item{Code: uint16(i)} })
		noError(t, db.Update(func(tx *fixture.DBTx) error {
			table := b.tx(tx)
			queues := []wt.Query[R]{table.ByID(), table.ByCode(), table.ByGroup()}
			take := func(id int) {
				for _, q := range queues {
					if desc {
						q = q.Desc()
					}
					first, _ := q.First()
					equal(t, b.item(first).ID, uint32(id))
				}
				noError(t, table.Delete(uint32(id)))
			}
			at := func(i int) int {
				if desc {
					return rows + 1 - i
				}
				return i
			}
			for i := 1; i <= rows; i++ {
				take(at(i))
				if i%100 == 0 {
					back := at(i - 50)
					noError(t, errorOf(table.Insert(b.row(item{ID: uint32(back), Code: uint16(back)}))))
					take(back)
				}
			}
			equal(t, found(table.ByCode().First()), false)
			return nil
		}))
	}
}
