package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"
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

type change struct{ before, after *version }

// A Commit is what one commit did to one table.
type Commit struct {
	one    [1]change
	many   []change
	weight int
	unread int // watchers that have yet to take it
}

func (c *Commit) changes() []change {
	if c.many != nil {
		return c.many
	}
	return c.one[:]
}

// Changes yields each encoded row before and after, with "" for a row that is not there.
func (c *Commit) Changes() iter.Seq2[string, string] {
	return func(yield func(before, after string) bool) {
		for _, change := range c.changes() {
			if !yield(change.before.row(), change.after.row()) {
				return
			}
		}
	}
}

// A feed queues a table's commits once for all of its watchers.
type feed struct {
	mu         sync.Mutex
	ring       []Commit // commit n is at n modulo the length, a power of two
	first, end uint64
	weight     int
	sleepers   sleepers
	closed     bool
}

// sleepers is closed to wake the watchers that wait on it.
type sleepers chan struct{}

func (s sleepers) all() {
	if s != nil {
		close(s)
	}
}

func (f *feed) at(n uint64) *Commit { return &f.ring[n&uint64(len(f.ring)-1)] }

// push needs mu. It never waits: it drops the oldest commits instead.
func (f *feed) push(c Commit, watchers int) (wake sleepers) {
	for _, change := range c.changes() {
		c.weight += max(changeWeight, len(change.before.row())+len(change.after.row()))
	}
	c.weight, c.unread = min(c.weight, maxLag/4), watchers
	for f.weight += c.weight; f.weight > maxLag; {
		f.dropFirst()
	}
	if int(f.end-f.first) == len(f.ring) {
		grown := make([]Commit, max(16, 2*len(f.ring)))
		for n := f.first; n < f.end; n++ {
			grown[n&uint64(len(grown)-1)] = *f.at(n)
		}
		f.ring = grown
	}
	*f.at(f.end) = c
	f.end++
	wake, f.sleepers = f.sleepers, nil
	return wake
}

func (f *feed) dropFirst() {
	f.weight -= f.at(f.first).weight
	*f.at(f.first) = Commit{}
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
}

func (f *feed) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	f.sleepers.all()
	f.sleepers = nil
}

// A Watcher follows a table's commits. It runs in its caller's goroutine.
type Watcher struct {
	table   *Table
	next    uint64
	commits []Commit
}

// Watch returns a cursor over the span as it is now, and a watcher of every commit after that.
// Both must be closed.
func (h *Handle) Watch(span *Span, desc bool) (*Cursor, *Watcher, error) {
	t := h.table
	if err := h.checkOpen(); err != nil {
		return nil, nil, err
	}
	if h.view != nil || h.tx != nil {
		return nil, nil, t.Errorf("%w: Watch follows the database, not a view or a transaction", errors.ErrUnsupported)
	}
	if t.db.closed.Load() {
		return nil, nil, t.Errorf("%w", errDatabaseClosed)
	}
	c := t.newCursor(span, desc, 0)
	t.lockLanes()
	defer t.unlockLanes()
	c.snapshot = t.acquireLocked()
	t.watchers++
	return c, &Watcher{table: t, next: t.feed.end}, nil
}

// Next waits for commits. The slice is good until the next call.
func (w *Watcher) Next(ctx context.Context) ([]Commit, error) {
	busy := len(w.commits) > 1 && len(w.commits) < commitsPerRead
	clear(w.commits)
	w.commits = w.commits[:0]
	if busy {
		time.Sleep(busyPause)
	}
	for ctx.Err() == nil {
		wait, err := w.read()
		if wait == nil {
			return w.commits, err
		}
		select {
		case <-wait:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (w *Watcher) read() (wait sleepers, err error) {
	f := &w.table.feed
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case w.next < f.first:
		limit := fmt.Sprintf("%d changes or %d MiB", maxLag/changeWeight, maxLag>>20)
		return nil, w.table.Errorf("%w by more than %s", errs.ErrLagged, limit)
	case w.next < f.end:
		end := min(f.end, w.next+commitsPerRead)
		for n := w.next; n < end; n++ {
			w.commits = append(w.commits, *f.at(n))
		}
		f.markRead(w.next, end)
		w.next = end
		return nil, nil
	case f.closed:
		return nil, w.table.Errorf("%w", errDatabaseClosed)
	}
	if f.sleepers == nil {
		f.sleepers = make(sleepers)
	}
	return f.sleepers, nil
}

// Close lets go of the commits that the watcher has not taken.
func (w *Watcher) Close() {
	t := w.table
	t.lockLanes()
	t.watchers--
	end := t.feed.end
	t.unlockLanes()
	t.feed.mu.Lock()
	defer t.feed.mu.Unlock()
	if t.feed.markRead(w.next, end); t.feed.first == t.feed.end {
		t.feed.ring = nil
	}
}
