package engine

import (
	"container/list"
	"runtime"
	"sync/atomic"
	"time"
)

// A view is a snapshot of every table, all taken at one instant.
type view struct {
	*viewHold
	cleanup runtime.Cleanup
	reads   *readSet // nil unless the view is Await's, which then releases it
}

// A viewHold is the part of a view that outlives it, so that a forgotten one can be released.
type viewHold struct {
	db        *DB
	snapshots []*snapshot
	past      []*txTable    // by table number, in a view of the past: what undoes the commits since
	taken     *list.Element // in db.views
	closed    atomic.Bool
}

// View returns the database as it is now. The scope must be given to CloseView.
func (db *DB) View() Scope { return db.holdView().scope() }

// scope makes the hold a view for users.
func (v *viewHold) scope() Scope {
	held := &view{viewHold: v}
	held.cleanup = runtime.AddCleanup(held, (*viewHold).forgotten, v)
	return Scope{db: v.db, view: held}
}

func (db *DB) holdView() *viewHold { return db.hold(db.acquireAllShown()) }

// holdLatest is holdView for some of the tables, with the commits that are not synced yet.
func (db *DB) holdLatest(include func(*Table) bool) *viewHold {
	db.rounds.mu.Lock()
	defer db.rounds.mu.Unlock()
	return db.hold(db.acquireTogether(include))
}

// share returns another hold on what a view sees, which does not depend on the view's staying open.
func (v *view) share() *viewHold {
	snapshots := make([]*snapshot, len(v.snapshots))
	for i, snap := range v.snapshots {
		if v.closed.Load() || snap != nil && !snap.shareIfHeld() {
			releaseAll(snapshots)
			panic(v.db.tables[i].ended("view"))
		}
		snapshots[i] = snap
		v.reads.noteTable(v.db.tables[i], false) // Await cannot tell what is read through the other
	}
	hold := v.db.hold(snapshots)
	hold.past = v.past
	return hold
}

// hold takes over one hold of each snapshot.
func (db *DB) hold(snapshots []*snapshot) *viewHold {
	hold := &viewHold{db: db, snapshots: snapshots}
	db.viewsMu.Lock()
	hold.taken = db.views.PushBack(time.Now())
	db.viewsMu.Unlock()
	return hold
}

// acquireTogether returns, by table number, snapshots of the latest state of some tables at one instant.
// The caller holds rounds.mu.
func (db *DB) acquireTogether(include func(*Table) bool) []*snapshot {
	snapshots := make([]*snapshot, len(db.tables))
	for _, t := range db.tables {
		if include(t) {
			t.publishing.Lock()
		}
	}
	for _, t := range db.tables {
		if include(t) {
			t.lockLanes()
		}
	}
	for i, t := range db.tables {
		if include(t) {
			snapshots[i] = t.acquireLocked()
			t.unlockLanes()
			t.publishing.Unlock()
		}
	}
	return snapshots
}

func releaseAll(snapshots []*snapshot) {
	for _, snap := range snapshots {
		if snap != nil {
			snap.release()
		}
	}
}

// CloseView ends a view. Later calls do nothing.
func (s Scope) CloseView() {
	if s.view.closed.CompareAndSwap(false, true) && s.view.reads == nil {
		s.view.cleanup.Stop()
		s.view.release()
	}
	runtime.KeepAlive(s.view)
}

// release returns when the view was taken.
func (v *viewHold) release() time.Time {
	releaseAll(v.snapshots)
	v.db.viewsMu.Lock()
	defer v.db.viewsMu.Unlock()
	return v.db.views.Remove(v.taken).(time.Time)
}

func (v *viewHold) forgotten() {
	if v.closed.CompareAndSwap(false, true) {
		v.db.logger().Warn("worktable: released a view that was never closed", "age", time.Since(v.release()))
	}
}

// OpenViews returns how many views are open, and the age of the oldest.
func (db *DB) OpenViews() (count int, oldest time.Duration) {
	db.viewsMu.Lock()
	defer db.viewsMu.Unlock()
	if first := db.views.Front(); first != nil {
		oldest = time.Since(first.Value.(time.Time))
	}
	return db.views.Len(), oldest
}
