package engine

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/worktable/worktable/wal/errs"
)

// A turn is the right to use a table in a transaction. A transaction takes all of its turns before it
// starts, by ascending table number, so no two can wait for each other.
type turn struct {
	queue *semaphore.Weighted // first come, first served
	owner atomic.Pointer[Tx]
	mark  atomic.Uint64 // see callback.go; only the owner changes it
}

func (t *turn) init() { t.queue = semaphore.NewWeighted(1) }

func (t *turn) markOrNew() uint64 {
	if t.mark.Load() == 0 {
		t.mark.Store(marks.Add(1))
	}
	return t.mark.Load()
}

// takeTurns waits for the turns of tx.declared. The caller has made sure that it is in no callback.
func (tx *Tx) takeTurns() error {
	for i, t := range tx.declared {
		if err := t.turn.queue.Acquire(tx.ctx, 1); err != nil {
			tx.declared = tx.declared[:i]
			tx.giveTurns()
			return err
		}
		t.turn.owner.Store(tx)
	}
	return nil
}

func (tx *Tx) giveTurns() {
	for _, t := range slices.Backward(tx.declared) {
		t.turn.owner.Store(nil)
		t.turn.queue.Release(1)
	}
	if tx.queue != nil {
		tx.queue.Unlock()
	}
}

// hold locks a mutex until the turns are given back.
func (tx *Tx) hold(queue *sync.Mutex) {
	queue.Lock()
	tx.queue = queue
}

// refuseNesting fails inside a callback of db. Reading the stack is slow, so it looks first whether any
// transaction is running.
func (db *DB) refuseNesting(what string) error {
	if slices.ContainsFunc(db.tables, func(t *Table) bool { return t.turn.owner.Load() != nil }) && db.insideCallback() {
		return errNested(what)
	}
	return nil
}

func errNested(what string) error {
	return fmt.Errorf("%s on the database was %w of its own, and could wait for it forever", what, errs.ErrInTransaction)
}

// takeEveryTurn is for callers that have no context. They queue at a plain mutex first, which lets a
// running goroutine go again, where the turns would switch to another one for every transaction.
func (db *DB) takeEveryTurn(what string) (*Tx, error) {
	if err := db.refuseNesting(what); err != nil {
		return nil, err
	}
	tx := &Tx{db: db, ctx: context.Background(), declared: db.tables}
	tx.hold(&db.everyTurn)
	return tx, tx.takeTurns()
}

// betweenTransactions runs fn while no transaction runs.
func (db *DB) betweenTransactions(what string, fn func()) error {
	tx, err := db.takeEveryTurn(what)
	if err != nil {
		return err
	}
	defer tx.giveTurns()
	fn()
	return nil
}

// closure returns the tables, and those that references tie to them, by ascending number.
func (db *DB) closure(tables []*Table) ([]*Table, error) {
	for _, t := range tables {
		if t == nil || t.db != db {
			return nil, fmt.Errorf("%w: Transact was given a table that is not of this database", errs.ErrUndeclared)
		}
	}
	switch len(tables) {
	case 0:
		return db.tables, nil
	case 1:
		return tables[0].group, nil
	}
	var all []*Table
	for _, t := range tables {
		all = append(all, t.group...)
	}
	slices.SortFunc(all, byNumber)
	return slices.Compact(all), nil
}

func byNumber(a, b *Table) int { return a.number - b.number }
