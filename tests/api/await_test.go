package api

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	wt "github.com/worktable/worktable/runtime"
)

func TestAwaitWakesForWhatItReadAndNothingElse(t *testing.T) {
	type write func(*DB) error
	put := func(id uint64, symbol string, price int) write {
		return func(db *DB) error { return errorOf(db.Order.Upsert(Order{ID: id, Symbol: symbol, Price: price})) }
	}
	remove := func(id uint64) write { return func(db *DB) error { return db.Order.Delete(id) } }
	// The table starts with ACME at 30, 10 and 20, and BOLT at 5, under the keys 1 to 4.
	for name, c := range map[string]struct {
		read          func(*DBView)
		ignores, sees write
	}{
		"absent key":  {func(v *DBView) { v.Order.Get(9) }, put(8, "", 0), put(9, "", 0)},
		"present key": {func(v *DBView) { v.Order.Get(1) }, remove(2), remove(1)},
		"projection":  {func(v *DBView) { v.Order.GetQuote(1) }, remove(2), remove(1)},
		"empty range": {func(v *DBView) { v.Order.BySymbolPrice().Eq("COIL").First() }, put(9, "COILS", 0), put(1, "COIL", 0)},
		"first":       {func(v *DBView) { v.Order.BySymbolPrice().Eq("ACME").First() }, put(9, "ACME", 11), put(8, "ACME", 9)},
		"last":        {func(v *DBView) { v.Order.BySymbolPrice().Eq("ACME").Desc().First() }, remove(3), put(1, "BOLT", 30)},
		"count":       {func(v *DBView) { v.Order.BySymbolPrice().Eq("ACME").Between(15, 25).Count() }, remove(2), put(9, "ACME", 25)},
		"in":          {func(v *DBView) { v.Order.ByID().In(1, 9).Count() }, remove(2), put(9, "", 0)},
		"length":      {func(v *DBView) { v.Order.Len() }, put(1, "", 0), remove(1)},
		"broken loop": {func(v *DBView) {
			for order := range v.Order.All().Rows() {
				if order.ID == 2 {
					break
				}
			}
		}, remove(3), remove(2)},
		"second table": {func(v *DBView) { v.Doc.Get("a"); v.Account.Get(7) }, remove(1), func(db *DB) error { return db.Account.Delete(7) }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db, runs := closedAtEnd(t, market(t)), 0
				done := make(chan error, 1)
				go func() {
					done <- db.Await(t.Context(), func(v *DBView) (bool, error) {
						c.read(v)
						runs++
						return runs == 2, nil
					})
				}()
				synctest.Wait()
				noError(t, c.ignores(db))
				synctest.Wait()
				equal(t, []int{runs, db.Stats().OpenViews}, []int{1, 0})
				noError(t, c.sees(db))
				noError(t, <-done)
			})
		})
	}
}

func TestAwaitSeesACommitWhileItsFunctionRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // which fails if it sleeps for good
		db := closedAtEnd(t, NewDB())
		noError(t, db.Await(t.Context(), func(v *DBView) (bool, error) {
			if found(v.Account.Get(1)) {
				return true, nil
			}
			return false, errorOf(db.Account.Insert(Account{ID: 1}))
		}))
	})
}

func TestAwaitEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := closedAtEnd(t, NewDB())
		never := func(v *DBView) (bool, error) { return found(v.Account.Get(1)), nil }
		own := errors.New("own")
		isError(t, db.Await(t.Context(), func(*DBView) (bool, error) { return false, own }), own)
		isError(t, db.Update(func(*DBTx) error { return db.Await(t.Context(), never) }), wt.ErrInTransaction)
		isError(t, panicOf(func() { _ = db.Await(t.Context(), func(*DBView) (bool, error) { panic(own) }) }), own)
		equal(t, db.Stats().OpenViews, 0)

		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- db.Await(ctx, never) }()
		go func() { done <- db.Await(t.Context(), never) }()
		synctest.Wait()
		cancel()
		isError(t, <-done, context.Canceled)
		noError(t, db.Close())
		isError(t, <-done, wt.ErrClosed)
	})
}

func TestWatchOfOneKeyDoesNotLagBehindOthers(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	for change, err := range db.Account.ByID().Eq(1).Watch(t.Context()) {
		noError(t, err)
		if change.Kind == wt.Inserted {
			return
		}
		for id := range uint64(100_000) {
			noError(t, errorOf(db.Account.Insert(Account{ID: 100_000 - id})))
		}
	}
	t.Fatal("the watch ended without the row")
}

// market returns a database in memory with one account and a few orders.
func market(t *testing.T) *DB {
	db := NewDB()
	_, err := db.Account.Insert(Account{ID: 7, Balance: 100})
	noError(t, err)
	_, err = db.Order.InsertMany([]Order{
		{Account: 7, Symbol: "ACME", Price: 30},
		{Account: 7, Symbol: "ACME", Price: 10},
		{Symbol: "ACME", Price: 20},
		{Symbol: "BOLT", Price: 5},
	})
	noError(t, err)
	return db
}
