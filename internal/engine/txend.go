package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/worktable/worktable/wal/errs"
)

// The commit of a transaction
//
// By the time of its commit, a transaction has staged its writes (stage.go): their entries are in the
// indexes, and their versions are still private. It holds the gates of its tables, so nothing can have
// changed what it has read, and a commit never fails for a conflict.
//
//  1. It checks its references, which lets it write rows in any order.
//  2. It queues all its changes in the log as one batch, which recovery applies whole or not at all. Up to
//     here, a failure rolls it back.
//  3. It locks the lanes of every table that it has changed, which keeps new snapshots out, and points each
//     of those tables at its private versions.
//  4. It sets one flag, Tx.visible. That is the instant of the commit in all its tables. From then on, a
//     point read that finds the pointer answers from the private versions, and so does not wait. Nor
//     does a query, if the commit is large (earlysnapshot.go).
//  5. Table by table, it stores the versions in the directory, gives each unique key that has changed hands
//     its new link, clears the pointer, and unlocks the lanes.
//  6. It wakes those who wait for its changes, takes out the entries that no row has any more, and lets go
//     of its gates and locks. A rollback is this step alone, for the entries of its own versions.
//  7. With no lock held, it waits until the commit is on disk, and calls its OnCommit functions.

// complete ends a transaction: it commits if outcome is nil, and otherwise rolls back and returns that.
func (tx *Tx) complete(outcome error, onCommit []func()) error {
	used, event, err := tx.end(outcome)
	stored := slices.ContainsFunc(used, func(w *txTable) bool { return w.table.log != nil })
	var round uint64
	for _, w := range used {
		if !tx.isFork { // which has seen only what was synced
			round = max(round, roundFor(w.table.group))
		}
		w.recycle()
	}
	err = tx.db.settle(round, err)
	if err != nil || len(onCommit) == 0 {
		return err
	}
	if stored {
		if event == 0 {
			event = tx.db.log.Last()
		}
		if err := tx.db.syncThrough(event); err != nil {
			return err
		}
	}
	for _, hook := range onCommit {
		tx.db.runHook(hook)
	}
	return nil
}

// abandon rolls back a transaction unless it has ended, and waits for nothing.
func (tx *Tx) abandon() {
	if !tx.ended.Load() {
		_, _, _ = tx.end(errRolledBack)
	}
}

// end is steps 1 to 6. It hands over the transaction's parts in the tables that it has used.
func (tx *Tx) end(outcome error) (used []*txTable, event uint64, err error) {
	tx.lock()
	defer tx.unlock()
	if tx.ended.Load() {
		return nil, 0, errTransactionEnded
	}
	s := borrowScratch()
	defer func() {
		tx.ended.Store(true)
		tx.stopWatching()
		tx.activity.end()
		if tx.base == nil {
			tx.release(s)
		} else {
			tx.base.release()
		}
		s.giveBack()
		used, tx.used = tx.used, nil
	}()
	switch {
	case tx.doom != nil && !errors.Is(outcome, errs.ErrUndeclared):
		err = errors.Join(tx.doom, outcome)
	case outcome != nil:
		err = outcome
	case tx.base != nil:
		err = tx.ctx.Err()
	default:
		event, err = tx.commit(s)
	}
	return nil, event, err
}

// commit is steps 1 to 5.
func (tx *Tx) commit(s *Scratch) (event uint64, err error) {
	dangling := tx.checkReferences(s)
	if err := cmp.Or(tx.ctx.Err(), dangling); err != nil { // work that was cut short may well have left some
		return 0, err
	}
	tx.lockRevising()
	defer tx.unlockRevising()
	var time int64
	for _, w := range tx.used {
		w.prepare(s)
		w.takeTime(&time)
		if w.changed && w.table.log != nil {
			s.records = w.table.appendRecords(s.records, &w.commit)
		}
	}
	if event, err = tx.logRecords(s); err != nil {
		return 0, err
	}
	pause(beforePublication)
	published := tx.holdBack()
	tx.publish(s, event)
	published()
	pause(afterPublication)
	return event, nil
}

// prepare does what a publication can do before it takes its locks.
func (w *txTable) prepare(s *Scratch) {
	t := w.table
	w.commit = tableCommit{contents: w.contents, changes: w.writes.changes}
	if w.auto > t.auto.Load() {
		w.commit.auto = w.auto
	}
	rows := w.writes.changed > 0
	if rows && t.revised {
		w.commit.revision = w.revision
	}
	w.changed = rows || w.commit.auto != 0 || w.restored != nil
	w.duplicates.findHandovers(s, w)
}

// publish makes every change visible at one instant. Views wait at the lanes. Point reads do not
// wait: from that instant until the directories have caught up, they read the transaction's rows.
func (tx *Tx) publish(s *Scratch, event uint64) {
	// All of these come before any lane, as they do for a view.
	for _, w := range tx.used {
		if w.changed {
			w.table.publishing.Lock()
		}
	}
	long := tx.installsForLong()
	for _, w := range tx.used {
		if w.changed {
			if w.early = long && w.canSnapshotEarly(); w.early {
				w.contents.installing.Store(true)
			}
			w.table.lockLanes()
			w.readers = w.contents.outdateSnapshots()
			w.table.detours.Add(1)
			w.contents.committing.Store(w)
			w.contents.commitSeq.Add(1)
		}
	}
	pause(afterAnnouncement)
	tx.visible.Store(true)
	for _, w := range tx.used {
		if w.early {
			w.snapshotEarly()
		}
	}
	pause(afterCommitInstant)
	for _, w := range tx.used {
		if w.changed {
			w.install(s, event)
		}
	}
}

// install brings the table up to the commit, which is visible already, and lets go of its lanes.
func (w *txTable) install(s *Scratch, event uint64) {
	t, c := w.table, w.contents
	if t.log != nil {
		w.commit.event = event
	}
	if w.restored != nil {
		w.publishRestored(s)
	} else {
		t.publish(s, &w.commit, w.readers)
	}
	// A key that changed hands gets its new link in one step, so it is never missing.
	for _, e := range w.duplicates.handovers {
		if holder, ok := c.indexes[e.index].entryOf(e.key); ok && w.writes.find(holder) >= 0 {
			c.keepDeadEntries(&w.writes.changes[w.writes.find(holder)])
		}
		c.indexes[e.index].handOver(e.key, e.link)
	}
	if w.inserted > 0 {
		c.links.endTx()
	}
	if w.early {
		w.endEarlySnapshot()
	}
	c.committing.Store(nil)
	t.detours.Add(-1)
	t.unlockLanes()
	t.publishing.Unlock()
}

// release is step 6.
func (tx *Tx) release(s *Scratch) {
	committed := tx.visible.Load()
	for _, w := range tx.used {
		if committed && w.changed {
			w.table.announce(s, &w.commit)
		}
	}
	for _, w := range tx.used {
		w.removeStale(s, committed)
		w.table.gate.holder.Store(nil)
		w.table.gate.Unlock()
	}
	unlockTables(tx.declared)
	if tx.queue != nil {
		tx.queue.Unlock()
	}
}
