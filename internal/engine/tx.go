package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/wal/errs"
)

// A Tx is a transaction. It holds the lock of every table that it may use, and the gate of every one that
// it has used, until it ends. That makes it serializable. txend.go explains how it commits.
//
// One goroutine at a time uses it. Point reads look at it while it is being published, and txcancel.go
// says how another goroutine can roll it back.
type Tx struct {
	db       *DB
	ctx      context.Context // ends its waits, and rolls it back
	declared []*Table        // the tables that it may use, by ascending number
	queue    *sync.Mutex     // db.updates or db.queryCallbacks, if it holds one
	used     []*txTable      // by ascending number
	fewUsed  [2]*txTable

	// base is what it reads from if it holds no locks: it is then a fork, or has been cancelled.
	base *viewHold

	undo     undoLog
	keptKeys map[rowInIndex]rowEntries // see keptEntries
	bytes    int64                     // of the rows that it has written
	doom     error                     // why it must roll back, whatever its callback returns
	onCommit []func()
	activity activity
	cancellation

	noUserCode bool // its function is the library's own, and so waits for nothing
	byHand     bool // it came from Begin or Fork
	isFork     bool
	inModify   bool // it was begun from a callback of Modify

	notHandedOver atomic.Bool // its goroutine has waited in vain for another to take it; see waitOutside
	ended         atomic.Bool
	visible       atomic.Bool // the instant of the commit, for point reads of all its tables
}

// Update runs fn once, as a transaction that may use any table.
func (db *DB) Update(fn func(Scope) error) error {
	tx := &Tx{db: db, ctx: context.Background(), declared: db.tables}
	if err := tx.begin("a transaction", &db.updates); err != nil {
		return err
	}
	return tx.run(fn)
}

// Transact is Update for some tables, or for all if there are none. The end of the context rolls it back.
func (db *DB) Transact(ctx context.Context, tables []*Table, fn func(Scope) error) error {
	declared, err := db.closure(tables)
	if err != nil {
		return err
	}
	tx := &Tx{db: db, ctx: ctx, declared: declared}
	if err := tx.begin("a transaction", nil); err != nil {
		return err
	}
	return tx.run(fn)
}

// transactOn runs a call on one table as a transaction.
//
// A query's callback has no transaction to write through, so its writes to other tables must not fail for
// meeting another query's. That is why the calls that run the user's code go one at a time.
func (db *DB) transactOn(ctx context.Context, t *Table, noUserCode bool, fn func(Scope) error) error {
	tx := &Tx{db: db, ctx: ctx, declared: t.group, noUserCode: noUserCode}
	if err := tx.begin("a transaction", nil); err != nil {
		return err
	}
	if !noUserCode {
		db.queryCallbacks.Lock()
		tx.queue = &db.queryCallbacks
	}
	return tx.run(fn)
}

// betweenTransactions runs fn while no transaction runs.
func (db *DB) betweenTransactions(what string, fn func()) error {
	tx := &Tx{db: db, ctx: context.Background(), declared: db.tables}
	if err := tx.begin(what, &db.updates); err != nil {
		return err
	}
	defer tx.abandon()
	fn()
	return nil
}

// begin takes the locks of the declared tables.
//
// Callers without a context wait at a plain mutex first, which they pass as queue. That lets a running
// goroutine go again, where the tables' locks would switch to another one for every transaction.
func (tx *Tx) begin(what string, queue *sync.Mutex) error {
	tx.guarded = tx.byHand || tx.ctx.Done() != nil && !tx.noUserCode
	tx.lock()
	defer tx.unlock()
	locked := false
	if mayBeBusy() {
		tx.inModify = findActivity(func(a *activity) bool { return a.modify != nil }) != nil
		own := tx.db.enclosing(nil)
		if locked = own != nil && own.byHand && tx.lockBeside(); !locked && tx.db.enclosing(nil) != nil {
			return tx.neverBegun(errNested(what))
		}
	}
	if !locked && queue != nil {
		queue.Lock()
		tx.queue = queue
	}
	if !locked && (tx.ctx.Err() != nil || !tx.lockTables(tx.ctx)) {
		return tx.neverBegun(nil)
	}
	tx.activity.tx = tx
	if tx.byHand {
		tx.activity.begin()
	} else {
		tx.activity.beginOwn()
	}
	return nil
}

// neverBegun ends a transaction that did not get its locks. It returns the context's error if there is one.
func (tx *Tx) neverBegun(err error) error {
	tx.ended.Store(true)
	tx.stopWatching()
	if ended := tx.ctx.Err(); ended != nil {
		return ended
	}
	return err
}

// run calls the function of a transaction that has begun, and ends it whichever way the function leaves.
func (tx *Tx) run(fn func(Scope) error) error {
	defer tx.abandon()
	err := tx.db.CheckOpen()
	if err == nil {
		err = fn(Scope{db: tx.db, tx: tx})
	}
	return tx.complete(err, tx.onCommit)
}

// OnCommit has fn called once the scope's transaction is on disk.
func (s Scope) OnCommit(fn func()) {
	if s.tx.ended.Load() {
		panic(fmt.Errorf("OnCommit: %w", errTransactionEnded))
	}
	switch {
	case fn == nil:
	case s.anchor != nil:
		s.anchor.onCommit = append(s.anchor.onCommit, fn)
	default:
		s.tx.onCommit = append(s.tx.onCommit, fn)
	}
}

var errTransactionEnded = fmt.Errorf("the transaction has ended: %w", errs.ErrClosed)

// use returns the transaction's part in a table. The first call closes the table's gate.
func (tx *Tx) use(t *Table) (*txTable, error) {
	tx.lock()
	defer tx.unlock()
	if tx.ended.Load() {
		return nil, t.ended("transaction")
	}
	at := 0
	for ; at < len(tx.used) && tx.used[at].table.number <= t.number; at++ {
		if tx.used[at].table == t {
			return tx.used[at], nil
		}
	}
	t.noteUse()
	var w *txTable
	switch {
	case !tx.declares(t):
		if tx.doom == nil {
			tx.doom = t.Errorf("%w: name it when you start the transaction", errs.ErrUndeclared)
		}
		return nil, tx.doom
	case tx.base != nil && tx.base.lacks(t):
		return nil, t.notInPast()
	case tx.base != nil:
		w = newOverlaid(tx, t)
	default:
		t.claims.yieldToAll(tx.ctx)
		t.closeGate()
		t.gate.holder.Store(tx)
		w = newTxTable(tx, t)
	}
	if tx.used == nil {
		tx.used, tx.undo.writes = tx.fewUsed[:0], tx.undo.few[:0]
	}
	tx.used = slices.Insert(tx.used, at, w)
	return w, nil
}

// write is use for a table that is about to be written.
func (tx *Tx) write(t *Table) (*txTable, error) {
	tx.lock()
	defer tx.unlock()
	w, err := tx.use(t)
	if err != nil {
		return nil, err
	}
	return w, w.refusal()
}

// refusal returns why the transaction may not write the table, if it may not.
func (w *txTable) refusal() error {
	switch tx := w.tx; {
	case tx.ended.Load():
		return w.table.ended("transaction")
	case tx.isFork:
		return nil
	case tx.guarded && tx.ctx.Err() != nil:
		return w.table.Errorf("%w: %w", errTransactionEnded, tx.ctx.Err())
	}
	return w.table.transactionRefusal()
}
