package engine

import "sync/atomic"

// A snapshot is one table at one epoch: the versions stamped with that epoch or an earlier one.
// Readers share it until the next write.
type snapshot struct {
	epoch uint64
	rows  int
	auto  uint64
	state atomic.Int64 // holder times the number of holders, plus outdated

	// The open snapshots form a list, which changes with every lane held.
	older, newer *snapshot
	unlisted     bool

	// kept holds, by lane, the old versions for which this is the newest snapshot to see them.
	kept [maxLanes]*retained
}

const (
	outdated = 1 // the table has been written since
	holder   = 2
)

// A retained version was replaced while a snapshot could see it.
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

// acquire returns a snapshot that includes every write that has been published.
func (t *Table) acquire() *snapshot {
	if s := t.newest.Load(); s != nil && s.shareIfFresh() {
		return s
	}
	t.lockLanes()
	s := t.acquireLocked()
	t.unlockLanes()
	return s
}

func (t *Table) acquireLocked() *snapshot {
	older := t.newest.Load()
	if older != nil && older.shareIfFresh() {
		return older
	}
	if older != nil && older.state.Load() == outdated {
		t.unlist(older)
		older = older.older
	}
	s := &snapshot{epoch: t.epoch, rows: t.rowCount(), auto: t.auto.Load(), older: older}
	s.state.Store(holder)
	if older != nil {
		older.newer = s
	}
	t.epoch++
	t.newest.Store(s)
	return s
}

func (s *snapshot) shareIfFresh() bool {
	for state := s.state.Load(); state&outdated == 0; state = s.state.Load() {
		if s.state.CompareAndSwap(state, state+holder) {
			return true
		}
	}
	return false
}

func (s *snapshot) shareIfHeld() bool {
	for state := s.state.Load(); state >= holder; state = s.state.Load() {
		if s.state.CompareAndSwap(state, state+holder) {
			return true
		}
	}
	return false
}

// readers is the first step of a publication, with a lane held. It stops the newest snapshot from
// being shared any further, and returns the newest one that someone may hold.
func (t *Table) readers() *snapshot {
	s := t.newest.Load()
	if s == nil {
		return nil
	}
	state := s.state.Load()
	if state&outdated == 0 {
		state = s.state.Or(outdated)
	}
	if state < holder {
		return s.older
	}
	return s
}

// retain keeps a version that is being replaced, if a snapshot can see it.
func (t *Table) retain(link uint32, v *version, readers *snapshot, unindexes bool) {
	if readers.epoch >= v.stamp {
		lane, head := t.laneOf(link), t.past.slot(link)
		r := &retained{version: v, from: v.stamp, to: t.epoch, link: link, nextKept: readers.kept[lane]}
		if older := head.Load(); older != nil {
			r.older.Store(older)
			older.newer = r
		}
		head.Store(r)
		readers.kept[lane] = r
		t.lanes[lane].retained++
	}
	if unindexes {
		t.ghosts.add(t.past.load(link), t.epoch)
	}
}

// versionAt returns the version of link that a snapshot sees, or nil.
func (t *Table) versionAt(link uint32, epoch uint64) *version {
	if v := t.current.load(link); v != nil && v.stamp <= epoch {
		return v
	}
	for r := t.past.load(link); r != nil && r.to > epoch; r = r.older.Load() {
		if r.from <= epoch {
			return r.version
		}
	}
	return nil
}

// release gives up one hold. A snapshot that is still fresh keeps nothing alive and stays for the
// next reader.
func (t *Table) release(s *snapshot) {
	if s.state.Add(-holder) != outdated {
		return
	}
	t.lockLanes()
	t.unlist(s)
	t.unlockLanes()
	dropped := 0
	for lane := range t.lanes {
		for s.kept[lane] != nil {
			dropped += t.passOn(s, lane)
		}
	}
	// The emptied chunks go too, once enough work was done to pay for making them again.
	if dropped >= releaseStep && dropped >= 4*t.past.span() {
		t.lockLanes()
		if t.retainedCount() == 0 {
			t.past.chunks.Store(nil)
		}
		t.unlockLanes()
	}
}

func (t *Table) unlist(s *snapshot) {
	if s.unlisted {
		return
	}
	s.unlisted = true
	if s.older != nil {
		s.older.newer = s.newer
	}
	if s.newer != nil {
		s.newer.older = s.older
	} else {
		t.newest.Store(s.older)
	}
	s.newer = nil // or a closed view that is kept would hold on to every snapshot after it
}

// passOn hands some of what a closed snapshot kept to the next older one, and drops what that one
// cannot see.
func (t *Table) passOn(s *snapshot, lane int) (dropped int) {
	var ghosts []*ghost
	t.lanes[lane].Lock()
	heir := s.older
	for heir != nil && heir.unlisted {
		heir = heir.older
	}
	for n := 0; n < releaseStep && s.kept[lane] != nil; n++ {
		r := s.kept[lane]
		s.kept[lane] = r.nextKept
		if heir != nil && heir.epoch >= r.from {
			r.nextKept, heir.kept[lane] = heir.kept[lane], r
			continue
		}
		older := r.older.Load()
		if older != nil {
			older.newer = r.newer
		}
		if r.newer != nil {
			r.newer.older.Store(older)
		} else {
			t.past.slot(r.link).Store(older)
		}
		r.newer, r.nextKept = nil, nil
		dropped++
		if r.ghost != nil {
			ghosts = append(ghosts, r.ghost)
		}
	}
	t.lanes[lane].retained -= dropped
	t.lanes[lane].Unlock()
	t.ghosts.remove(t.indexes, ghosts)
	return dropped
}

// retainedCount needs every lane.
func (t *Table) retainedCount() (n int) {
	for i := range t.lanes {
		n += t.lanes[i].retained
	}
	return n
}
