package engine

import (
	"context"
	"iter"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// A stored table's history is in the store's files, and any other table's is in a recentHistory.

// syncSoFar waits until every commit that is published is on disk.
func (t *Table) syncSoFar() error {
	if t.log == nil {
		return nil
	}
	return t.db.syncThrough(t.log.Last())
}

func (t *Table) errCompacted(after uint64) error {
	if t.plan.Table.History == 0 {
		return t.Errorf("%w after revision %d, since the table has no history=", errs.ErrCompacted, after)
	}
	return t.Errorf("%w after revision %d", errs.ErrCompacted, after)
}

// commitsBetween yields the commits above one revision and up to another, which must be synced.
func (t *Table) commitsBetween(ctx context.Context, after, through uint64) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		if after == through {
			return
		}
		var commits iter.Seq2[history.Commit, error]
		switch {
		case t.plan.Table.History == 0:
			yield(history.Commit{}, t.errCompacted(after))
			return
		case t.stored:
			commits = t.db.store.Changes(ctx, t.number, after)
		default:
			commits = t.recent.since(t, after)
		}
		for commit, err := range commits {
			if err == nil && commit.Revision > through {
				break
			}
			if !yield(commit, err) || err != nil || commit.Revision == through {
				return
			}
		}
		yield(history.Commit{}, t.errCompacted(after)) // what was kept does not reach the present
	}
}

// History yields the kept changes of the row with a primary key, oldest first. In a view or transaction
// they end with the last commit before it.
func (h *Handle) History(ctx context.Context, args []keyplan.Arg, yield func(Change) bool) error {
	t := h.table
	key, err := new(Scratch).keyOf(&t.primary, args)
	through := h.committedRevision()
	if err != nil || t.plan.Table.History == 0 {
		return nil // no row ever had an invalid key
	}
	if h.view != nil {
		h.view.reads.noteHistory(t, key)
	}
	if h.tx != nil || !t.isHeldBack() { // any other reader has seen only what is synced
		if err := t.syncSoFar(); err != nil {
			return err
		}
	}
	for commit, err := range t.commitsOfRow(ctx, key) {
		if err != nil || commit.Revision > through {
			return err
		}
		for _, c := range commit.Changes {
			change := changeOf(c.Before, c.After, commit.Revision)
			change.Last = true
			if !yield(change) {
				return nil
			}
		}
	}
	return nil
}

// commitsOfRow yields what is kept of a row, up to the last commit that is synced at least.
func (t *Table) commitsOfRow(ctx context.Context, key string) iter.Seq2[history.Commit, error] {
	if !t.stored {
		return t.recent.ofRow(key)
	}
	return t.db.store.RowChanges(ctx, t.number, key)
}

// rowChangedAfter reports whether a row's history goes on beyond a revision. One that cannot be read does not.
func (t *Table) rowChangedAfter(key string, revision uint64) bool {
	if t.syncSoFar() != nil {
		return false
	}
	for commit, err := range t.commitsOfRow(context.Background(), key) {
		if err != nil || commit.Revision > revision {
			return err == nil
		}
	}
	return false
}

func (h *Handle) committedRevision() uint64 {
	if h.reading() != nil {
		return h.table.revision
	}
	return h.totals().revision
}

// ReportHistoryError is for a caller of History that has no error to return.
func (h *Handle) ReportHistoryError(err error) {
	h.table.db.logger().Error("worktable: a row's history could not be read", "table", h.table.plan.Table.Name, "error", err)
}
