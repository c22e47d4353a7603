package inspect

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/wal/errs"
)

// The page follows changes by polling. A browser opens only six connections to a server, so six tabs
// that each held one would freeze them all. Between two polls a follower gathers the changes here.
//
// Each answer has a cursor for the next poll: a name for the follower, and a revision. A name is good once. If it is
// unknown, because an answer was lost or the program has restarted, a new follower goes on from the revision.
// Where it cannot, the answer says that there is a gap.

const (
	maxFollowers    = 64
	followedChanges = 200              // the newest that an answer has
	followerTime    = 15 * time.Second // for which one waits for the next poll
)

// A batch is the changes of whole commits. Any gap lies before them all.
type batch struct {
	tail
	gap      bool    // an unknown number of changes is missing
	revision *uint64 // from which to go on; nil if the table has none to show
}

// A follower watches a query for one page.
type follower struct {
	table   *table
	stop    context.CancelFunc
	expiry  *time.Timer
	started context.Context // ends once the watch is in place, or has failed

	mu    sync.Mutex
	ready batch
	err   error // that has ended the watch
}

// followers holds those that wait for a poll.
type followers struct {
	mu     sync.Mutex
	byName map[string]*follower
}

// take returns nil if no follower has the name.
func (all *followers) take(name string) *follower {
	all.mu.Lock()
	defer all.mu.Unlock()
	f := all.byName[name]
	if f != nil {
		f.expiry.Stop()
		delete(all.byName, name)
	}
	return f
}

// keep returns the follower's new name. If there is no room, it stops the follower.
func (all *followers) keep(f *follower) (name string, err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.byName) >= maxFollowers {
		f.stop()
		return "", fmt.Errorf("%w: %d pages are following changes already", errBusy, maxFollowers)
	}
	name = rand.Text()
	all.byName[name] = f
	f.expiry = time.AfterFunc(followerTime, func() {
		if all.take(name) != nil {
			f.stop()
		}
	})
	return name, nil
}

// startFollower goes on from a cursor that names no follower, or starts now if that is empty.
func startFollower(t *table, q engine.Query, cursor string) *follower {
	ctx, stop := context.WithCancel(context.Background())
	started, markStarted := context.WithCancel(ctx)
	f := &follower{table: t, stop: stop, started: started, ready: batch{tail: tail{limit: followedChanges}}}
	_, digits, _ := strings.Cut(cursor, ".")
	if revision, err := strconv.ParseUint(digits, 10, 64); err == nil && t.resumable() {
		f.ready.revision = &revision
	} else {
		f.ready.gap = cursor != ""
	}
	after := f.ready.revision
	go func() {
		defer markStarted()
		for more := true; more; {
			after, more = f.resume(f.gather(ctx, q, after, markStarted))
		}
	}()
	return f
}

// gather runs one watch. A poll never gets part of a commit, so that its revision says what it has seen.
func (f *follower) gather(ctx context.Context, q engine.Query, after *uint64, markStarted func()) error {
	commit := tail{limit: followedChanges}
	return watchAfter(ctx, q, after, func(next engine.Change) bool {
		if next.Kind != engine.Synced {
			commit.add(next)
		}
		if next.Last {
			f.add(commit, next.Revision)
			commit = tail{limit: followedChanges}
		}
		if next.Kind == engine.Synced {
			markStarted()
		}
		return true
	})
}

func (f *follower) add(commit tail, revision uint64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if commit.dropped > 0 {
		f.ready.tail = tail{limit: followedChanges, dropped: f.ready.dropped + len(f.ready.changes) + commit.dropped}
	}
	for _, c := range commit.changes {
		f.ready.add(c)
	}
	if f.table.resumable() {
		f.ready.revision = &revision
	}
}

// resume says how to go on after a watch has ended.
func (f *follower) resume(err error) (after *uint64, more bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch lagged := errors.Is(err, errs.ErrLagged); {
	case lagged && f.ready.revision != nil:
		return f.ready.revision, true
	case lagged || errors.Is(err, errs.ErrCompacted):
		f.ready = batch{tail: tail{limit: followedChanges}, gap: true}
		return nil, true
	}
	f.err = err
	return nil, false
}

// poll takes what has been gathered. An error comes only after the last change.
func (f *follower) poll() (taken batch, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	taken, f.ready = f.ready, batch{tail: tail{limit: followedChanges}, revision: f.ready.revision}
	if len(taken.changes) == 0 {
		err = f.err
	}
	return taken, err
}

// follow answers with the changes since a cursor.
func (c *call) follow() error {
	t, q, err := c.liveQuery()
	if err != nil {
		return err
	}
	cursor := c.parameters.Get("cursor")
	name, _, _ := strings.Cut(cursor, ".")
	f := c.followers.take(name)
	if f == nil {
		f = startFollower(t, q, cursor)
	}
	select {
	case <-f.started.Done():
	case <-c.ctx.Done():
	case <-time.After(callTime): // a long history takes several polls
	}
	taken, err := f.poll()
	if err != nil {
		f.stop()
		return err
	}
	if cursor, err = c.followers.keep(f); err != nil {
		return err
	}
	if taken.revision != nil {
		cursor += fmt.Sprint(".", *taken.revision)
	}
	return c.reply(struct {
		Gap     bool            `json:"gap"`     // changes before these may be missing
		Skipped int             `json:"skipped"` // so many before these are left out
		Changes []browse.Change `json:"changes"` // oldest first
		Cursor  string          `json:"cursor"`
	}{taken.gap, taken.dropped, taken.print(f.table.printer()), cursor})
}
