package engine

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/wal"
)

// This file keeps readers from seeing a commit that a crash could undo.
//
// A commit is published as soon as it is queued in the log, so that the next write can build on it and
// share its sync. Readers are not given that latest state. Under default syncing a stored table is held
// back: its readers are given a snapshot that is known to be on disk, and what is in that snapshot is
// said to be shown.
//
// The snapshots are replaced in rounds. A round takes new ones of all held-back tables at one instant,
// syncs the log, and then shows them all with one store. Every commit in them was queued before it was
// published, so that sync covers it. Each commit notes the number of the next round, and its writer
// waits for that round before it returns, leading it if no one else does. So whatever has returned is
// shown, whatever is shown is on disk, and no reader waits for the disk.
//
// A write that fails waits in the same way, because its error may rest on a commit that is not synced:
// ErrDuplicate, say, tells of a row. If the sync fails, the write reports that instead. The round then
// shows nothing, and readers keep the last state that was synced.
//
// A point read rarely needs the snapshot. If the current version of its row is stamped no later than the
// shown snapshot's epoch, it is the one in that snapshot, which Table.shows finds out with one load.
//
// Watchers and waiters learn of a commit when it is published, and wait for its round before they act.
//
// Under a sync interval the user has chosen speed over this guarantee, and no table is held back.
// holdback.go deals with the tables in memory that share a database with stored ones.

// rounds is a database's part in that protocol.
type rounds struct {
	shown atomic.Pointer[shownState] // nil if the database holds back no table
	_     [cacheLine]byte

	begun, ended atomic.Uint64 // the numbers of the last round to begin, and of the last to succeed
	group        wal.Group     // runs one round at a time

	// mu is held to replace shown, and to take snapshots that have to agree with it. It is never held
	// across a sync.
	mu    sync.Mutex
	mixed bool // see holdBack
}

// A shownState is what readers are given between two rounds. It never changes.
type shownState struct {
	round     uint64
	snapshots []*snapshot   // by table number; nil for a table that is not held back
	failure   error         // why no later round will succeed
	replaced  chan struct{} // closed when the next state takes its place
}

// everyEpoch is the shownEpoch of a table that is not held back.
const everyEpoch = math.MaxInt64

// holdBackStoredTables starts the protocol, before the first write. A table in memory is held back with
// the stored ones that references tie it to, or readers could see its row without the target.
func (db *DB) holdBackStoredTables() {
	first := shownState{snapshots: make([]*snapshot, len(db.tables))}
	for i, t := range db.tables {
		t.alwaysHeld = slices.ContainsFunc(t.group, func(t *Table) bool { return t.stored })
		if t.alwaysHeld {
			first.snapshots[i] = t.acquire()
		}
	}
	db.show(first)
}

// show gives readers the next state, and returns the last. It needs rounds.mu once the database is shared.
func (db *DB) show(next shownState) *shownState {
	next.replaced = make(chan struct{})
	last := db.rounds.shown.Swap(&next)
	// An epoch that lags behind only sends a point read the long way, so these need not change at one instant.
	for i, t := range db.tables {
		epoch := uint64(everyEpoch)
		if snap := next.snapshots[i]; snap != nil {
			epoch = snap.epoch
		}
		if t.shownEpoch.Load() != epoch { // a needless store would cost every reader a cache miss
			t.shownEpoch.Store(epoch)
		}
	}
	if last != nil {
		close(last.replaced)
	}
	return last
}

func (t *Table) isHeldBack() bool { return t.shownEpoch.Load() != everyEpoch }

// shows reports whether readers may be given a version that was current a moment ago.
func (t *Table) shows(v *version) bool { return v.stamp <= t.shownEpoch.Load() }

// shown returns the snapshot that readers are given, or nil if they are given the latest state. The caller
// has no hold on it. So what it reads, from either, counts only if shown gives the same again afterwards.
func (t *Table) shown() *snapshot {
	if state := t.db.rounds.shown.Load(); state != nil {
		return state.snapshots[t.number]
	}
	return nil
}

// lookupShown is the exact point read of a reader outside views and transactions.
func (t *Table) lookupShown(s *Scratch, index int, key string) (v *version) {
	for {
		snap := t.shown()
		if snap != nil {
			v = snap.lookup(s, index, key)
		} else {
			v = t.contents.Load().lookupLatest(s, index, key)
		}
		if t.shown() == snap {
			return v
		}
	}
}

// shownTotals is the counters that such a reader is given.
func (t *Table) shownTotals() totals {
	for {
		if snap := t.shown(); snap != nil {
			return snap.totals
		}
		if sums := t.latestTotals(); t.shown() == nil {
			return sums
		}
	}
}

