package engine

import (
	"slices"
	"time"
)

// The function of Await should read through its view, which notes keys and ranges. This file notices when a
// table is used in any other way while it runs: through the database, another view or a transaction, or by a
// write. The waiter then depends on the whole table, so that it does not sleep through what it waits for.
//
// Two kinds of use leave that in doubt. One by another goroutine may have nothing to do with the function. And
// two functions that write a table which they use would wake each other without end. So no commit wakes a
// waiter for those. It looks at their tables after pauses instead, and runs again if someone else has written one.

// outsideUse is what a run of the function has done outside its view.
type outsideUse struct {
	view   *view
	run    uint64     // its number in DB.awaitRuns
	tables []tableUse // that its own goroutine has used
}

// A tableUse tells the commits of a function to a table from those of others.
type tableUse struct {
	table    *Table
	outdated bool   // the table had changed since the view when it was first used
	before   uint64 // the table's commits by then
	own      uint64
}

func (u *outsideUse) begin(t *Table) tableUse {
	t.lockLanes()
	defer t.unlockLanes()
	return tableUse{table: t, outdated: !u.view.snapshots[t.number].fresh(), before: t.commitCount()}
}

func (u tableUse) writtenByOthers() bool {
	u.table.lockLanes()
	defer u.table.unlockLanes()
	return u.outdated || u.table.commitCount() != u.before+u.own
}

// commitCount needs every lane.
func (t *Table) commitCount() (n uint64) {
	for i := range t.lanes {
		n += t.lanes[i].commits
	}
	return n
}

// runAwaited runs the function of Await.
func (db *DB) runAwaited(fn func(Scope) (bool, error), use *outsideUse) (bool, error) {
	a := &activity{outside: use}
	a.begin()
	defer a.end()
	use.run = db.awaitRuns.Add(1)
	db.addDetours(1)
	defer db.addDetours(-1)
	return fn(Scope{db: db, view: use.view})
}

func (db *DB) addDetours(n int32) {
	for _, t := range db.tables {
		t.detours.Add(n)
	}
}

// awaitedUse returns nil unless the calling goroutine is running the function of Await.
func (db *DB) awaitedUse() *outsideUse {
	if a := findActivity(func(a *activity) bool { return a.outside != nil && a.outside.view.db == db }); a != nil {
		return a.outside
	}
	return nil
}

// of returns nil if the function has not used the table.
func (u *outsideUse) of(t *Table) *tableUse {
	if at := slices.IndexFunc(u.tables, func(use tableUse) bool { return use.table == t }); at >= 0 {
		return &u.tables[at]
	}
	return nil
}

// noteUse comes before the table is read other than through Await's view. The caller holds no lane.
func (t *Table) noteUse() {
	if t.detours.Load() == 0 {
		return
	}
	if use := t.db.awaitedUse(); use == nil {
		for run, last := t.db.awaitRuns.Load(), t.usedInRun.Load(); last < run; last = t.usedInRun.Load() {
			t.usedInRun.CompareAndSwap(last, run)
		}
	} else if use.of(t) == nil {
		use.tables = append(use.tables, use.begin(t))
	}
}

// noteCommit follows a commit to the table.
func (t *Table) noteCommit(commit *tableCommit) {
	if t.detours.Load() == 0 {
		return
	}
	counted := slices.ContainsFunc(commit.changes, func(c rowChange) bool { return !c.void() })
	if use := t.db.awaitedUse(); counted && use != nil && use.of(t) != nil {
		use.of(t).own++
	}
}

// dependencies returns the tables that the function has read for certain, and the uses that are in doubt.
func (u *outsideUse) dependencies() (reads []read, doubts []tableUse) {
	for _, t := range u.view.db.tables {
		switch use := u.of(t); {
		case use != nil && use.own == 0:
			reads = append(reads, tableRead(t))
		case use != nil:
			doubts = append(doubts, *use)
		case t.usedInRun.Load() >= u.run:
			doubts = append(doubts, u.begin(t))
		}
	}
	return reads, doubts
}

// doubtPause returns how long to leave the doubts alone. It grows with the wait, so that a busy program
// spends next to nothing on waiters that have nothing to do with it.
func doubtPause(waited time.Duration) time.Duration {
	return min(max(waited/4, 100*time.Millisecond), 5*time.Second)
}
