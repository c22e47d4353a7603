package engine

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/worktable/worktable/wal/errs"
)

// The sweeper decides when expired rows are deleted; expiry.go deletes them. It is a timer for the
// earliest time that it knows of. Commits bring that forward, and each sweep finds the next one.
type sweeper struct {
	db *DB
	// planned is the next sweep in Unix milliseconds, which commits compare with before they take mu.
	planned atomic.Int64
	// held is how many due rows the last sweep had to leave, since others refer to them.
	held atomic.Int64

	mu      sync.Mutex
	next    time.Time // zero if no sweep is planned
	timer   *time.Timer
	stopped bool
	onDue   func() // for a replica, which is told instead

	sweeping sync.Mutex
	now      func() time.Time // the wall clock, which tests make jump
}

const (
	// longestSleep bounds how late rows go after the wall clock has leapt ahead. Timers do not follow it.
	longestSleep = time.Minute
	// retryPause follows a sweep that failed.
	retryPause = time.Second
	// Every sweep looks at the held rows again, so each of those puts the next one off by heldPause.
	heldPause = 50 * time.Microsecond
)

func (sw *sweeper) init(db *DB) {
	sw.db, sw.now = db, time.Now
	sw.planned.Store(math.MaxInt64)
}

// notice follows a commit to a table that has expiring rows or references.
func (sw *sweeper) notice(s *Scratch, t *Table, commit *tableCommit) {
	releases := len(t.references) > 0 && sw.held.Load() > 0
	for i := range commit.changes {
		change := &commit.changes[i]
		if releases && change.before != nil && change.rekeyed {
			sw.planAt(sw.now())
			return
		}
		if change.after == nil || change.void() {
			continue
		}
		for _, e := range t.expiring {
			x := commit.contents.indexes[e.index]
			if entry, ok, _ := x.onlyKey(&s.probe, change.after.row()); ok && e.bounds.Contains(entry) {
				sw.planAt(x.Due(entry))
			}
		}
	}
}

// planAt makes sure of a sweep at a time, or before it.
func (sw *sweeper) planAt(at time.Time) {
	at = at.Round(0) // the wall clock decides
	if at.After(lastTime) || at.UnixMilli() > sw.planned.Load() && at.After(time.Time{}) {
		return
	}
	sw.mu.Lock()
	defer sw.mu.Unlock()
	if soonest := sw.now().Round(0).Add(time.Duration(sw.held.Load()) * heldPause); at.Before(soonest) {
		at = soonest
	}
	if sw.stopped || !sw.next.IsZero() && !at.Before(sw.next) {
		return
	}
	sw.next = at
	sw.planned.Store(at.UnixMilli())
	sw.setTimer()
}

// lastTime is far enough off to mean never, and near enough to be counted in milliseconds.
var lastTime = time.Date(1_000_000, 1, 1, 0, 0, 0, 0, time.UTC)

// setTimer needs mu.
func (sw *sweeper) setTimer() {
	mustBeLocked(&sw.mu)
	if sw.timer != nil {
		sw.timer.Stop()
	}
	db := weak.Make(sw.db) // the timer must not keep a forgotten database alive
	sw.timer = time.AfterFunc(min(sw.next.Sub(sw.now()), longestSleep), func() {
		if db := db.Value(); db != nil {
			db.sweeper.wake()
		}
	})
}

func (sw *sweeper) wake() {
	sw.mu.Lock()
	due := !sw.stopped && !sw.next.IsZero() && !sw.now().Before(sw.next)
	if !due && !sw.stopped && !sw.next.IsZero() {
		sw.setTimer()
	}
	onDue := sw.onDue
	sw.mu.Unlock()
	switch {
	case !due:
	case onDue != nil:
		onDue()
	default:
		err := sw.sweep(context.Background())
		if err != nil && !errors.Is(err, errs.ErrClosed) {
			sw.db.logger().Warn("worktable: expired rows could not be deleted", "error", err)
			if sw.db.log == nil || sw.db.log.Fatal() == nil {
				sw.planAt(sw.now().Add(retryPause))
			}
		}
	}
}

// forgetPlan comes before a sweep looks at the rows. So a commit either is seen by the sweep, or finds
// no plan and makes one.
func (sw *sweeper) forgetPlan() (stopped bool) {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	sw.next = time.Time{}
	sw.planned.Store(math.MaxInt64)
	return sw.stopped
}

// sweep deletes the rows that are due, and plans the next sweep.
func (sw *sweeper) sweep(ctx context.Context) error {
	sw.sweeping.Lock()
	defer sw.sweeping.Unlock()
	if sw.forgetPlan() {
		return nil
	}
	// A row that is held may be let go by one that expires later in the pass. Passes change direction, so
	// two clear a chain of references whichever way it runs. What is left over goes in the next sweep.
	pass := sweepPass{now: sw.now()}
	err := sw.takePass(ctx, &pass)
	for n := 0; n < 2*len(sw.db.tables) && err == nil && 0 < pass.held && pass.held < pass.due; n++ {
		pass = sweepPass{now: pass.now, latestFirst: !pass.latestFirst}
		err = sw.takePass(ctx, &pass)
	}
	// While rows are held the count is never zero, not even during a sweep, so no release goes unnoticed.
	sw.held.Store(int64(pass.held))
	sw.planAfter(sw.db.Live(), pass.now)
	return err
}

func (sw *sweeper) takePass(ctx context.Context, pass *sweepPass) error {
	var failures []error
	for _, t := range sw.db.tables {
		for _, e := range t.expiring {
			err := t.expire(ctx, e.index, pass)
			if err != nil && !errors.Is(err, errs.ErrReadOnly) { // a table in memory expires beside read-only ones
				failures = append(failures, err)
			}
		}
	}
	return errors.Join(failures...)
}

// planAfter plans a sweep for the first row that falls due after a time.
func (sw *sweeper) planAfter(scope Scope, now time.Time) {
	for _, t := range sw.db.tables {
		for _, e := range t.expiring {
			h := scope.Handle(t.number)
			if due, ok := h.firstDueAfter(e.index, now); ok {
				sw.planAt(due)
			}
		}
	}
}

func (sw *sweeper) stop() {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	sw.stopped = true
	if sw.timer != nil {
		sw.timer.Stop()
	}
}
