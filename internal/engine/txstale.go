package engine

import (
	"runtime"
	"sync"

	"github.com/worktable/worktable/internal/prefetch"
)

const (
	changesPerWorker = 8192 // fewer are not worth a goroutine
	freedTogether    = 32   // links
	prefetchAhead    = 8    // how many rows early a long loop asks for one
)

// removeStale takes out the entries, and frees the links, that the table's rows have no use for now that
// the transaction has ended.
func (w *txTable) removeStale(s *Scratch, committed bool) {
	c := w.contents
	if committed {
		w.keepDeadEntries()
	}
	w.removeAllDropped(s) // first, since it needs links that a change may free
	changes := len(w.writes.changes)
	if changes < 2*changesPerWorker {
		w.removeStaleOf(s, 0, changes, committed)
	} else {
		// Each change has a link and entries of its own, so they are as independent as single-row writes.
		workers := min(changes/changesPerWorker, runtime.GOMAXPROCS(0))
		var group sync.WaitGroup
		for i := range workers {
			group.Go(func() { w.removeStaleOf(new(Scratch), i*changes/workers, (i+1)*changes/workers, committed) })
		}
		group.Wait()
	}
	c.forgetStagedKeys()
	if w.inserted > 0 {
		c.links.endTx()
	}
	for _, x := range w.moving {
		x.movesEnded.Add(1)
	}
}

// worthASync is the number of lost entries whose keeping would cost more than to wait for the disk.
const worthASync = 4096

// keepDeadEntries keeps those of a commit that open snapshots need.
func (w *txTable) keepDeadEntries() {
	if w.readers == nil {
		return
	}
	changes, rekeyed := w.writes.changes, 0
	for i := range changes {
		if changes[i].rekeyed && changes[i].before != nil {
			rekeyed++
		}
	}
	if rekeyed >= worthASync {
		// Mostly, only the snapshot that readers are shown needs them, and that one goes with the next round.
		_ = w.table.db.settle(w.commit.round, nil) // the commit's own wait reports a failure
	}
	for i := range changes {
		w.contents.keepDeadEntries(&changes[i])
	}
}

// removeStaleOf is removeStale for the changes at some positions. It frees links a group at a time, which
// spares the workers a shared lock.
func (w *txTable) removeStaleOf(s *Scratch, from, to int, committed bool) {
	for ; from < to; from += freedTogether {
		freed := make([]uint32, 0, freedTogether)
		for i := from; i < min(from+freedTogether, to); i++ {
			w.expectChange(s, i, to)
			if gone := w.removeStaleAt(s, i, committed); gone {
				freed = append(freed, w.writes.changes[i].link)
			}
		}
		if len(freed) > 0 {
			w.contents.links.give(freed...)
		}
	}
}

// removeStaleAt takes out the entries of one change, and reports whether its link is left without a row.
func (w *txTable) removeStaleAt(s *Scratch, i int, committed bool) (gone bool) {
	c, change := w.contents, &w.writes.changes[i]
	stale, kept := change.before, change.after
	if !committed {
		stale, kept = kept, stale
	}
	if stale != kept && stale != nil && (change.rekeyed || kept == nil) {
		_ = s.planMoves(c, stale, kept) // both were valid when they were written
		s.removeLost(c, change.link, w.duplicates.any())
	}
	if kept == nil {
		c.indexes[0].removeEntry(w.table.primary.withHash(w.keyOf(s, change)), change.link)
	}
	return kept == nil
}

// expectChange fetches what the changes some way after position i will need: first a row, then its bucket.
func (w *txTable) expectChange(s *Scratch, i, end int) {
	if ahead := i + prefetchAhead; ahead < end && w.writes.changes[ahead].before != nil {
		prefetch.Object(w.writes.changes[ahead].before)
	}
	if ahead := i + prefetchAhead/2; ahead < end && w.writes.changes[ahead].after == nil {
		key := w.keyOf(s, &w.writes.changes[ahead])
		w.contents.indexes[0].hashed.Prefetch(w.table.primary.hash(key))
	}
}
