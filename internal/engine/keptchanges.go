package engine

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/worktable/worktable/persist/history"
)

// KeptChanges yields the changes to the query's rows that the table's history has from a time on, oldest first. The
// zero time takes in those that have none. It returns nil only if they are all there, or yield has stopped it.
// The table must have history.
func (q Query) KeptChanges(ctx context.Context, since time.Time, yield func(Change) bool) error {
	t := q.Table()
	if q.otherRowsDecide() {
		return t.Errorf("%w: KeptChanges cannot follow Offset, Limit, Of or Targets", errors.ErrUnsupported)
	}
	first := max(int64(since.Sub(time.Unix(0, 0))), 0) // unlike UnixNano, Sub saturates
	return q.run(ctx, "KeptChanges", yield, func(w *watch) error {
		present := q.handle.committedRevision()
		if err := t.syncSoFar(); err != nil {
			return err
		}
		for part, err := range t.keptCommits(ctx, first) {
			if err == nil && part.Revision > present {
				break
			}
			if err == nil && part.Revision != w.held.Revision {
				err = w.endCommit()
			}
			for i := 0; i < len(part.Changes) && part.Time >= first && err == nil; i++ {
				err = w.offer(w.judge(part.Changes[i].Before, part.Changes[i].After), part.Revision, part.Time)
			}
			if err != nil {
				return err
			}
		}
		return w.endCommit()
	})
}

// keptCommits may leave out the commits before a time.
func (t *Table) keptCommits(ctx context.Context, first int64) iter.Seq2[history.Commit, error] {
	if t.stored {
		return t.db.store.KeptChanges(ctx, t.number, first-1)
	}
	t.awaitInstallation()
	t.recent.mu.Lock()
	defer t.recent.mu.Unlock()
	return t.recent.since(t, t.recent.floor)
}
