package simulation

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"testing/synctest"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/model"
)

// A watcher is a goroutine that ranges over Watch or WatchFrom, and what it has yielded so far.
type watcher struct {
	bookmark // of the last change that had Last
	resumes  bool
	slow     bool // it waits until a step attends to it
	events   chan event
	cancel   context.CancelFunc

	position int  // in the model's commits
	refused  bool // it must give ErrCompacted
	synced   bool
	ended    bool
	existing []*model.Row
	pending  []driver.Change // since the last one that had Last
}

type event struct {
	change driver.Change
	err    error
}

// A bookmark is what a consumer saves to resume.
type bookmark struct {
	query    *model.Query
	release  declare.Release
	revision uint64
}

const (
	mostWatchers  = 4
	mostBookmarks = 6
	// progressTime is the longest that a quiet WatchFrom of these tables may go without Synced.
	progressTime = 4 * time.Second
)

func (w *world) watch() {
	t := w.anyTable(w.state.Declared())
	q, table := w.anyWatchable(t), &w.state.Tables[t.Number]
	w.note("%v.Watch()", q)
	ctx, cancel := context.WithCancel(w.ctx)
	c := &watcher{bookmark: bookmark{q, w.state.Release, table.Revision}, cancel: cancel, position: len(table.Commits), existing: w.state.Rows(q)}
	w.follow(ctx, c, w.db.Query(q).Watch(ctx))
}

// resume starts from a bookmark, whatever has happened since, or else from any revision of the table.
func (w *world) resume() {
	t := w.anyTable(those(w.state.Declared(), func(t *declare.Table) bool { return w.state.Release.In(t.Revised) }))
	if t == nil {
		return
	}
	table := &w.state.Tables[t.Number]
	mark := oneOf(w.random, those(w.bookmarks, func(b bookmark) bool { return b.query.Table == t })...)
	if mark.query == nil || w.oneIn(3) {
		mark = bookmark{revision: oneOf(w.random, 0, w.given[t.Number], table.RevisionAt(w.recentPosition(t)), table.RevisionAt(w.recentPosition(t)))}
	}
	if mark.release != w.state.Release {
		mark.query, mark.release = w.anyWatchable(t), w.state.Release
	}
	w.note("%v.WatchFrom(%d)", mark.query, mark.revision)
	ctx, cancel := context.WithCancel(w.ctx)
	position, known := table.PositionOf(mark.revision)
	w.countIf(!known, "WatchFrom: a lost revision")
	w.countIf(known && position < table.Horizon, "WatchFrom: a revision before a change of schema")
	c := &watcher{bookmark: mark, resumes: true, cancel: cancel, position: position, refused: !known || position < table.Horizon}
	w.follow(ctx, c, w.db.Query(mark.query).WatchFrom(ctx, mark.revision))
}

func (w *world) follow(ctx context.Context, c *watcher, changes iter.Seq2[driver.Change, error]) {
	c.slow, c.events = w.oneIn(3), make(chan event, 32)
	if c.slow {
		c.events = make(chan event)
	}
	go func() {
		defer close(c.events)
		for change, err := range changes {
			select {
			case c.events <- event{change, err}:
			case <-ctx.Done():
			}
		}
	}()
	synctest.Wait()
	if w.watchers = append(w.watchers, c); len(w.watchers) > mostWatchers {
		w.stopWatcher(w.watchers[0])
	}
}

func (w *world) attendToWatcher() {
	if c := oneOf(w.random, w.watchers...); c != nil && w.oneIn(2) {
		w.stopWatcher(c)
	} else if c != nil {
		w.drain(c)
	}
}

func (w *world) stopWatcher(c *watcher) {
	c.cancel()
	for range c.events {
	}
	w.watchers = those(w.watchers, func(other *watcher) bool { return other != c })
	if c.release.In(c.query.Table.Revised) && (c.synced || c.resumes) {
		w.note("a watcher of %v stops at revision %d", c.query, c.revision)
		w.bookmarks = append(w.bookmarks[max(len(w.bookmarks)-mostBookmarks, 0):], c.bookmark)
	}
}

func (w *world) checkWatchers() {
	for _, c := range those(w.watchers, func(c *watcher) bool { return !c.slow }) {
		w.drain(c)
	}
}

// drain takes all that a watcher has to yield, after which it must have caught up or ended.
func (w *world) drain(c *watcher) {
	w.takeEvents(c)
	// A watcher that has found several commits waiting rests for a moment, so that more can gather.
	for more := true; more && !c.ended && (w.db == nil || w.isBehind(c)); {
		w.settle()
		more = w.takeEvents(c)
	}
	if !c.ended || c.synced {
		w.checkCaughtUp(c)
	}
	if c.ended {
		w.stopWatcher(c)
	}
}

