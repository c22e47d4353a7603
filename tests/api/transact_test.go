package api

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"

	wt "github.com/worktable/worktable/runtime"
)

func TestSlowTransactionHoldsUpOnlyItsOwnTables(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, start := closedAtEnd(t, NewDB()), time.Now()
		slow := make(chan error)
		go func() {
			slow <- db.Transact(t.Context(), func(tx *DBTx) error {
				time.Sleep(time.Hour)
				return errorOf(tx.Account.Insert(Account{ID: 1}))
			}, db.Account)
		}()
		synctest.Wait()
		noError(t, db.Transact(t.Context(), func(tx *DBTx) error { return errorOf(tx.Doc.Insert(Doc{ID: "a"})) }, db.Doc))
		noError(t, errorOf(db.Login.InsertMany([]Login{{Token: "a"}})))
		equal(t, time.Since(start), 0)

		for _, tables := range [][]wt.Table{{db.Doc, db.Account}, {db.Order}, nil} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			isError(t, db.Transact(ctx, func(*DBTx) error { panic("it ran") }, tables...), context.DeadlineExceeded)
			cancel()
		}
		noError(t, errorOf(db.Doc.All().Delete())) // those that gave up hold nothing
		equal(t, time.Since(start), 3*time.Minute)
		noError(t, <-slow)
	})
}

func TestTransactionRollsBack(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	ctx, cancel := context.WithCancel(t.Context())
	for _, c := range []struct {
		spoil func(*DBTx)
		want  error
	}{
		{func(tx *DBTx) { tx.Login.Get("a") }, wt.ErrUndeclared},
		{func(tx *DBTx) { tx.Login.All().Count() }, wt.ErrUndeclared},
		{func(tx *DBTx) { _, _ = tx.Login.Insert(Login{}) }, wt.ErrUndeclared},
		{func(*DBTx) { cancel() }, context.Canceled},
	} {
		isError(t, db.Transact(ctx, func(tx *DBTx) error {
			tx.OnCommit(func() { t.Error("OnCommit ran after a rollback") })
			c.spoil(tx)
			return errorOf(tx.Doc.Insert(Doc{ID: "a"}))
		}, db.Doc), c.want)
		equal(t, db.Doc.Len()+db.Login.Len(), 0)
	}
	isError(t, db.Transact(t.Context(), func(*DBTx) error { return nil }, NewDB().Doc), wt.ErrUndeclared)
}

func TestTransactionInsideAnotherIsAnError(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	nothing := func(*DBTx) error { return nil }
	noError(t, db.Transact(t.Context(), func(*DBTx) error {
		isError(t, db.Transact(t.Context(), nothing, db.Doc), wt.ErrInTransaction)
		isError(t, db.Transact(t.Context(), nothing, db.Login), wt.ErrInTransaction)
		isError(t, db.Update(nothing), wt.ErrInTransaction)
		isError(t, errorOf(db.Login.InsertMany(nil)), wt.ErrInTransaction)
		isError(t, db.Account.Delete(1), wt.ErrInTransaction)
		return errorOf(db.Login.Insert(Login{Token: "a"}))
	}, db.Doc))
}

func TestCallbacksThatWriteEachOthersTablesDoNotHang(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	var arrived atomic.Int32
	meet := func(count int32) {
		for arrived.Add(1); arrived.Load() < count; {
			runtime.Gosched()
		}
	}
	failures := make([]error, 2)
	together(2, func(worker int) {
		failures[worker] = db.Transact(t.Context(), func(tx *DBTx) (err error) {
			defer meet(4)
			if worker == 0 {
				tx.Doc.Len()
				meet(2)
				return errorOf(db.Login.Insert(Login{}))
			}
			tx.Login.Len()
			meet(2)
			return errorOf(db.Doc.Insert(Doc{}))
		}, []wt.Table{db.Doc, db.Login}[worker])
	})
	isError(t, failures[0], wt.ErrInTransaction)
	isError(t, failures[1], wt.ErrInTransaction)
}

