package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/wal/errs"
)

// A Tx is a transaction. It holds the turn of every table that it may use, and the gate of every one
// that it has used, until it ends. That makes it serializable.
//
// Only its own goroutine touches it, except that point reads look at it while it is being published.
type Tx struct {
	db       *DB
	ctx      context.Context // ends its waits for turns and claims, and then rolls it back
	declared []*Table        // whose turns it holds, by ascending number
	queue    *sync.Mutex     // db.everyTurn or db.queryCallbacks, if it holds one
	bare     bool            // its function runs no callback of the user's
	used     []*txTable      // by ascending number
	fewUsed  [2]*txTable

	undo     undoLog
	bytes    int64 // of the rows that it has written
	doom     error // why it must roll back, whatever its callback returns
	onCommit []func()

	ended   atomic.Bool
	visible atomic.Bool // the instant of the commit, for point reads of all its tables
}

// Update runs fn once, as a transaction that may use any table.
func (db *DB) Update(fn func(Scope) error) error {
	tx, err := db.takeEveryTurn("a transaction")
	if err != nil {
		return err
	}
	return tx.complete(fn)
}

// Transact is Update for some tables, or for all if there are none. The context ends the wait for them.
func (db *DB) Transact(ctx context.Context, tables []*Table, fn func(Scope) error) error {
	declared, err := db.closure(tables)
	if err != nil {
		return err
	}
	// Unlike refuseNesting, this touches nothing that transactions on other tables write.
	if db.insideCallback() {
		return errNested("a transaction")
	}
	tx := &Tx{db: db, ctx: ctx, declared: declared}
	if err := tx.takeTurns(); err != nil {
		return err
	}
	return tx.complete(fn)
}

// transactOn runs a call on one table as a transaction.
//
// A query's callback has no transaction to write through, so its writes to other tables must not fail for
// meeting one. They wait for one that is bare, and those that are not run one at a time.
func (db *DB) transactOn(ctx context.Context, t *Table, bare bool, fn func(Scope) error) error {
	if err := db.refuseNesting("a transaction"); err != nil {
		return err
	}
	tx := &Tx{db: db, ctx: ctx, declared: t.group, bare: bare}
	if err := tx.takeTurns(); err != nil {
		return err
	}
	if !bare {
		tx.hold(&db.queryCallbacks)
	}
	return tx.complete(fn)
}

// complete runs a transaction that has its turns, waits for the disk, and calls its OnCommit functions.
func (tx *Tx) complete(fn func(Scope) error) error {
	event, err := tx.run(fn)
	stored := slices.ContainsFunc(tx.used, func(w *txTable) bool { return w.table.log != nil })
	var round uint64
	for _, w := range tx.used {
		round = max(round, roundFor(w.table.group))
		w.recycle()
	}
	tx.used = nil
	err = tx.db.settle(round, err)
	if err != nil || len(tx.onCommit) == 0 {
		return err
	}
	if stored {
		if event == 0 {
			event = tx.db.log.Last()
		}
		if err := tx.db.syncThrough(event); err != nil {
			return err
		}
	}
	for _, hook := range tx.onCommit {
		tx.db.runHook(hook)
	}
	return nil
}

// run lets go of every lock, whichever way fn leaves.
func (tx *Tx) run(fn func(Scope) error) (event uint64, err error) {
	s := borrowScratch()
	first := &tx.declared[0].turn
	returned := false
	defer func() {
		if !returned {
			// Deferred calls further up run on top of the callback's frames, which must mean nothing now.
			first.mark.Store(0)
		}
		tx.finish(s)
		s.giveBack()
	}()
	err = tx.db.CheckOpen()
	if err == nil {
		err = enterCallback(first.markOrNew(), tx, fn)
	}
	returned = true
	switch {
	case tx.doom != nil && !errors.Is(err, errs.ErrUndeclared):
		return 0, errors.Join(tx.doom, err)
	case err != nil:
		return 0, err
	}
	return tx.commit(s)
}

// OnCommit has fn called once the scope's transaction is on disk.
func (s Scope) OnCommit(fn func()) {
	if s.tx.ended.Load() {
		panic(fmt.Errorf("OnCommit: the transaction has ended: %w", errs.ErrClosed))
	}
	if fn != nil {
		s.tx.onCommit = append(s.tx.onCommit, fn)
	}
}

// use returns the transaction's part in a table. The first call closes the table's gate.
func (tx *Tx) use(t *Table) (*txTable, error) {
	if tx.ended.Load() {
		return nil, t.ended("transaction")
	}
	at := 0
	for ; at < len(tx.used) && tx.used[at].table.number <= t.number; at++ {
		if tx.used[at].table == t {
			return tx.used[at], nil
		}
	}
	if t.turn.owner.Load() != tx {
		if tx.doom == nil {
			tx.doom = t.Errorf("%w: name it in the call of Transact", errs.ErrUndeclared)
		}
		return nil, tx.doom
	}
	t.claims.yieldToAll(tx.ctx)
	t.closeGate()
	t.gate.holder.Store(tx)
	if tx.used == nil {
		tx.used, tx.undo.writes = tx.fewUsed[:0], tx.undo.few[:0]
	}
	w := newTxTable(tx, t)
	tx.used = slices.Insert(tx.used, at, w)
	return w, nil
}

// write is use for a table that is about to be written.
func (tx *Tx) write(t *Table) (*txTable, error) {
	w, err := tx.use(t)
	if err != nil {
		return nil, err
	}
	return w, t.transactionRefusal()
}
