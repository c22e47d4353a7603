package impl

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// Update runs fn as a transaction.
func Update(db DB, fn func(Scope) error) error { return engine.Of(db.engineRef).Update(fn) }

// Transact runs fn as a transaction on some tables, or on all if none is given.
func Transact(ctx context.Context, db DB, tables []wt.Table, fn func(Scope) error) error {
	var few [4]*engine.Table
	declared, err := appendTables(few[:0], tables)
	if err != nil {
		return err
	}
	return engine.Of(db.engineRef).Transact(ctx, declared, fn)
}

// Begin starts a transaction on some tables, or on all if none is given.
func Begin(ctx context.Context, db DB, tables []wt.Table) (Scope, error) {
	var few [4]*engine.Table
	declared, err := appendTables(few[:0], tables)
	if err != nil {
		return Scope{}, err
	}
	return engine.Of(db.engineRef).Begin(ctx, declared)
}

func appendTables(declared []*engine.Table, tables []wt.Table) ([]*engine.Table, error) {
	for _, table := range tables {
		if table == nil {
			return nil, fmt.Errorf("%w: a transaction was given a nil table", wt.ErrUndeclared)
		}
		declared = append(declared, engine.TableOf(table))
	}
	return declared, nil
}

// Fork returns a transaction that starts from the database or a view, and can never commit.
func Fork(s Scope) Scope { return s.Fork() }

// Commit ends a transaction from Begin.
func Commit(s Scope) error { return s.Commit() }

// Rollback ends a transaction from Begin, or a fork.
func Rollback(s Scope) { s.Rollback() }

// OnCommit has fn called once the scope's transaction is on disk.
func OnCommit(s Scope, fn func()) { s.OnCommit(fn) }

// Changes streams the net changes that a transaction has made to the table so far.
//
//go:noinline
func Changes[R any](t *Table) iter.Seq[wt.Change[R]] {
	return func(yield func(wt.Change[R]) bool) {
		var change wt.Change[R]
		t.handle.Changes(func(c engine.Change) bool {
			change.Kind, change.Revision, change.Last = t.row.decodeChange(c, &change.Old, &change.New)
			return yield(change)
		})
	}
}

// ViewAt returns the tables that have history, as they were at a time.
func ViewAt(db DB, at time.Time) (Scope, error) {
	return engine.Of(db.engineRef).ViewAt(context.Background(), at)
}

// ViewAt returns the table as it was at a revision.
func (t *Table) ViewAt(revision uint64) (Scope, error) {
	return t.handle.ViewAt(context.Background(), revision)
}
