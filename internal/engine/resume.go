package engine

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

// WatchFrom yields every change after a revision, with Synced once it has caught up, and again from time to
// time while commits pass that it does not yield. It returns nil only if yield has stopped it.
func (q Query) WatchFrom(ctx context.Context, revision uint64, yield func(Change) bool) error {
	t := q.Table()
	if err := t.needsRevision("WatchFrom"); err != nil {
		return err
	}
	return q.run(ctx, "WatchFrom", yield, func(w *watch) error {
		ticker := time.NewTicker(t.progressInterval())
		defer ticker.Stop()
		w.passed = cmp.Or(revision, t.numbering.origin)
		for first := true; ; first = false {
			err := w.resume(ticker.C, first)
			if !errors.Is(err, errs.ErrLagged) || t.plan.Table.History == 0 {
				return err
			}
		}
	})
}

// progressInterval is how long the revision that a consumer has saved may stay behind the table's. It is a
// small part of the time for which the commits after that revision are kept.
func (t *Table) progressInterval() time.Duration {
	return min(max(cmp.Or(t.plan.Table.History/16, time.Second), 10*time.Millisecond), time.Minute)
}

// resume reads the history up to the present, and then follows the feed until it falls behind.
func (w *watch) resume(ticks <-chan time.Time, first bool) error {
	t := w.query.Table()
	snap, watcher := t.watch(w.spans...)
	defer watcher.close()
	watcher.exact, watcher.ticks = true, ticks
	catchUp := w.catchUp
	if w.rows == nil {
		catchUp = w.replayHistory
	}
	if err := catchUp(snap, watcher.joinedIn); err != nil {
		return err
	}
	w.passed = snap.revision
	if first {
		if err := w.sendSynced(); err != nil {
			return err
		}
	}
	for {
		err := w.follow(watcher)
		// A consumer is told at the end too, since without history it can resume only from the last revision.
		if err == nil || errors.Is(err, errs.ErrClosed) {
			err = cmp.Or(w.reportProgress(watcher), err)
		}
		if err != nil {
			return err
		}
	}
}

// awaitDurable waits until a round is shown and, also under a sync interval, on disk.
func (t *Table) awaitDurable(ctx context.Context, round uint64) error {
	if err := t.db.awaitShown(ctx, round); err != nil {
		return err
	}
	return t.syncSoFar()
}

// catchUp yields the history from the revision that the watch has passed up to a snapshot, which it releases. The
// round is the one that shows that snapshot.
func (w *watch) catchUp(snap *snapshot, round uint64) error {
	t, present := w.query.Table(), snap.revision
	snap.release()
	if err := t.awaitDurable(w.ctx, round); err != nil {
		return err
	}
	var revision uint64 // of the commit whose parts are coming
	for part, err := range t.commitsBetween(w.ctx, w.passed, present, t.numbering.horizon) {
		if err == nil && part.Revision != revision {
			revision, err = part.Revision, w.endCommit()
		}
		for i := 0; i < len(part.Changes) && err == nil; i++ {
			err = w.offer(w.judge(part.Changes[i].Before, part.Changes[i].After), part.Revision, part.Time)
		}
		if err != nil {
			return err
		}
	}
	return w.endCommit()
}

// reportProgress yields Synced if commits have passed since the last one that the consumer has heard of.
func (w *watch) reportProgress(watcher *watcher) error {
	if revision, round, ok := watcher.caughtUp(); ok && revision > w.passed {
		if err := watcher.table.awaitDurable(w.ctx, round); err != nil {
			return err
		}
		w.passed = revision
	}
	if w.passed == w.told {
		return nil
	}
	return w.sendSynced()
}

// caughtUp returns the table's revision and the round that shows it, if the watcher has taken every commit
// that its feed has up to there.
func (w *watcher) caughtUp() (revision, round uint64, ok bool) {
	t := w.table
	t.lockLanes()
	defer t.unlockLanes()
	return t.revision, t.lastRound.Load(), w.next == w.feed.end && w.restores == w.feed.restores
}
