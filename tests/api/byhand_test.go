package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func begun(t *testing.T, db *DB, tables ...wt.Table) *DBTx {
	tx, err := db.Begin(t.Context(), tables...)
	noError(t, err)
	t.Cleanup(tx.Rollback)
	return tx
}

func withOrders(t *testing.T, db *DB) *DB {
	noError(t, errorOf(db.Account.InsertMany([]Account{{ID: 1}, {ID: 2}})))
	noError(t, errorOf(db.Order.InsertMany([]Order{{Account: 1, Price: 1}, {Account: 2, Price: 2}, {Account: 1, Price: 3}})))
	return db
}

func TestATransactionByHandCommitsOnceOnAnyGoroutine(t *testing.T) {
	dir := t.TempDir()
	db := opened(t, dir)
	tx, hooks := begun(t, db, db.Account), 0
	tx.OnCommit(func() { hooks++ })
	noError(t, errorOf(tx.Account.Insert(Account{ID: 1})))
	equal(t, db.Account.Len(), 0)
	var err error
	together(1, func(int) { err = errors.Join(errorOf(tx.Order.Insert(Order{Account: 1})), tx.Commit()) })
	noError(t, err)
	tx.Rollback()
	isError(t, tx.Commit(), wt.ErrClosed)
	isError(t, tx.Account.Delete(1), wt.ErrClosed)
	equal(t, hooks, 1)
	noError(t, db.Close())
	isError(t, errorOf(db.Begin(t.Context())), wt.ErrClosed)
	equal(t, opened(t, dir).Order.Len(), 1)
}

func TestATransactionByHandThatDoesNotCommitLeavesNothing(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	for _, c := range []struct {
		spoil func(*DBTx)
		want  error
	}{
		{(*DBTx).Rollback, wt.ErrClosed},
		{func(tx *DBTx) { tx.Login.Len() }, wt.ErrUndeclared},
		{func(tx *DBTx) { noError(t, errorOf(tx.Order.Insert(Order{Account: 7}))) }, wt.ErrReference},
	} {
		tx := begun(t, db, db.Account)
		tx.OnCommit(func() { t.Error("OnCommit ran after a rollback") })
		noError(t, errorOf(tx.Account.Insert(Account{ID: 1})))
		c.spoil(tx)
		isError(t, tx.Commit(), c.want)
		equal(t, db.Account.Len(), 0)
	}
}

func TestAFunctionCannotEndItsOwnTransaction(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	noError(t, db.Update(func(tx *DBTx) error {
		isError(t, tx.Commit(), wt.ErrInTransaction)
		tx.Rollback()
		return errorOf(tx.Account.Insert(Account{ID: 1}))
	}))
	equal(t, db.Account.Len(), 1)
}

func TestTheEndOfAContextRollsBackATransactionByHand(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	ctx, cancel := context.WithCancel(t.Context())
	tx, err := db.Begin(ctx)
	noError(t, err)
	noError(t, errorOf(tx.Account.Insert(Account{ID: 1, Balance: 1})))
	cancel()
	together(1, func(int) { err = errorOf(db.Account.Insert(Account{ID: 1, Balance: 2})) })
	noError(t, err)
	equal(t, tx.Account.All().Collect(), []Account{{ID: 1, Balance: 1}})
	isError(t, tx.Commit(), context.Canceled)
	equal(t, db.Account.All().Collect(), []Account{{ID: 1, Balance: 2}})
}

func TestATransactionThatIsCutShortGivesItsContextsErrorAndNotItsOrphans(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	isError(t, db.Transact(ctx, func(tx *DBTx) error {
		defer cancel()
		return errorOf(tx.Order.Insert(Order{Account: 1}))
	}), context.Canceled)
}

