package engine

import "runtime"

// A transaction holds its tables' lanes while it installs its versions in their directories, and a snapshot is
// taken under those lanes. So that no query waits out a large commit, the transaction itself takes the snapshot of
// the state that it leads to, before it installs anything. Until the directory has caught up, that snapshot reads
// the transaction's rows from its private versions, as point reads do. Their entries are in the indexes already.

// longInstallation is the number of changes from which that is worth doing.
const longInstallation = 1024

func (tx *Tx) installsForLong() bool {
	changes := 0
	for _, w := range tx.used {
		changes += len(w.writes.changes)
	}
	return changes >= longInstallation
}

// canSnapshotEarly is false if the indexes too have yet to catch up, or the counters are not the usual ones.
func (w *txTable) canSnapshotEarly() bool {
	return len(w.duplicates.handovers) == 0 && w.restored == nil
}

// snapshotEarly follows the instant of the commit.
func (w *txTable) snapshotEarly() {
	s := &snapshot{contents: w.contents, epoch: w.table.epoch, links: w.contents.links.end(), totals: w.totals()}
	if w.commit.revision != 0 {
		s.time = w.commit.time
	}
	w.pinned.Store(true)
	s.uninstalled.Store(&w.writes)
	s.list()
}

// endEarlySnapshot follows the installation, whose versions need the snapshot's epoch as their stamp.
func (w *txTable) endEarlySnapshot() {
	w.table.epoch++
	w.contents.newest.Load().uninstalled.Store(nil)
	w.contents.installing.Store(false)
}

// freshSnapshot returns the newest snapshot, with no hold on it, or nil if the table has been written since. It waits
// for an early one, which is a few stores away.
func (t *Table) freshSnapshot() *snapshot {
	for {
		c := t.contents.Load()
		if s := c.newest.Load(); s != nil && s.fresh() {
			return s
		}
		if !c.installing.Load() {
			return nil
		}
		runtime.Gosched()
	}
}

// awaitInstallation is for a reader that may have seen an early snapshot, and needs the rest of its commit.
func (t *Table) awaitInstallation() {
	t.publishing.Lock()
	t.publishing.Unlock() //nolint:staticcheck // getting the lock shows that its last holder has finished
}