func TestOnCommitRunsInOrderOnceSyncedWithNoLock(t *testing.T) {
	db := opened(t, t.TempDir(), wt.WithSyncInterval(time.Hour))
	var calls []int
	noError(t, db.Update(func(tx *DBTx) error {
		tx.OnCommit(func() {
			calls = append(calls, int(db.Stats().SyncedEvent))
			noError(t, errorOf(db.Doc.All().Delete()))
		})
		tx.OnCommit(func() { calls = append(calls, 2) })
		return errorOf(tx.Doc.Insert(Doc{ID: "a"}))
	}))
	equal(t, calls, []int{1, 2})
}

// A world is whether account 1 is there, whether an order of it is, and a number in a table of its own.
type world struct {
	account, order bool
	number         int
}

// worldCalls has what each call does to the database and to the model. Both return what it saw.
var worldCalls = []struct {
	real  func(*DB) world
	model func(*world) world
}{
	{func(db *DB) world { return world{account: errorOf(db.Account.Insert(Account{ID: 1})) == nil} },
		func(w *world) (saw world) { saw.account, w.account = !w.account, true; return saw }},
	{func(db *DB) world { return world{account: db.Account.Delete(1) == nil} },
		func(w *world) (saw world) { saw.account, w.account, w.order = w.account, false, false; return saw }},
	{func(db *DB) world { return world{order: errorOf(db.Order.Upsert(Order{ID: 1, Account: 1})) == nil} },
		func(w *world) world { w.order = w.account; return world{order: w.order} }},
	{func(db *DB) world { return world{order: db.Order.Delete(1) == nil} },
		func(w *world) (saw world) { saw.order, w.order = w.order, false; return saw }},
	{func(db *DB) (saw world) {
		_ = db.Transact(context.Background(), func(tx *DBTx) error {
			saw.number = int(tx.Doc.Revision())
			runtime.Gosched()
			return errorOf(tx.Doc.Upsert(Doc{ID: "a"}))
		}, db.Doc)
		return saw
	}, func(w *world) world { w.number++; return world{number: w.number - 1} }},
	{func(db *DB) (saw world) {
		_ = db.Transact(context.Background(), func(tx *DBTx) error {
			saw = worldOf(tx.Account, tx.Order, tx.Doc)
			runtime.Gosched()
			return errors.Join(errorOf(tx.Order.Upsert(Order{ID: 1, Account: 1})), errorOf(tx.Account.Upsert(Account{ID: 1})),
				errorOf(tx.Doc.Upsert(Doc{ID: "a"})))
		}, db.Doc, db.Order)
		return saw
	}, func(w *world) (saw world) { saw, *w = *w, world{true, true, w.number + 1}; return saw }},
	{func(db *DB) world {
		v := db.View()
		defer v.Close()
		return worldOf(v.Account, v.Order, v.Doc)
	}, func(w *world) world { return *w }},
}

func worldOf(accounts AccountReader, orders OrderReader, docs DocReader) world {
	return world{found(accounts.Get(1)), found(orders.Get(1)), int(docs.Revision())}
}

func TestTransactionsAndReferencesAreLinearizable(t *testing.T) {
	spec := porcupine.Model{
		Step: func(state, input, output any) (bool, any) {
			next := state.(world)
			saw := worldCalls[input.(int)].model(&next)
			return saw == output.(world), next
		},
	}
	for seed := range uint64(scaled(16)) {
		db := closedAtEnd(t, NewDB())
		start := worldOf(db.Account, db.Order, db.Doc)
		spec.Init = func() any { return start }
		var clock atomic.Int64
		histories := make([][]porcupine.Operation, 4)
		together(len(histories), func(worker int) {
			rng := rand.New(rand.NewPCG(seed, uint64(worker)))
			for range 500 {
				kind, start := rng.IntN(len(worldCalls)), clock.Add(1)
				saw := worldCalls[kind].real(db)
				histories[worker] = append(histories[worker], porcupine.Operation{Input: kind, Output: saw, Call: start, Return: clock.Add(1)})
			}
		})
		if !porcupine.CheckOperations(spec, slices.Concat(histories...)) {
			t.Fatalf("seed %d: the history is not linearizable", seed)
		}
	}
}
