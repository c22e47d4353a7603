package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/wal/errs"
)

// This file gives commits their revisions and times. history.Revisions explains why no revision is
// given twice.

// numbering is where a table's revisions start. It is set before the table is written.
type numbering struct {
	floor, horizon, earliest uint64 // as in history.Revisions
	// origin is the revision at which a table in memory was new. A consumer that starts from 0 starts there.
	origin uint64
}

func (t *Table) revisionAfter(last uint64) uint64 {
	// A replica cannot start from its own clock, so a table's first commit goes by that of its log entry.
	if last == 0 && t.Replicated() && !t.db.oldEntry.Load() {
		last = history.FloorAt(time.Unix(0, t.db.clock.entry.Load()))
	}
	return max(last, t.numbering.floor) + 1
}

// nextRevision needs revising or the gate.
func (t *Table) nextRevision() uint64 { return t.revisionAfter(t.revision) }

// startRevisions makes a revision the origin of an empty table in memory. The caller has the gate, or has
// not shared the table yet.
func (t *Table) startRevisions(origin uint64) {
	if !t.revised {
		return
	}
	t.lockLanes()
	defer t.unlockLanes()
	t.contents.Load().outdateSnapshots()
	t.revision, t.numbering = origin, numbering{origin: origin}
	t.recent.replace(nil, t, nil, origin)
}

// startRevisionsFromClock keeps a table in memory from repeating the revisions of the program's last run.
func (t *Table) startRevisionsFromClock() {
	if t.revised {
		t.startRevisions(history.NewFloor())
	}
}

// loadRevisions has a stored table go on from where the store says.
func (t *Table) loadRevisions() {
	if stored := t.db.store.Revisions(t.number); t.revised {
		t.revision, t.numbering = stored.Present(), numbering{floor: stored.Floor, horizon: stored.Horizon, earliest: stored.Earliest}
	}
	t.db.clock.last.Store(t.db.store.LastTime())
}

// HighestRevision returns one that is at least every revision which the table may have given, lost ones
// included. It needs a handle in a transaction.
func (h *Handle) HighestRevision() uint64 { return max(h.Revision(), h.table.numbering.floor) }

// revisionAt returns the revision that a table with history had at a time, or math.MaxUint64 if no published
// commit is later. It gives ErrCompacted unless all later commits are kept, with their times.
func (t *Table) revisionAt(ctx context.Context, at time.Time) (uint64, error) {
	nanoseconds := max(int64(at.Sub(time.Unix(0, 0))), 1) // unlike UnixNano, Sub saturates
	if t.stored {
		if err := t.syncSoFar(); err != nil {
			return 0, err
		}
		return t.db.store.RevisionAt(ctx, t.number, nanoseconds)
	}
	revision, ok := t.recent.revisionAt(nanoseconds)
	if !ok {
		return 0, t.Errorf("%w as far back as %v", errs.ErrCompacted, at.UTC())
	}
	return revision, nil
}

// A clock gives the commits of tables with history their times, in Unix nanoseconds.
type clock struct {
	last  atomic.Int64
	entry atomic.Int64 // for a replica: the time of the log entry that it is applying
}

// commitTime returns the time for a commit to the table, which is after that of any commit so far in any
// table. The caller holds revising or the gate until it has published, so a table's times rise with its revisions.
func (t *Table) commitTime() int64 {
	c := &t.db.clock
	if t.Replicated() {
		return t.db.replicaTime()
	}
	for now := time.Now().UnixNano(); ; {
		last := c.last.Load()
		if next := max(now, last+1); c.last.CompareAndSwap(last, next) {
			return next
		}
	}
}

// takeTime gives a prepared commit the transaction's time, if its table has history. That time is 0 until
// the first such table takes it.
func (w *txTable) takeTime(shared *int64) {
	if w.commit.revision == 0 || w.table.plan.Table.History == 0 {
		return
	}
	if *shared == 0 {
		*shared = w.table.commitTime()
	}
	w.commit.time = *shared
}

// replicaTime depends only on the log entry and on what snapshots hold, so it is the same on every node.
func (db *DB) replicaTime() int64 {
	next := db.clock.entry.Load()
	if next == 0 || db.oldEntry.Load() { // as on a node that has it from a snapshot of that format
		return 0
	}
	for _, t := range db.tables {
		next = max(next, t.time+1)
	}
	return next
}

// SetTime gives the time of the log entry that is applied next, which must be the same on every node. With
// the zero time, its commit has none.
func (r *Replica) SetTime(at time.Time) {
	if at.IsZero() {
		at = time.Unix(0, 0)
	}
	r.db.clock.entry.Store(at.UnixNano())
}