// acquireShown returns a snapshot of what such a reader is given. The caller must release it.
func (t *Table) acquireShown() *snapshot {
	for {
		if snap := t.shown(); snap != nil {
			if snap.shareIfHeld() {
				return snap
			}
			continue
		}
		snap := t.acquire()
		if t.shown() == nil {
			return snap
		}
		snap.release()
	}
}

// acquireAllShown is acquireShown for every table, at one instant.
func (db *DB) acquireAllShown() []*snapshot {
	return db.acquireShown(func(*Table) bool { return true })
}

// acquireShown is acquireAllShown for some tables. The snapshots of the others are nil.
func (db *DB) acquireShown(include func(*Table) bool) []*snapshot {
	db.rounds.mu.Lock()
	defer db.rounds.mu.Unlock()
	snapshots := db.acquireTogether(func(t *Table) bool { return include(t) && !t.isHeldBack() })
	for i, t := range db.tables {
		if include(t) && t.isHeldBack() {
			snapshots[i] = t.acquireShown()
		}
	}
	return snapshots
}

// noteRound is part of a publication. It returns the round that will show it, or 0 if it needs none.
func (t *Table) noteRound() uint64 {
	if !t.isHeldBack() {
		return 0
	}
	round := t.db.rounds.begun.Load() + 1
	// Writers in other lanes may have read an earlier number, which must not replace this one.
	for last := t.lastRound.Load(); last < round; last = t.lastRound.Load() {
		t.lastRound.CompareAndSwap(last, round)
	}
	return round
}

// roundFor returns the round that shows all that has been published in some tables.
func roundFor(tables []*Table) (round uint64) {
	for _, t := range tables {
		round = max(round, t.lastRound.Load())
	}
	return round
}

// settle ends a write, whether it has failed or not, by waiting for the round of the tables that it has
// looked at. The caller holds no lock.
func (db *DB) settle(round uint64, outcome error) error {
	if round == 0 {
		return outcome
	}
	var unneeded []*snapshot
	err := db.rounds.group.Await(&db.rounds.ended, round, func() (err error) {
		unneeded, err = db.leadRound()
		return err
	})
	releaseAll(unneeded) // only now, since the next round need not wait for this
	switch {
	case err == nil:
		return outcome
	case outcome == nil:
		return err
	}
	return fmt.Errorf("%w; by commits that may be lost, the write had ended with: %s", err, outcome.Error())
}

// Sync waits until every commit so far is on disk, and is shown.
func (db *DB) Sync() error {
	if db.log == nil {
		return nil
	}
	if err := db.settle(roundFor(db.tables), nil); err != nil {
		return err
	}
	return db.log.Sync()
}

// leadRound shows all that has been published so far. It returns the snapshots that the caller is to release.
func (db *DB) leadRound() ([]*snapshot, error) {
	r := &db.rounds
	r.mu.Lock()
	round := r.begun.Add(1)
	r.mixed = false
	snapshots := db.acquireTogether((*Table).isHeldBack)
	r.mu.Unlock()

	err := db.log.Settle(db.log.Last())

	r.mu.Lock()
	next := *r.shown.Load()
	if err == nil {
		next.round, next.snapshots, snapshots = round, snapshots, next.snapshots
		snapshots = db.carryOverHolds(next.snapshots, snapshots)
	} else {
		next.failure = db.log.Fatal()
	}
	db.show(next)
	r.mu.Unlock()

	r.ended.Store(next.round)
	if err != nil && next.failure == nil {
		db.retryLater(round)
	}
	return snapshots, err
}

// roundRetry is the pause after a round that failed for a cause that may pass.
const roundRetry = 100 * time.Millisecond

// retryLater leads another round unless a writer does first. The writers of the one that failed have
// given up, but the log will store their commits when it can.
func (db *DB) retryLater(failed uint64) {
	time.AfterFunc(roundRetry, func() {
		if db.rounds.begun.Load() == failed {
			_ = db.settle(failed, nil) // another failure comes back here
		}
	})
}

// awaitShown waits until a round has ended. It never leads one, so that its context can end the wait:
// the writer that noted the round does.
func (db *DB) awaitShown(ctx context.Context, round uint64) error {
	for closed := false; round != 0; {
		state := db.rounds.shown.Load()
		switch {
		case state.round >= round:
			return nil
		case state.failure != nil:
			return state.failure
		case closed:
			return errDatabaseClosed
		}
		select {
		case <-state.replaced:
		case <-ctx.Done():
			return ctx.Err()
		case <-db.closing:
			closed = true
		}
	}
	return nil
}
