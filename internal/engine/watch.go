package engine

import (
	"cmp"
	"context"
	"errors"
)

// A Change is one step of a watch, as wt.Change describes it. Its rows are encoded, and "" if absent.
type Change struct {
	Kind     ChangeKind
	Old, New string
	Outside  string // of a row that has entered or left the query: what it was before, or is now
	Revision uint64
	Time     int64 // in Unix nanoseconds, or 0
	Last     bool
}

// ChangeKind has the values of wt.ChangeKind.
type ChangeKind uint8

// The kinds of change.
const (
	Existing ChangeKind = iota + 1
	Synced
	Inserted
	Updated
	Deleted
)

func changeOf(before, after string, revision uint64) Change {
	change := Change{Kind: Updated, Old: before, New: after, Revision: revision}
	switch {
	case before == "":
		change.Kind = Inserted
	case after == "":
		change.Kind = Deleted
	}
	return change
}

// errStopped ends a watch whose loop has broken off.
var errStopped = errors.New("the loop has ended")

// A watch puts changes through a query. Its filters run here, in the watcher's goroutine, never in a
// writer's.
type watch struct {
	query   Query
	spans   []Span  // outside which no commit matters to it
	rows    *rowSet // tests a row for all but Where; nil if other rows decide, for which see watchreplay.go
	ctx     context.Context
	yield   func(Change) bool
	decoded any    // the row that Where looks at
	held    Change // until it is known whether it is the last of its commit

	passed uint64 // every commit up to this revision is dealt with
	told   uint64 // the revision of the last change that had Last
}

func (q *Query) run(ctx context.Context, call string, yield func(Change) bool, follow func(*watch) error) error {
	h, t := q.handle, q.Table()
	if err := q.checkWatchable(call); err != nil {
		return err
	}
	if err := h.checkOpen(); err != nil {
		return err
	}
	if h.view != nil || h.tx != nil {
		return t.Errorf("%w: %s follows the database, not a view or a transaction", errors.ErrUnsupported, call)
	}
	if err := cmp.Or(t.db.CheckOpen(), t.db.ended()); err != nil {
		return t.Errorf("%w", err)
	}
	e := newEvaluation()
	defer e.close()
	w := &watch{query: *q, ctx: ctx, yield: yield}
	if q.otherRowsDecide() {
		w.spans = q.spansOfOperands()
	} else {
		w.spans, w.rows = e.cover(&w.query), e.setOf(w.query.withoutWhere())
	}
	err := follow(w)
	if errors.Is(err, errStopped) {
		return nil
	}
	return err
}

// Watch yields the query's rows unless told to skip them, then Synced, and then every change. It returns
// nil only if yield has stopped it.
func (q Query) Watch(ctx context.Context, skipExisting bool, yield func(Change) bool) error {
	return q.run(ctx, "Watch", yield, func(w *watch) error {
		snap, watcher := q.Table().watch(w.spans...)
		defer watcher.close()
		if err := q.Table().db.awaitShown(ctx, watcher.joinedIn); err != nil {
			snap.release()
			return err
		}
		w.passed = snap.revision
		if skipExisting {
			snap.release()
		} else if err := w.sendExisting(snap); err != nil {
			return err
		}
		if err := w.sendSynced(); err != nil {
			return err
		}
		return w.follow(watcher)
	})
}

// follow yields the feed's commits, until an error or one of the watcher's ticks.
func (w *watch) follow(watcher *watcher) error {
	for {
		commits, err := watcher.wait(w.ctx)
		if len(commits) == 0 {
			return err
		}
		if w.rows == nil {
			err = w.replayFeed(watcher)
		} else {
			err = w.offerCommits(watcher, commits)
		}
		if err != nil {
			return err
		}
	}
}

func (w *watch) offerCommits(watcher *watcher, commits []queuedCommit) error {
	for i := range commits {
		commit := &commits[i]
		if err := watcher.awaitCommit(w.ctx, commit); err != nil {
			return err
		}
		for _, change := range commit.changes() {
			if err := w.offer(w.judge(change.before.row(), change.after.row()), commit.revision, commit.time); err != nil {
				return err
			}
		}
		if err := w.endCommit(); err != nil {
			return err
		}
		w.passed = commit.revision
	}
	return nil
}

// awaitCommit waits until the watcher may tell of a commit.
func (w *watcher) awaitCommit(ctx context.Context, commit *queuedCommit) error {
	err := w.table.db.awaitShown(ctx, commit.round)
	if err == nil && w.exact { // also under a sync interval
		err = w.table.db.syncThrough(commit.event)
	}
	return err
}

func (w *watch) send(change Change) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if change.Last {
		w.told = change.Revision
	}
	if !w.yield(change) {
		return errStopped
	}
	return nil
}

func (w *watch) sendSynced() error {
	return w.send(Change{Kind: Synced, Revision: w.passed, Last: true})
}

// sendExisting releases the snapshot.
func (w *watch) sendExisting(snap *snapshot) error {
	revision := snap.revision
	e := newEvaluation()
	e.addSource(w.query.Table(), snap.source())
	var walk Walk
	walk.startOwning(e, w.query.withoutWhere(), nil)
	defer walk.Close()
	for rows := walk.Next(); len(rows) > 0 && w.ctx.Err() == nil; rows = walk.Next() {
		for _, row := range rows {
			if !w.query.passes(row, &w.decoded) {
				continue
			}
			if err := w.send(Change{Kind: Existing, New: row, Revision: revision}); err != nil {
				return err
			}
		}
	}
	return w.ctx.Err()
}

// A verdict is a row before and after a commit, and whether each is in the query. "" never is.
type verdict struct {
	before, after string
	was, is       bool
}

func (w *watch) judge(before, after string) verdict {
	has := func(row string) bool { return row != "" && w.rows.has(noID, row) && w.query.passes(row, &w.decoded) }
	return verdict{before, after, has(before), has(after)}
}

// offer takes the next row of a commit. One that enters or leaves the query is inserted or deleted.
func (w *watch) offer(v verdict, revision uint64, time int64) (err error) {
	if !v.was && !v.is {
		return nil
	}
	if w.held.Kind != 0 {
		err = w.send(w.held)
	}
	var outside string
	if !v.was {
		outside, v.before = v.before, ""
	} else if !v.is {
		outside, v.after = v.after, ""
	}
	w.held = changeOf(v.before, v.after, revision)
	w.held.Time, w.held.Outside = time, outside
	return err
}

func (w *watch) endCommit() error {
	last := w.held
	if last.Kind == 0 {
		return w.ctx.Err()
	}
	last.Last, w.held = true, Change{}
	return w.send(last)
}
