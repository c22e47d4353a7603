package engine

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

// A watcher may fall behind by maxLag, where a change weighs its rows' bytes but at least
// changeWeight. One commit weighs a quarter of that at most, so a large one does not end a watcher
// that keeps up.
const (
	maxLag       = 64 << 20
	changeWeight = 1 << 10
)

const (
	commitsPerRead = 256
	// busyPause lets commits gather for a watcher of a busy table, which spares writers waking it.
	busyPause = 200 * time.Microsecond
)

type versionChange struct{ before, after *version }

// A queuedCommit is what one commit did to the ranges of a feed.
type queuedCommit struct {
	one             [1]versionChange
	many            []versionChange
	revision, event uint64
	round           uint64
	time            int64
	weight          int
	unread          int // watchers that have yet to take it
}

func (c *queuedCommit) changes() []versionChange {
	if c.many != nil {
		return c.many
	}
	return c.one[:]
}

// A feed queues the commits that touch some ranges, once for all the watchers of those ranges.
type feed struct {
	// These change with every lane held.
	name      string
	interests []interest
	watchers  int

	// The rest needs the table's feedsMu.
	pending    []versionChange // of the commit under way
	ring       []queuedCommit  // commit n is at n modulo the length, a power of two
	first, end uint64
	weight     int
	sleepers   chan struct{} // closed to wake the watchers that wait on it
	restores   int           // how often a replica has leapt over revisions
}

func (f *feed) at(n uint64) *queuedCommit { return &f.ring[n&uint64(len(f.ring)-1)] }

// setAside adds a change to the commit under way, once however many of its keys are in the ranges.
func (f *feed) setAside(s *Scratch, change versionChange) {
	switch n := len(f.pending); {
	case n == 0:
		s.feeds = append(s.feeds, f)
	case f.pending[n-1] == change:
		return
	}
	f.pending = append(f.pending, change)
}

// push queues the pending changes. It never waits: it drops the oldest commits instead.
func (f *feed) push(s *Scratch, commit *tableCommit) {
	c := queuedCommit{revision: commit.revision, event: commit.event, time: commit.time, round: commit.round, unread: f.watchers}
	if len(f.pending) == 1 {
		c.one[0], f.pending[0], f.pending = f.pending[0], versionChange{}, f.pending[:0]
	} else {
		c.many, f.pending = f.pending, nil
	}
	for _, change := range c.changes() {
		c.weight += max(changeWeight, len(change.before.row())+len(change.after.row()))
	}
	c.weight = min(c.weight, maxLag/4)
	f.weight += c.weight
	for f.weight > maxLag {
		f.dropFirst()
	}
	if int(f.end-f.first) == len(f.ring) {
		grown := make([]queuedCommit, max(2, 2*len(f.ring)))
		for n := f.first; n < f.end; n++ {
			grown[n&uint64(len(grown)-1)] = *f.at(n)
		}
		f.ring = grown
	}
	*f.at(f.end) = c
	f.end++
	f.wakeWith(s)
}

func (f *feed) wakeWith(s *Scratch) {
	if f.sleepers != nil {
		s.wake, f.sleepers = append(s.wake, f.sleepers), nil
	}
}

func (f *feed) dropFirst() {
	f.weight -= f.at(f.first).weight
	*f.at(f.first) = queuedCommit{}
	f.first++
}

// markRead notes that one watcher is done with the commits from one number up to another.
func (f *feed) markRead(from, to uint64) {
	for n := max(from, f.first); n < to; n++ {
		f.at(n).unread--
	}
	for f.first < f.end && f.at(f.first).unread == 0 {
		f.dropFirst()
	}
	if f.first == f.end && len(f.ring) > 2*commitsPerRead {
		f.ring = nil
	}
}

// A watcher follows a feed. It runs in its caller's goroutine.
type watcher struct {
	table    *Table
	feed     *feed
	next     uint64
	restores int              // the feed's, when it joined
	joinedIn uint64           // the round that shows the snapshot that it starts from
	exact    bool             // it needs each revision by itself, so a replica's leap makes it lag
	ticks    <-chan time.Time // may be nil
	commits  []queuedCommit
}

