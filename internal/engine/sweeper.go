package engine

import (
	"cmp"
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
	// While a sweep is behind, written counts the rows that commits add to its work. Its next transaction
	// deletes twice as many, so no writer can outrun it.
	behind  atomic.Bool
	written atomic.Int64
	held    heldRows

	mu      sync.Mutex
	next    time.Time // zero if no sweep is planned
	timer   *time.Timer
	stopped bool
	onDue   func()    // for a replica, which is told instead
	rested  time.Time // from when a row that is let go may start a sweep

	sweeping   chan struct{}    // full during a sweep, which may wait long for its transactions
	nextRetry  time.Time        // of the rows that are too large; it needs sweeping
	now        func() time.Time // the wall clock, which tests make jump
	mostLogged int64            // by the deletes of one commit, which has a few more records; tests make it less
}

const (
	// longestSleep bounds how late rows go after the wall clock has leapt ahead. Timers do not follow it.
	longestSleep = time.Minute
	// retryPause follows a sweep that failed.
	retryPause = time.Second
	// shortestSleep lets rows that fall due in quick succession share a transaction.
	shortestSleep = time.Millisecond
	// restPerRow follows each row that a sweep has looked at in vain, so that a holder which keeps changing
	// takes only a part of one processor.
	restPerRow = 4 * time.Microsecond

	// A transaction deletes about so many rows, unless writers make it hurry. At open none can be waiting.
	rowsPerSweepTx = 4 * expiryBatch
	rowsAtOpen     = 64 * expiryBatch
)

func (db *DB) addSweepers() {
	db.sweepers = nil
	for _, t := range db.tables {
		if t == t.group[0] {
			t.sweeper = &sweeper{db: db, tables: t.group, sweeping: make(chan struct{}, 1), now: time.Now, mostLogged: wal.MaxCommit - 1<<20}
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
	if sw.held.notice(s, t, commit) {
		sw.mu.Lock()
		rested := sw.rested
		sw.mu.Unlock()
		sw.planAt(rested)
	}
	written, earliest := 0, lastTime
	for i := range commit.changes {
		change := &commit.changes[i]
		if change.after == nil || change.void() {
			continue
		}
		if change.before == nil || change.rekeyed {
			written++
		}
		for _, e := range t.expiring {
			x := commit.contents.indexes[e.index]
			if entry, ok, _ := x.onlyKey(&s.probe, change.after.row()); ok && e.bounds.Contains(entry) {
				if due := x.Due(entry); due.Before(earliest) {
					earliest = due
				}
			}
		}
	}
	if sw.behind.Load() {
		sw.written.Add(int64(written))
	}
	sw.planAt(earliest)
}

// owed returns how many more rows the next transaction has to delete to gain on the writers.
func (sw *sweeper) owed() int { return 2 * int(sw.written.Swap(0)) }

func (sw *sweeper) caughtUp() {
	sw.behind.Store(false)
	sw.written.Store(0)
}

// restAfter follows a sweep that has looked at some rows in vain.
func (sw *sweeper) restAfter(inVain int) {
	sw.mu.Lock()
	defer sw.mu.Unlock()
	sw.rested = sw.now().Add(time.Duration(inVain) * restPerRow)
}

// planAt makes sure of a sweep at a time, or before it.
func (sw *sweeper) planAt(at time.Time) {
	at = at.Round(0) // the wall clock decides
	if !at.Before(lastTime) || at.UnixMilli() > sw.planned.Load() && at.After(time.Time{}) {
		return
	}
	sw.mu.Lock()
	defer sw.mu.Unlock()
	if now := sw.now().Round(0); at.Before(now) {
		at = now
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
		sw.retryAfter(sw.sweep(context.Background(), rowsPerSweepTx))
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
	err := sw.sweep(ctx, rowsAtOpen)
	if err != nil && (ctx.Err() != nil || sw.db.failedForGood()) {
		return err
	}
	sw.retryAfter(err)
	return nil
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

// sweep deletes the rows that are due now, about so many in each transaction, and plans the next sweep.
func (sw *sweeper) sweep(ctx context.Context, rowsPerTx int) error {
	sw.sweeping <- struct{}{}
	defer func() { <-sw.sweeping }()
	now := sw.now()
	var due []dueRows
	for _, t := range sw.tables {
		for _, e := range t.expiring {
			if !t.stored || t.log != nil { // a table in memory expires beside read-only ones
				due = append(due, t.dueBy(e.index, now))
			}
		}
	}
	if sw.forgetPlan() || len(due) == 0 {
		return nil
	}
	if sw.held.anyTooLarge() && !now.Before(sw.nextRetry) {
		sw.held.retryTooLarge(new(Scratch))
	}
	if !sw.held.anyTooLarge() {
		sw.nextRetry = now.Add(longestSleep)
	}
	sw.behind.Store(true)
	defer sw.caughtUp()
	pause(beforeExpiring)
	h, inVain := sw.db.Live().Handle(due[0].table.number), 0
	for at := 0; at < len(due); {
		st, began := &sweepTx{sweeper: sw, due: due, patience: fullRows}, time.Time{}
		err := h.Transact(func(h Handle) (err error) {
			st.tx, began = h.tx, time.Now()
			if at, err = st.deleteSome(at, rowsPerTx+sw.owed()); at == len(due) {
				sw.planAfter(h.tx, func(*Table, int) time.Time { return now })
			}
			return err
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			sw.held.forget()
			return err
		}
		inVain += st.inVain
		if at < len(due) && rowsPerTx != rowsAtOpen {
			time.Sleep(min(time.Since(began), shortestSleep)) // writers get the tables for a while
		}
	}
	sw.restAfter(inVain)
	if sw.held.anyTooLarge() {
		sw.planAt(sw.nextRetry)
	}
	return nil
}

// planAfter plans a sweep for the first row that falls due after the time up to which its index was swept.
func (sw *sweeper) planAfter(tx *Tx, swept func(t *Table, index int) time.Time) {
	soonest := sw.now().Add(shortestSleep)
	for _, t := range sw.tables {
		for _, e := range t.expiring {
			h := Handle{table: t, tx: tx}
			if due, ok := h.firstDueAfter(e.index, swept(t, e.index)); ok && due.Before(soonest) {
				sw.planAt(soonest)
			} else if ok {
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
