package engine

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// A sweeper decides when expired rows are deleted; expiry.go deletes them. It is a timer for the
// earliest time that it knows of. Commits bring that forward, and each sweep finds the next one.
//
// Each group of tables that references tie together has its own, since a sweep waits for transactions.
type sweeper struct {
	db     *DB
	tables []*Table
	// planned is the next sweep in Unix milliseconds, which commits compare with before they take mu.
	planned atomic.Int64
	// held is how many due rows the last sweep had to leave, since others refer to them.
	held atomic.Int64

	mu      sync.Mutex
	next    time.Time // zero if no sweep is planned
	timer   *time.Timer
	stopped bool
	onDue   func() // for a replica, which is told instead

	sweeping   sync.Mutex
	now        func() time.Time // the wall clock, which tests make jump
	mostLogged int64            // by the deletes of one commit, which has a few more records; tests make it less
}

const (
	// longestSleep bounds how late rows go after the wall clock has leapt ahead. Timers do not follow it.
	longestSleep = time.Minute
	// retryPause follows a sweep that failed.
	retryPause = time.Second
	// Every sweep looks at the held rows again, so each of those puts the next one off by heldPause.
	heldPause = 50 * time.Microsecond
)

// addSweepers follows linkReferences.
func (db *DB) addSweepers() {
	for _, t := range db.tables {
		if t == t.group[0] {
			t.sweeper = &sweeper{db: db, tables: t.group, now: time.Now, mostLogged: wal.MaxCommit - 1<<20}
			t.sweeper.planned.Store(math.MaxInt64)
			db.sweepers = append(db.sweepers, t.sweeper)
		}
		t.sweeper = t.group[0].sweeper
	}
}

func (db *DB) stopSweepers() {
	for _, sw := range db.sweepers {
		sw.stop()
	}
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
	weakly := weak.Make(sw) // the timer must not keep a forgotten database alive
	sw.timer = time.AfterFunc(min(sw.next.Sub(sw.now()), longestSleep), func() {
		if sw := weakly.Value(); sw != nil {
			sw.wake()
		}
	})
}

func (sw *sweeper) wake() {
	sw.mu.Lock()
	stopped, onDue := sw.stopped, sw.onDue
	sw.mu.Unlock()
	switch {
	case stopped || !sw.isDue(sw.now()):
	case onDue != nil:
		onDue()
	default:
		_, err := sw.sweep(context.Background(), sw.now())
		sw.retryAfter(err)
	}
}

// retryAfter follows a sweep, and plans another if that one failed for a cause that may pass.
func (sw *sweeper) retryAfter(err error) {
	if err == nil || errors.Is(err, errs.ErrClosed) {
		return
	}
	sw.db.logger().Warn("worktable: expired rows could not be deleted", "error", err)
	if !sw.db.failedForGood() {
		sw.planAt(sw.now().Add(retryPause))
	}
}

func (db *DB) failedForGood() bool { return db.log != nil && db.log.Fatal() != nil }

// sweepAtOpen deletes every due row that can go. A failure that may pass, such as a full disk, is no reason
// to keep a program from its store.
func (sw *sweeper) sweepAtOpen(ctx context.Context) error {
	for now := sw.now(); ; { // one time for all passes, or rows that fall due meanwhile would keep them going
		deleted, err := sw.sweep(ctx, now)
		if err != nil && (ctx.Err() != nil || sw.db.failedForGood()) {
			return err
		}
		if err != nil || deleted == 0 || sw.held.Load() == 0 {
			sw.retryAfter(err)
			return nil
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

// sweep deletes the rows that are due by now, and plans the next sweep.
func (sw *sweeper) sweep(ctx context.Context, now time.Time) (deleted int, err error) {
	sw.sweeping.Lock()
	defer sw.sweeping.Unlock()
	if sw.forgetPlan() {
		return 0, nil
	}
	pass := sweepPass{scope: sw.db.latest()}
	for _, t := range sw.tables {
		for _, e := range t.expiring {
			pass.due = append(pass.due, t.dueBy(e.index, now))
		}
	}
	err = pass.run(ctx)
	// While rows are held the count is never zero, not even during a sweep, so no release goes unnoticed.
	sw.held.Store(int64(pass.held(sw)))
	sw.planAfter(pass.scope, func(*Table, int) time.Time { return now })
	return pass.deleted, err
}

// planAfter plans a sweep for the first row that falls due after the time up to which its index was swept.
func (sw *sweeper) planAfter(scope Scope, swept func(t *Table, index int) time.Time) {
	for _, t := range sw.tables {
		for _, e := range t.expiring {
			h := scope.Handle(t.number)
			if due, ok := h.firstDueAfter(e.index, swept(t, e.index)); ok {
				sw.planAt(due)
			}
		}
	}
}

// isDue reports whether a sweep is planned for a time or before it. If the plan is for later, it sets
// the timer again: that fires early after longestSleep, or when the clock has been set back.
func (sw *sweeper) isDue(now time.Time) bool {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	if sw.next.IsZero() {
		return false
	}
	if now.Before(sw.next) && !sw.stopped {
		sw.setTimer()
	}
	return !now.Before(sw.next)
}

func (sw *sweeper) stop() {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	sw.stopped = true
	if sw.timer != nil {
		sw.timer.Stop()
	}
}