func TestAForgottenTransactionOrForkIsRolledBack(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	together(1, func(int) {
		tx, err := db.Begin(context.Background())
		if err == nil {
			tx.OnCommit(func() { tx.Account.Len() })
			_, err = tx.Account.Insert(Account{ID: 1})
		}
		if err = errors.Join(err, errorOf(db.Fork().Account.Insert(Account{ID: 1}))); err != nil {
			t.Error(err)
		}
	})
	written := make(chan error, 1)
	go func() { written <- errorOf(db.Account.Insert(Account{ID: 1})) }()
	for len(written) == 0 || db.Stats().OpenViews > 0 {
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
	noError(t, <-written)
}

func priceChanges(changes iter.Seq[wt.Change[Order]]) (lines []string) {
	for c := range changes {
		lines = append(lines, fmt.Sprint(max(c.Old.ID, c.New.ID), " ", c.Kind, " ", c.Old.Price, " ", c.New.Price, " ", c.Last))
	}
	return lines
}

func TestChangesAreNetAndInKeyOrder(t *testing.T) {
	db := withOrders(t, closedAtEnd(t, NewDB()))
	noError(t, errorOf(db.Order.Insert(Order{ID: 4, Account: 1, Price: 4})))
	price := func(price int) func(*Order) error { return func(o *Order) error { o.Price = price; return nil } }
	for _, tx := range []*DBTx{db.Fork(), begun(t, db)} {
		equal(t, priceChanges(tx.Order.Changes()), nil)
		noError(t, errors.Join(
			errorOf(tx.Order.InsertMany([]Order{{ID: 9, Price: 8}, {ID: 8}})), tx.Order.Modify(9, price(9)), tx.Order.Delete(8),
			tx.Order.Modify(3, price(30)), tx.Order.Modify(3, price(33)),
			tx.Order.Modify(4, price(40)), tx.Order.Modify(4, price(4)),
			tx.Account.Delete(2)))
		isError(t, errorOf(tx.Order.InsertMany([]Order{{ID: 5}, {ID: 1}})), wt.ErrDuplicate)
		equal(t, priceChanges(tx.Order.Changes()), []string{
			fmt.Sprint("2 ", wt.Deleted, " 2 0 false"), fmt.Sprint("3 ", wt.Updated, " 3 33 false"), fmt.Sprint("9 ", wt.Inserted, " 0 9 true"),
		})
		tx.Rollback()
	}
	isError(t, panicOf(func() { priceChanges(db.Order.Changes()) }), errors.ErrUnsupported)
}

func TestAForkIsPrivateAndHoldsUpNoOne(t *testing.T) {
	db := withOrders(t, opened(t, t.TempDir()))
	view := db.View()
	plan := view.Fork()
	view.Close()
	noError(t, errors.Join(plan.Account.Delete(1), db.Account.Delete(2)))
	noError(t, db.Update(func(tx *DBTx) error { return errorOf(tx.Order.Insert(Order{Account: 1, Price: 4})) }))
	id, err := plan.Order.Insert(Order{Account: 2, Price: 5})
	noError(t, err)
	equal(t, id, 4)
	isError(t, plan.Commit(), wt.ErrReadOnly)
	equal(t, plan.Order.BySymbolPrice().Desc().Collect(), []Order{{4, 2, "", 5}, {2, 2, "", 2}})
	equal(t, db.Order.All().Collect(), []Order{{1, 1, "", 1}, {3, 1, "", 3}, {4, 1, "", 4}})
	noError(t, db.Close())
	plan.Rollback()
	isError(t, panicOf(func() { plan.Order.Len() }), wt.ErrClosed)
	isError(t, panicOf(func() { view.Fork() }), wt.ErrClosed)
	equal(t, db.Stats().RetainedVersions, 0)
}

func TestAForkOfAReadOnlyStoreCanBeWritten(t *testing.T) {
	dir := t.TempDir()
	noError(t, withOrders(t, opened(t, dir)).Close())
	plan := opened(t, dir, wt.ReadOnly()).Fork()
	defer plan.Rollback()
	noError(t, plan.Account.Delete(1))
	equal(t, plan.Order.Len(), 1)
}

func TestAwaitWakesForWhatItReadThroughAFork(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	var err error
	noError(t, db.Await(t.Context(), func(view *DBView) (bool, error) {
		plan := view.Fork()
		defer plan.Rollback()
		if plan.Account.Len() > 0 {
			return true, nil
		}
		together(1, func(int) { err = errorOf(db.Account.Insert(Account{ID: 1})) })
		return false, err
	}))
}
