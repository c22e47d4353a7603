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
}

// A viewHold is the part of a view that outlives it, so that a forgotten one can be released.
type viewHold struct {
	db        *DB
	snapshots []*snapshot
	taken     *list.Element // in db.views
	closed    atomic.Bool
}

// View returns the database as it is now. The scope must be given to CloseView.
func (db *DB) View() Scope {
	hold := &viewHold{db: db, snapshots: make([]*snapshot, len(db.tables))}
	// Waiting for a transaction's publication here, not at its lanes, holds up no other table.
	db.publishMu.Lock()
	for _, t := range db.tables {
		t.lockLanes()
	}
	for i, t := range db.tables {
		hold.snapshots[i] = t.acquireLocked()
		t.unlockLanes()
	}
	db.publishMu.Unlock()

	db.viewsMu.Lock()
	hold.taken = db.views.PushBack(time.Now())
	db.viewsMu.Unlock()
	v := &view{viewHold: hold}
	v.cleanup = runtime.AddCleanup(v, (*viewHold).forgotten, hold)
	return Scope{db: db, view: v}
}

// CloseView ends a view. Later calls do nothing.
func (s Scope) CloseView() {
	if s.view.closed.CompareAndSwap(false, true) {
		s.view.cleanup.Stop()
		s.view.release()
	}
	runtime.KeepAlive(s.view)
}

func (v *viewHold) release() (age time.Duration) {
	for i, t := range v.db.tables {
		t.release(v.snapshots[i])
	}
	v.db.viewsMu.Lock()
	defer v.db.viewsMu.Unlock()
	return time.Since(v.db.views.Remove(v.taken).(time.Time))
}

func (v *viewHold) forgotten() {
	if v.closed.CompareAndSwap(false, true) {
		v.db.logger().Warn("worktable: released a view that was never closed", "age", v.release())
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
