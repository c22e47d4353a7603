package engine

import (
	"math"
	"sync/atomic"
)

// A snapshot is one table at one epoch: the versions stamped with that epoch or an earlier one.
// Readers share it until the next write.
type snapshot struct {
	contents *contents
	epoch    uint64
	links    uint32 // every row that it sees has a link below this
	totals
	state       atomic.Int64 // oneReader for each reader, plus outdated
	gaps        atomic.Pointer[sharedGaps]
	listings    atomic.Pointer[[]listing] // by index
	rowsScanned atomic.Int64              // counts up to its number of rows; see noteBatch
	scouts      scouts
	// uninstalled has versions that it sees and the directory may lack; see earlysnapshot.go.
	uninstalled atomic.Pointer[writeSet]

	// The open snapshots form a list, which changes with every lane held.
	older, newer *snapshot
	unlisted     bool

	// kept holds, by lane and under that lane, a heap of the old versions for which this is the newest snapshot
	// to see them.
	kept [maxLanes]*retained
}

const (
	outdated  = 1 // the table has been written since
	oneReader = 2
)

// acquire returns a snapshot that includes every write that has been published. The caller must release it.
func (t *Table) acquire() *snapshot {
	for s := t.freshSnapshot(); s != nil; s = t.freshSnapshot() {
		if s.shareIfFresh() {
			return s
		}
	}
	t.lockLanes()
	s := t.acquireLocked()
	t.unlockLanes()
	return s
}

func (t *Table) acquireLocked() *snapshot {
	t.mustHoldLanes()
	c := t.contents.Load()
	if newest := c.newest.Load(); newest != nil && newest.shareIfFresh() {
		return newest
	}
	s := &snapshot{contents: c, epoch: t.epoch, links: c.links.publishedEnd(), totals: t.totalsLocked()}
	s.state.Store(oneReader)
	t.epoch++
	s.list()
	return s
}

// list makes the snapshot the newest.
func (snap *snapshot) list() {
	older := snap.contents.newest.Load()
	if older != nil && older.state.Load() == outdated {
		older.unlist()
		older = older.older
	}
	if snap.older = older; older != nil {
		older.newer = snap
	}
	snap.contents.newest.Store(snap)
}

func (snap *snapshot) fresh() bool { return snap.state.Load()&outdated == 0 }

func (snap *snapshot) shareIfFresh() bool {
	for state := snap.state.Load(); state&outdated == 0; state = snap.state.Load() {
		if snap.state.CompareAndSwap(state, state+oneReader) {
			return true
		}
	}
	return false
}

func (snap *snapshot) shareIfHeld() bool {
	for state := snap.state.Load(); state >= oneReader; state = snap.state.Load() {
		if snap.state.CompareAndSwap(state, state+oneReader) {
			return true
		}
	}
	return false
}

// outdateSnapshots is the first step of a publication, with a lane held. It stops the newest snapshot
// from being shared any further, and returns the newest one that someone may hold.
func (c *contents) outdateSnapshots() *snapshot {
	s := c.newest.Load()
	if s == nil {
		return nil
	}
	state := s.state.Load()
	if state&outdated == 0 {
		state = s.state.Or(outdated)
	}
	if state < oneReader {
		return s.older
	}
	return s
}

// versionAt returns the version of link that the snapshot sees, or nil. A write retains the old version
// before it stores the new one, so looking in this order misses nothing.
func (snap *snapshot) versionAt(link uint32) *version {
	if writes := snap.uninstalled.Load(); writes != nil {
		if i := writes.find(link); i >= 0 {
			return writes.changes[i].after
		}
	}
	if v := snap.contents.current.load(link); v != nil && v.stamp <= snap.epoch {
		return v
	}
	for r := snap.contents.past.load(link); r != nil && r.to > snap.epoch; r = r.older.Load() {
		if r.from <= snap.epoch {
			return r.version
		}
	}
	return nil
}

// loadCurrent fills an empty out with the current versions of some links, for a reader that asks versionAt about
// those that are nil or too new. It leaves all of them nil, and returns false, if any may be too old.
func (snap *snapshot) loadCurrent(out []*version, links []uint32) bool {
	if snap.uninstalled.Load() != nil {
		return false
	}
	snap.contents.current.loadAll(out, links)
	return true
}

// release gives up one hold. A snapshot that is still fresh keeps nothing alive and stays for the
// next reader.
func (snap *snapshot) release() {
	if snap.state.Add(-oneReader) == outdated {
		snap.dropKept(snap.close(), math.MaxInt)
	}
}

// releaseSoon is release for a query. One that happens to meet a large commit leaves the wait for the lanes, or
// most of what it has kept, to another goroutine.
func (snap *snapshot) releaseSoon() {
	if snap.state.Add(-oneReader) != outdated {
		return
	}
	if c := snap.contents; c.installing.Load() {
		c.dropAside(func() { snap.dropKept(snap.close(), math.MaxInt) })
	} else if oldest := snap.close(); !snap.dropKept(oldest, releaseStep) {
		c.dropAside(func() { snap.dropKept(oldest, math.MaxInt) })
	}
}

func (c *contents) dropAside(drop func()) {
	c.dropping.RLock()
	go func() {
		defer c.dropping.RUnlock()
		drop()
	}()
}

// close takes the snapshot off the list. It returns an epoch that no open or later snapshot lies below.
func (snap *snapshot) close() (oldest uint64) {
	t := snap.contents.table
	t.lockLanes()
	defer t.unlockLanes()
	switch {
	case snap.older != nil || snap.unlisted:
	case snap.newer != nil:
		oldest = snap.newer.epoch
	default:
		oldest = t.epoch
	}
	snap.unlist()
	return oldest
}

// dropKept follows close. It gives up once it has dropped so many versions, and reports whether it has finished.
func (snap *snapshot) dropKept(oldest uint64, most int) bool {
	c, t := snap.contents, snap.contents.table
	dropped := 0
	for lane := range t.lanes {
		for snap.kept[lane] != nil {
			if dropped >= most {
				return false
			}
			dropped += snap.passOn(lane, oldest)
		}
	}
	// The emptied chunks go too, once enough work was done to pay for making them again. A table that is
	// held back would need them for its very next update.
	if dropped >= releaseStep && dropped >= 4*c.past.span() && !t.isHeldBack() {
		t.lockLanes()
		if t.retainedCount() == 0 {
			c.past.chunks.Store(nil)
		}
		t.unlockLanes()
	}
	return true
}

func (snap *snapshot) unlist() {
	snap.contents.table.mustHoldLanes()
	if snap.unlisted {
		return
	}
	snap.unlisted = true
	if snap.older != nil {
		snap.older.newer = snap.newer
	}
	if snap.newer != nil {
		snap.newer.older = snap.older
	} else {
		snap.contents.newest.Store(snap.older)
	}
	snap.newer = nil // or a closed view that is kept would hold on to every snapshot after it
}
