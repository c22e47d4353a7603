package engine

import (
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// A waiter is a call of Await that sleeps until a commit touches one of its interests.
type waiter struct {
	woken     atomic.Bool
	wake      chan struct{}
	reads     []read     // those of one table together
	interests []interest // one for each read
	doubts    []tableUse // see awaitoutside.go
}

// wakeWith has the commit that uses s wake the waiter, unless another one does.
func (w *waiter) wakeWith(s *Scratch) {
	if !w.woken.Load() && w.woken.CompareAndSwap(false, true) {
		s.wake = append(s.wake, w.wake)
	}
}

// round returns the round that shows the commit that has woken the waiter.
func (w *waiter) round() (round uint64) {
	for i := range w.reads {
		round = max(round, w.reads[i].table.lastRound.Load())
	}
	for _, use := range w.doubts {
		round = max(round, use.table.lastRound.Load())
	}
	return round
}

// Await runs fn on a view, and again after each commit that touches what it read, until it is done.
func (db *DB) Await(ctx context.Context, fn func(Scope) (done bool, err error)) error {
	for start := time.Now(); ; {
		w, err := db.attempt(ctx, fn)
		if w == nil {
			return err
		}
		if err := db.sleep(ctx, w, start); err != nil {
			return err
		}
		if err := db.awaitShown(ctx, w.round()); err != nil {
			return err
		}
	}
}

// attempt runs fn once. Unless that is done or fails, it returns a waiter that is listening.
func (db *DB) attempt(ctx context.Context, fn func(Scope) (bool, error)) (*waiter, error) {
	v := &view{viewHold: db.holdView(), reads: new(readSet)}
	defer func() {
		v.closed.Store(true)
		v.release()
	}()
	outside := &outsideUse{view: v}
	if done, err := db.runAwaited(fn, outside); done || err != nil {
		return nil, err
	}
	// The commit that it waits for may need the transaction that it is in to end.
	if err := db.refuseNesting(ctx, "Await"); err != nil {
		return nil, err
	}
	pause(beforeListening)
	reads, doubts := outside.dependencies()
	v.reads.mu.Lock()
	reads = slices.DeleteFunc(append(reads, v.reads.reads...), func(r read) bool { return r.low >= r.high })
	v.reads.mu.Unlock()
	for i := range reads {
		reads[i].since = v.snapshots[reads[i].table.number]
	}
	slices.SortStableFunc(reads, func(a, b read) int { return byNumber(a.table, b.table) })

	w := &waiter{wake: make(chan struct{}), reads: reads, interests: make([]interest, len(reads)), doubts: doubts}
	// It listens first and compares second. A commit since the view is then either in the later
	// snapshot, or finds the interests.
	w.eachUnderLanes(func(i int, l *tableListeners) { w.interests[i] = l.add(&reads[i], w) })
	if anyOutdated(reads) && w.woken.CompareAndSwap(false, true) {
		close(w.wake)
	}
	return w, nil
}

// anyOutdated reports whether any of the reads, which are sorted by table, would give something else now.
func anyOutdated(reads []read) bool {
	s := borrowScratch()
	defer s.giveBack()
	for len(reads) > 0 {
		t := reads[0].table
		now := t.acquire()
		differs := false
		for ; len(reads) > 0 && reads[0].table == t; reads = reads[1:] {
			differs = differs || reads[0].differs(s, now)
		}
		now.release()
		if differs {
			return true
		}
	}
	return false
}

func (db *DB) sleep(ctx context.Context, w *waiter, start time.Time) error {
	defer w.eachUnderLanes(func(i int, l *tableListeners) { l.remove(w.interests[i]) })
	for {
		var look <-chan time.Time
		if len(w.doubts) > 0 {
			look = time.After(doubtPause(time.Since(start)))
		}
		select {
		case <-w.wake:
		case <-ctx.Done():
		case <-look:
			if !slices.ContainsFunc(w.doubts, tableUse.writtenByOthers) {
				continue
			}
		case <-db.closing:
			// A commit just before Close may be the one that it waits for.
			if !w.woken.Load() {
				return db.endCause
			}
		}
		return ctx.Err()
	}
}

// interestsPerHold bounds how long a waiter keeps a table's writers waiting.
const interestsPerHold = 64

func (w *waiter) eachUnderLanes(visit func(i int, l *tableListeners)) {
	for i := 0; i < len(w.interests); {
		t, end := w.reads[i].table, min(i+interestsPerHold, len(w.interests))
		t.lockLanes()
		for ; i < end && w.reads[i].table == t; i++ {
			visit(i, &t.listeners)
		}
		t.unlockLanes()
	}
}