// watch returns a snapshot, and a watcher of every commit to the span after it. The caller must release
// the one and close the other.
func (t *Table) watch(spans ...Span) (*snapshot, *watcher) {
	var name []byte
	var reads []read
	for _, span := range spans {
		reads = append(reads, spanReads(t, &span)...)
	}
	for _, r := range reads {
		name = fmt.Appendf(name, "%d%q%q", r.index, r.whole.Low, r.whole.High)
	}
	l := &t.listeners
	t.lockLanes()
	defer t.unlockLanes()
	f := l.feeds[string(name)]
	if f == nil {
		f = &feed{name: string(name)}
		for _, r := range reads {
			f.interests = append(f.interests, l.add(&r, f))
		}
		if l.feeds == nil {
			l.feeds = map[string]*feed{}
		}
		l.feeds[f.name] = f
	}
	f.watchers++
	l.watchers++
	// Only a commit changes end and restores, and none is under way.
	return t.acquireLocked(), &watcher{table: t, feed: f, next: f.end, restores: f.restores, joinedIn: t.lastRound.Load()}
}

// wait returns the next commits, or none at a tick. The slice is good until the next call.
func (w *watcher) wait(ctx context.Context) ([]queuedCommit, error) {
	busy := len(w.commits) > 1 && len(w.commits) < commitsPerRead
	w.commits = slices.Delete(w.commits, 0, len(w.commits))
	if busy {
		time.Sleep(busyPause)
	}
	select {
	case <-w.ticks: // also while commits keep coming, since a filter may pass none of them
		return nil, nil
	default:
	}
	for closed := false; ctx.Err() == nil; {
		sleepers, err := w.read(commitsPerRead)
		switch {
		case sleepers == nil:
			return w.commits, err
		case closed:
			return nil, w.table.Errorf("%w", w.table.db.endCause)
		}
		select {
		case <-sleepers:
		case <-w.ticks:
			return nil, nil
		case <-ctx.Done():
		case <-w.table.db.closing:
			closed = true
		}
	}
	return nil, ctx.Err()
}

// readToPresent follows wait. It adds all the commits since to those that wait has returned, and returns the
// snapshot that they lead to, which the caller must release.
func (w *watcher) readToPresent() (*snapshot, error) {
	w.table.lockLanes()
	snap, end := w.table.acquireLocked(), w.feed.end
	w.table.unlockLanes()
	for w.next < end {
		if _, err := w.read(min(end-w.next, commitsPerRead)); err != nil {
			snap.release()
			return nil, err
		}
	}
	return snap, nil
}

// read takes up to so many commits, or else returns what to wait on.
func (w *watcher) read(most uint64) (sleepers chan struct{}, err error) {
	f := w.feed
	w.table.listeners.feedsMu.Lock()
	defer w.table.listeners.feedsMu.Unlock()
	switch {
	case w.exact && w.restores != f.restores:
		return nil, w.table.Errorf("%w, since the replica was restored from a snapshot", errs.ErrLagged)
	case w.next < f.first:
		return nil, w.table.Errorf("%w by more than %d changes or %d MiB", errs.ErrLagged, maxLag/changeWeight, maxLag>>20)
	case w.next < f.end:
		end := min(f.end, w.next+most)
		for n := w.next; n < end; n++ {
			w.commits = append(w.commits, *f.at(n))
		}
		f.markRead(w.next, end)
		w.next = end
		return nil, nil
	}
	if f.sleepers == nil {
		f.sleepers = make(chan struct{})
	}
	return f.sleepers, nil
}

// close lets go of the commits that the watcher has not taken.
func (w *watcher) close() {
	t, f, l := w.table, w.feed, &w.table.listeners
	t.lockLanes()
	l.watchers--
	f.watchers--
	if f.watchers == 0 {
		for _, in := range f.interests {
			l.remove(in)
		}
		delete(l.feeds, f.name)
	}
	if l.watchers == 0 {
		l.feeds = nil
	}
	end := f.end
	t.unlockLanes()
	l.feedsMu.Lock()
	defer l.feedsMu.Unlock()
	f.markRead(w.next, end)
}
