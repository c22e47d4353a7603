package engine

import "slices"

// A table in memory normally shows its latest state, and its writes wait for nothing. But a transaction
// may change it together with a stored table, or copy into it what is not synced yet. That commit has to
// be shown at one instant, and not before the sync. So the transaction holds the table back, as shown.go
// describes, and the first round during which no such transaction has committed lets it go again.

// holdBack comes before a transaction's publication, and the function that it returns after it. No round
// begins or ends in between.
func (tx *Tx) holdBack() (published func()) {
	var changesMemory, usesHeld, usesStored bool
	for _, w := range tx.used {
		changesMemory = changesMemory || w.changed && !w.table.alwaysHeld
		usesHeld = usesHeld || w.table.isHeldBack()
		usesStored = usesStored || w.table.alwaysHeld
	}
	if !changesMemory || !usesHeld {
		return func() {}
	}
	r := &tx.db.rounds
	r.mu.Lock()
	r.mixed = r.mixed || usesStored
	for _, w := range tx.used {
		if w.changed && !w.table.isHeldBack() {
			tx.db.holdBackGroup(w.table.group)
		}
	}
	return r.mu.Unlock
}

// holdBackGroup takes a whole group, since a write to one table can rest on the rows of another. Their
// lanes stay locked until readers have the snapshots, or a reader could see a write and then lose it.
func (db *DB) holdBackGroup(group []*Table) {
	next := *db.rounds.shown.Load()
	next.snapshots = slices.Clone(next.snapshots)
	for _, t := range group {
		t.lockLanes()
		next.snapshots[t.number] = t.acquireLocked()
	}
	db.show(next)
	for _, t := range group {
		t.unlockLanes()
	}
}

// carryOverHolds amends the snapshots that a round is about to show, for the tables in memory. It returns
// the snapshots that are no longer needed.
func (db *DB) carryOverHolds(next, last []*snapshot) (unneeded []*snapshot) {
	if !slices.ContainsFunc(db.tables, func(t *Table) bool { return t.isHeldBack() && !t.alwaysHeld }) {
		return last
	}
	for i, t := range db.tables {
		switch {
		case !t.alwaysHeld && !db.rounds.mixed: // all that its latest state rests on is synced now
			unneeded, next[i] = append(unneeded, last[i], next[i]), nil
		case next[i] == nil: // it was not held back when the round began
			next[i] = last[i]
		default:
			unneeded = append(unneeded, last[i])
		}
	}
	return unneeded
}
