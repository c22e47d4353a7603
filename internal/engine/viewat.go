package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/wal/errs"
)

// A view of the past is a view of the present with an overlay on each of its tables, in which every row that
// has changed since is written back as it was. So it costs time and memory for those changes alone. No row
// is written afterwards, so any number of goroutines may read them.

// ViewAt returns a view of the tables that have history, with exactly the commits up to a time. The scope must
// be given to CloseView.
func (db *DB) ViewAt(ctx context.Context, at time.Time) (Scope, error) {
	tables := slices.DeleteFunc(slices.Clone(db.tables), func(t *Table) bool { return t.plan.Table.History == 0 })
	return db.viewAtTime(ctx, tables, at)
}

// ViewAtTime is DB.ViewAt for one table, so it does not depend on what the others keep.
func (t *Table) ViewAtTime(ctx context.Context, at time.Time) (Handle, Scope, error) {
	scope, err := t.db.viewAtTime(ctx, []*Table{t}, at)
	if err != nil {
		return Handle{}, Scope{}, err
	}
	return scope.Handle(t.number), scope, nil
}

func (db *DB) viewAtTime(ctx context.Context, tables []*Table, at time.Time) (Scope, error) {
	// A commit may have a time before at and still be on its way to readers. It holds revising until it is published.
	for _, t := range tables {
		t.revising.Lock()
		t.revising.Unlock() //nolint:staticcheck // getting the lock shows that its last holder has published
	}
	_ = db.settle(roundFor(tables), nil) // a commit that could not be synced does not belong in the view
	return db.viewOfPast(ctx, tables, func(t *Table, present uint64) (uint64, error) {
		revision, err := t.revisionAt(ctx, at)
		return min(revision, present), err
	})
}

// lockRevising and unlockRevising enclose the part of a transaction's commit in which it has a time and is not
// yet published.
func (tx *Tx) lockRevising() {
	for _, w := range tx.used {
		if w.table.plan.Table.History > 0 {
			w.table.revising.Lock()
		}
	}
}

func (tx *Tx) unlockRevising() {
	for _, w := range tx.used {
		if w.table.plan.Table.History > 0 {
			w.table.revising.Unlock()
		}
	}
}

// ViewAt returns a view of the handle's table alone, as it was at a revision. The scope must be given to
// CloseView.
func (h *Handle) ViewAt(ctx context.Context, revision uint64) (Scope, error) {
	t := h.table
	return t.db.viewOfPast(ctx, []*Table{t}, func(_ *Table, present uint64) (uint64, error) {
		if revision > present {
			return 0, t.Errorf("%w: it is at revision %d, and has not had %d", errs.ErrCompacted, present, revision)
		}
		return revision, nil
	})
}

// viewOfPast takes some tables back to the revisions that revisionOf chooses, given their present ones.
func (db *DB) viewOfPast(ctx context.Context, tables []*Table, revisionOf func(t *Table, present uint64) (uint64, error)) (Scope, error) {
	snapshots := db.acquireAllShown()
	for i, t := range db.tables {
		if !slices.Contains(tables, t) {
			snapshots[i].release()
			snapshots[i] = nil
		}
	}
	hold, past := db.hold(snapshots), make([]*txTable, len(db.tables))
	undoing := &Tx{db: db, base: hold}
	for _, t := range tables {
		w := newOverlaid(undoing, t)
		if err := w.goBack(ctx, revisionOf); err != nil {
			hold.release()
			return Scope{}, err
		}
		past[t.number] = w
	}
	hold.past = past
	return hold.scope(), nil
}

// goBack undoes the commits after a revision, in an overlay that is still empty.
func (w *txTable) goBack(ctx context.Context, revisionOf func(t *Table, present uint64) (uint64, error)) (err error) {
	t, present := w.table, w.overlay.snapshot.revision
	if !t.isHeldBack() { // the history in the files ends with what is synced
		if err := t.syncSoFar(); err != nil {
			return err
		}
	}
	if w.revision, err = revisionOf(t, present); err != nil {
		return err
	}
	// Reading the history takes about as long as undoing it, so the two run side by side.
	group, ctx := errgroup.WithContext(ctx)
	batches, after := make(chan []history.Change, 2), w.revision
	group.Go(func() error {
		defer close(batches)
		return sendChanges(ctx, t.commitsBetween(ctx, after, present, t.numbering.earliest), batches)
	})
	group.Go(func() error {
		s := borrowScratch()
		defer s.giveBack()
		for batch := range batches {
			w.writes.reserve(len(batch))
			for changes := range slices.Chunk(batch, warmKeys) {
				if err := w.undo(s, changes); err != nil {
					return err
				}
			}
		}
		return nil
	})
	return group.Wait()
}

// changesPerBatch is enough that handing a batch to another goroutine costs next to nothing.
const changesPerBatch = 1024

// sendChanges sends the changes of some commits, in order.
func sendChanges(ctx context.Context, commits iter.Seq2[history.Commit, error], batches chan<- []history.Change) error {
	var batch []history.Change
	send := func() error {
		select {
		case batches <- batch:
			batch = nil
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	for commit, err := range commits {
		if batch == nil {
			batch = slices.Clip(commit.Changes)
		} else {
			batch = append(batch, commit.Changes...)
		}
		if err == nil && len(batch) >= changesPerBatch {
			err = send()
		}
		if err != nil {
			return err
		}
	}
	return send()
}

// undo writes rows back as they were before some changes, except those of which an earlier change has been
// undone. The past was valid, so it checks nothing, and it leaves all but the primary index to be built when
// they are first read.
func (w *txTable) undo(s *Scratch, changes []history.Change) error {
	var rows [warmKeys]string
	for i, change := range changes {
		rows[i] = cmp.Or(change.Before, change.After)
	}
	w.overlay.snapshot.contents.warmRows(s, rows[:len(changes)])
	primary := w.privateIndex(0)
	for i, change := range changes {
		key, err := s.primaryKey(w.table, rows[i])
		if err != nil {
			return err
		}
		link := uint32(len(w.writes.changes))
		switch undone, present := w.lookupBeneath(s, primary, key, latestStep); {
		case undone != noLink:
		case present != nil:
			w.overlay.hide(present, link)
			w.added--
			w.writeBack(link, present, change.Before)
		case !primary.entries.HasRoom():
			return w.table.indexFull(primary)
		default: // even if the row came and went, its entry marks it as undone
			if _, marked := primary.entries.Insert(key, link); !marked {
				w.writeBack(link, nil, change.Before)
			}
		}
	}
	return nil
}

func (w *txTable) writeBack(link uint32, present *version, row string) {
	var was *version
	if row != "" {
		was = newVersion(row)
		w.added++
	}
	w.writes.write(-1, link, present, was)
}

// pastOf returns the overlay that takes a table back, or nil unless the view is of the past. It panics if the
// view does not have the table.
func (v *viewHold) pastOf(t *Table) *txTable {
	if v.past == nil {
		return nil
	}
	if v.past[t.number] == nil {
		panic(t.notInPast())
	}
	return v.past[t.number]
}

// lacks reports whether a view of the past has left a table out.
func (v *viewHold) lacks(t *Table) bool { return v.past != nil && v.past[t.number] == nil }

func (t *Table) notInPast() error {
	return t.Errorf("%w: a view at a time has only the tables with history=, and one at a revision only that table", errs.ErrUndeclared)
}