// takeEvents reports whether there were any.
func (w *world) takeEvents(c *watcher) (some bool) {
	for waited := false; !c.ended; {
		select {
		case e := <-c.events:
			if w.receive(c, e); c.resumes && c.query.Table.Stored() && e.change.Last {
				w.line.syncedThrough(c.query.Table, c.revision)
			}
			some, waited = true, false
		default:
			if waited {
				return some
			}
			synctest.Wait()
			waited = true
		}
	}
	return some
}

func (w *world) isBehind(c *watcher) bool {
	_, changes := w.nextCommit(c, math.MaxUint64)
	return len(changes) > 0
}

func (w *world) checkCaughtUp(c *watcher) {
	table := &w.state.Tables[c.query.Table.Number]
	if commit, changes := w.nextCommit(c, math.MaxUint64); !c.synced || len(changes) > 0 {
		w.fail("a watcher of %v has not yielded Synced (%t), or revision %d:%s", c.query, c.synced, commit.Revision, lines(changes))
	}
	told, _ := table.PositionOf(c.revision)
	if c.resumes && told < len(table.Commits) && (c.ended || !c.slow && time.Since(table.Commits[told].When.To) > progressTime) {
		w.fail("WatchFrom of %v has left its consumer at revision %d of %d", c.query, c.revision, table.Revision)
	}
}

// nextCommit passes over the commits up to a revision that the watcher does not see, and returns the next that it does.
func (w *world) nextCommit(c *watcher, through uint64) (model.Commit, []model.Change) {
	for commits := w.state.Tables[c.query.Table.Number].Commits; c.position < len(commits) && commits[c.position].Revision <= through; c.position++ {
		if changes := w.state.ChangesIn(c.query, c.position); len(changes) > 0 {
			return commits[c.position], changes
		}
	}
	return model.Commit{}, nil
}

func (w *world) receive(c *watcher, e event) {
	switch change := e.change; {
	case e.err != nil:
		w.checkEnd(c, e.err)
	case c.refused:
		w.fail("WatchFrom(%d) of %v gave %v, want ErrCompacted", c.revision, c.query, change)
	case change.Kind == wt.Synced && !c.resumes:
		var existing []*model.Row
		for _, change := range c.pending {
			existing = append(existing, change.New)
		}
		w.same("whether Synced came before", c.query, c.synced, false)
		w.sameRows("Watch", c.query, existing, c.existing)
		w.same("the revision of Synced", c.query, change.Revision, c.revision)
		c.synced, c.pending = true, nil
	case change.Kind == wt.Synced:
		w.checkProgress(c, change.Revision)
	default:
		if c.pending = append(c.pending, change); change.Last {
			w.checkCommit(c)
		}
	}
}

func (w *world) checkEnd(c *watcher, err error) {
	c.ended = true
	switch mayLack := c.refused || c.position < w.state.Promised(c.query.Table, time.Now()); {
	case errors.Is(err, wt.ErrClosed) && w.db == nil:
		w.count("watch: ended by Close")
	case errors.Is(err, wt.ErrCompacted) && c.resumes && !c.synced && mayLack:
		w.count("WatchFrom: ErrCompacted")
	default:
		w.fail("a watcher of %v, at revision %d, ended with: %v", c.query, c.revision, err)
	}
}

func (w *world) checkProgress(c *watcher, revision uint64) {
	_, known := w.state.Tables[c.query.Table.Number].PositionOf(revision)
	if _, skipped := w.nextCommit(c, revision); !known || revision < c.revision || len(skipped)+len(c.pending) > 0 {
		w.fail("WatchFrom of %v went from revision %d to Synced at %d, and skipped%s", c.query, c.revision, revision, lines(skipped))
	}
	w.countIf(c.synced, "WatchFrom: Synced again")
	c.synced, c.revision = true, revision
}

// checkCommit compares the pending changes, whose order is not promised.
func (w *world) checkCommit(c *watcher) {
	commit, want := w.nextCommit(c, math.MaxUint64)
	slices.SortFunc(c.pending, func(a, b driver.Change) int { return model.CompareRows(cmp.Or(a.New, a.Old), cmp.Or(b.New, b.Old)) })
	w.sameChanges("a watcher", c.query, c.pending, want)
	for _, change := range c.pending {
		w.checkStamp(c.query.Table, change, commit)
	}
	w.countIf(c.synced, "watch: a live commit")
	w.countIf(!c.synced, "WatchFrom: a commit from the history")
	c.position, c.revision, c.pending = c.position+1, commit.Revision, nil
}
