package engine

import "sync/atomic"

// A snapshot is one table at one epoch: the versions stamped with that epoch or an earlier one.
// Readers share it until the next write.
type snapshot struct {
	contents *contents
	epoch    uint64
	links    uint32 // every row that it sees has a link below this
	totals
	state atomic.Int64 // oneReader for each reader, plus outdated
	gaps  atomic.Pointer[sharedGaps]

	// The open snapshots form a list, which changes with every lane held.
	older, newer *snapshot
	unlisted     bool

	// kept holds, by lane and under that lane, the old versions for which this is the newest snapshot
	// to see them.
	kept [maxLanes]*retained
}

const (
	outdated  = 1 // the table has been written since
	oneReader = 2
)

// A retained version was replaced while a snapshot could see it. All but older need the link's lane.
type retained struct {
	version  *version
	from, to uint64 // seen by snapshots with from <= epoch < to
	older    atomic.Pointer[retained]
	newer    *retained
	nextKept *retained
	link     uint32
	ghost    *ghost // set once index entries of the version may be gone
}

// releaseStep is how many versions are let go under one hold of a lane.
const releaseStep = 256

// acquire returns a snapshot that includes every write that has been published. The caller must release it.
func (t *Table) acquire() *snapshot {
	if s := t.contents.Load().newest.Load(); s != nil && s.shareIfFresh() {
		return s
	}
	t.lockLanes()
	s := t.acquireLocked()
	t.unlockLanes()
	return s
}

func (t *Table) acquireLocked() *snapshot {
	t.mustHoldLanes()
	c := t.contents.Load()
	older := c.newest.Load()
	if older != nil && older.shareIfFresh() {
		return older
	}
	if older != nil && older.state.Load() == outdated {
		older.unlist()
		older = older.older
	}
	s := &snapshot{contents: c, epoch: t.epoch, links: c.links.publishedEnd(), totals: t.totalsLocked(), older: older}
	s.state.Store(oneReader)
	if older != nil {
		older.newer = s
	}
	t.epoch++
	c.newest.Store(s)
	return s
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

// retain keeps the version that a change replaces, if a snapshot can see it.
func (c *contents) retain(change *rowChange, readers *snapshot) {
	t, v, link := c.table, change.before, change.link
	if readers.epoch >= v.stamp {
		lane, head := t.laneNumber(link), c.past.slot(link)
		r := &retained{version: v, from: v.stamp, to: t.epoch, link: link, nextKept: readers.kept[lane]}
		if older := head.Load(); older != nil {
			r.older.Store(older)
			older.newer = r
		}
		head.Store(r)
		readers.kept[lane] = r
		t.lanes[lane].retained++
	}
	if change.rekeyed {
		c.ghosts.add(c.past.load(link), t.epoch)
		c.ghosts.noteMoves(c.indexes, change, t.epoch)
	}
}

// versionAt returns the version of link that the snapshot sees, or nil. A write retains the old version
// before it stores the new one, so looking in this order misses nothing.
func (snap *snapshot) versionAt(link uint32) *version {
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

// release gives up one hold. A snapshot that is still fresh keeps nothing alive and stays for the
// next reader.
func (snap *snapshot) release() {
	if snap.state.Add(-oneReader) == outdated {
		snap.close()
	}
}

func (snap *snapshot) close() {
	c, t := snap.contents, snap.contents.table
	t.lockLanes()
	snap.unlist()
	t.unlockLanes()
	dropped := 0
	for lane := range t.lanes {
		for snap.kept[lane] != nil {
			dropped += snap.passOn(lane)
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

// passOn hands some of what a closed snapshot kept to the next older one, and drops what that one
// cannot see.
func (snap *snapshot) passOn(number int) (dropped int) {
	c := snap.contents
	lane := &c.table.lanes[number]
	ghosts := 0
	lane.Lock()
	heir := snap.older
	for heir != nil && heir.unlisted {
		heir = heir.older
	}
	for n := 0; n < releaseStep && snap.kept[number] != nil; n++ {
		r := snap.kept[number]
		snap.kept[number] = r.nextKept
		if heir != nil && heir.epoch >= r.from {
			r.nextKept, heir.kept[number] = heir.kept[number], r
			continue
		}
		c.unchain(r)
		dropped++
		if r.ghost != nil {
			r.ghost.version.Store(nil)
			ghosts++
		}
	}
	lane.retained -= dropped
	lane.Unlock()
	c.ghosts.forget(ghosts)
	return dropped
}

// unchain leaves r.older as it is, for a reader that has come as far as r.
func (c *contents) unchain(r *retained) {
	older := r.older.Load()
	if older != nil {
		older.newer = r.newer
	}
	if r.newer != nil {
		r.newer.older.Store(older)
	} else {
		c.past.slot(r.link).Store(older)
	}
	r.newer, r.nextKept = nil, nil
}

// retainedCount needs every lane.
func (t *Table) retainedCount() (n int) {
	t.mustHoldLanes()
	for i := range t.lanes {
		n += t.lanes[i].retained
	}
	return n
}
