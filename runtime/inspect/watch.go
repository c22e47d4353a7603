package inspect

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/worktable/worktable/internal/browse"
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/wal/errs"
)

const (
	// A watch ends with the commit that reaches either of these.
	watchTime    = time.Minute
	watchChanges = 10_000

	// heartbeat is well below the time for which proxies let an answer be silent.
	heartbeat = 15 * time.Second
)

// watchAfter goes on from a revision, or else starts now.
func watchAfter(ctx context.Context, q engine.Query, revision *uint64, yield func(engine.Change) bool) error {
	if revision == nil {
		return q.Watch(ctx, true, yield)
	}
	return q.WatchFrom(ctx, *revision, yield)
}

// liveQuery returns the query whose changes a request asks for.
func (c *call) liveQuery() (*table, engine.Query, error) {
	t, r, err := c.request()
	if err == nil && !r.At.IsZero() {
		err = fmt.Errorf("%w: the past does not change, so leave out at", errBadRequest)
	}
	if err != nil {
		return nil, engine.Query{}, err
	}
	q, err := r.Query(&t.handle)
	return t, q, err
}

// resumable reports whether a client may go on from a revision. If those are hidden, trying some would tell of them.
func (t *table) resumable() bool {
	return t.plan.Table.Revision != nil && !t.hidden.Hides(t.plan.Table.Revision)
}

func (c *call) after(t *table) (*uint64, error) {
	if !c.parameters.Has("after") {
		return nil, nil
	}
	revision, err := strconv.ParseUint(c.parameters.Get("after"), 10, 64)
	if err != nil || !t.resumable() {
		return nil, fmt.Errorf("%w: after must be a revision, of a table that shows them", errBadRequest)
	}
	return &revision, nil
}

// watch sends a line once it is in place, and then one for each change. A client that reads slowly
// lags, as any watcher would, and no writer waits for it.
func (c *call) watch() error {
	t, q, err := c.liveQuery()
	if err != nil {
		return err
	}
	after, err := c.after(t)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(c.ctx)
	defer stop()
	changes, ended := make(chan engine.Change), make(chan error, 1)
	go func() {
		ended <- watchAfter(ctx, q, after, func(next engine.Change) bool {
			select {
			case changes <- next:
				return true
			case <-ctx.Done():
				return false
			}
		})
	}()
	out, lines := t.printer(), c.lines()
	end, err := relay(changes, ended, func(next engine.Change) bool { return lines.send(out.Change(next), next.Last) })
	end.Revision = out.Revision(end.Revision)
	return lines.finish(end, err)
}

// relay sends changes until a bound is reached. It stops only between commits, so that a client can go on from
// the revision at the end. It repeats Synced while nothing happens.
func relay(changes <-chan engine.Change, ended <-chan error, send func(engine.Change) bool) (end browse.End, err error) {
	beats, deadline := time.Tick(heartbeat), time.After(watchTime)
	betweenCommits, synced := true, false
	for sent := 0; sent <= watchChanges || !betweenCommits; {
		var idle, timeUp <-chan time.Time
		if betweenCommits && sent > 0 {
			timeUp = deadline
		}
		if betweenCommits && synced {
			idle = beats
		}
		var next engine.Change
		select {
		case next = <-changes:
			sent++
		case <-idle:
			next = engine.Change{Kind: engine.Synced, Revision: end.Revision, Last: true}
		case <-timeUp:
			end.End = "time"
			return end, nil
		case err = <-ended:
			if errors.Is(err, errs.ErrLagged) {
				end.End, err = "lagged", nil
			}
			return end, err
		}
		if !send(next) {
			return end, nil
		}
		betweenCommits, synced, end.Revision = next.Last, synced || next.Kind == engine.Synced, next.Revision
	}
	end.End = "changes"
	return end, nil
}
