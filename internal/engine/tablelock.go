package engine

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/worktable/worktable/wal/errs"
)

// A tableLock keeps other transactions away from a table. A transaction takes the locks of all its
// tables before it starts, by ascending table number, so no two can wait for each other.
type tableLock struct {
	queue   *semaphore.Weighted // first come, first served
	owner   atomic.Pointer[Tx]
	waiters atomic.Int32 // for this lock, or at the table's gate
}

func (l *tableLock) init() { l.queue = semaphore.NewWeighted(1) }

// beginWait makes sure that the end of a transaction's context ends the caller's wait for it. Watching a
// context is a good part of a small transaction's cost, so it is done only once someone waits. The waiter
// counts itself before it looks for an owner, and an owner names itself before it looks at the count,
// so at least one of them sees the other.
func (l *tableLock) beginWait() {
	l.waiters.Add(1)
	if owner := l.owner.Load(); owner != nil {
		owner.watchContext()
	}
}

func (l *tableLock) endWait() { l.waiters.Add(-1) }

// take reports whether tx has got the lock. It gives up only when the context ends.
func (l *tableLock) take(ctx context.Context, tx *Tx) bool {
	if !l.queue.TryAcquire(1) {
		l.beginWait()
		err := l.queue.Acquire(ctx, 1)
		l.endWait()
		if err != nil {
			return false
		}
	}
	l.owner.Store(tx)
	if l.waiters.Load() > 0 {
		tx.watchContext()
	}
	return true
}

// lockTables takes the locks of all the declared tables, or of none.
func (tx *Tx) lockTables(ctx context.Context) bool {
	for i, t := range tx.declared {
		if !t.lock.take(ctx, tx) {
			unlockTables(tx.declared[:i])
			return false
		}
	}
	return true
}

func unlockTables(tables []*Table) {
	for _, t := range slices.Backward(tables) {
		t.lock.owner.Store(nil)
		t.lock.queue.Release(1)
	}
}

// declares reports whether the transaction may use a table of its database.
func (tx *Tx) declares(t *Table) bool {
	return len(tx.declared) == len(tx.db.tables) || slices.Contains(tx.declared, t)
}

// closure returns the tables, and those that references tie to them, by ascending number.
func (db *DB) closure(tables []*Table) ([]*Table, error) {
	for _, t := range tables {
		if t == nil || t.db != db {
			return nil, fmt.Errorf("%w: a transaction was given a table that is not of this database", errs.ErrUndeclared)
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
