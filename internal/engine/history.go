package engine

import (
	"context"
	"errors"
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

// checkResumable refuses a revision at which a consumer cannot know the table, whatever history is kept.
func (t *Table) checkResumable(revision, present, oldest uint64) error {
	switch {
	case revision > present:
		return t.Errorf("%w: revision %d is ahead of the table, which is at %d", errs.ErrCompacted, revision, present)
	case revision < oldest:
		return t.Errorf("%w after revision %d, since a change of schema has altered the table at %d", errs.ErrCompacted, revision, oldest)
	case revision < present && t.plan.Table.History == 0:
		return t.errCompacted(revision)
	}
	return nil
}

// commitsBetween yields the commits above one revision and up to another, which must be synced. A large
// one comes in parts. oldest is the table's horizon for a consumer, and its earliest revision for a view.
func (t *Table) commitsBetween(ctx context.Context, after, through, oldest uint64) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		if err := t.checkResumable(after, through, oldest); err != nil {
			yield(history.Commit{}, err)
			return
		}
		if after == through {
			return
		}
		commits, reached := t.recent.since(t, after), after
		if t.stored {
			commits = t.db.store.Changes(ctx, t.number, after)
		}
		for commit, err := range commits {
			if err == nil && commit.Revision > through {
				break
			}
			// The revision just before a commit is a way to ask for that commit, and was never given.
			if err == nil && reached == after && max(commit.Previous, oldest) < after && after < commit.Revision-1 {
				err = t.Errorf("%w: revision %d was lost, as by a restore, and the table has gone on without it", errs.ErrCompacted, after)
			}
			if reached = commit.Revision; !yield(commit, err) || err != nil {
				return
			}
		}
		if reached != through {
			yield(history.Commit{}, t.errCompacted(after))
		}
	}
}

// History yields the kept changes of the row with a primary key, oldest first. In a view or transaction
// they end with the last commit before it. It returns nil only if they are all there, or yield has stopped it.
func (h *Handle) History(ctx context.Context, args []keyplan.Arg, yield func(Change) bool) error {
	t := h.table
	if err := h.checkOpen(); err != nil {
		return err
	}
	if h.tx != nil && h.tx.base == nil && t.Replicated() {
		return t.Errorf("%w: a command cannot read History, since each node frees that by its own clock", errors.ErrUnsupported)
	}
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
			change.Time, change.Last = commit.Time, true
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
		t.awaitInstallation()
		return t.recent.ofRow(key)
	}
	return t.db.store.RowChanges(ctx, t.number, key)
}

// rowChangedAfter reports whether a row's history goes on beyond a revision. One that cannot be read
// counts as changed, so that the waiter reads it again and gets the error.
func (t *Table) rowChangedAfter(key string, revision uint64) bool {
	if t.syncSoFar() != nil {
		return true
	}
	for commit, err := range t.commitsOfRow(context.Background(), key) {
		if err != nil || commit.Revision > revision {
			return true
		}
	}
	return false
}

func (h *Handle) committedRevision() uint64 {
	if h.tx != nil {
		h.tx.lock()
		defer h.unlock()
	}
	if w := h.reading(); w != nil {
		return w.committed().revision
	}
	return h.totals().revision
}
