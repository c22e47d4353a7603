package engine

import "github.com/worktable/worktable/persist/keyplan"

// This file has the long way of a point read, which makes the key and is right in every scope at every
// moment. shortread.go has the short way.

func (h *Handle) getExactly(index int, args ...keyplan.Arg) (string, bool) {
	s := borrowScratch()
	var v *version
	if key, err := s.keyOf(&h.table.contents.Load().indexes[index].keyPlan, args); err == nil {
		v = h.lookup(s, index, key)
	} else {
		h.mustBeOpen() // no row has an invalid key
	}
	s.giveBack()
	return v.row(), v != nil
}

// lookup is the exact point read, in any scope.
func (h *Handle) lookup(s *Scratch, index int, key string) *version {
	if h.tx != nil {
		h.tx.lock()
		defer h.unlock()
	}
	if w := h.reading(); w != nil {
		_, v := w.lookup(s, w.contents.indexes[index], key, latestStep)
		return v
	}
	if h.latest {
		return h.table.contents.Load().lookupLatest(s, index, key)
	}
	if h.view == nil {
		return h.table.lookupShown(s, index, key)
	}
	h.view.reads.noteKey(h.table, index, key)
	var v *version
	if past := h.view.pastOf(h.table); past != nil {
		_, v = past.lookup(s, past.contents.indexes[index], key, latestStep)
	} else {
		v = h.view.snapshots[h.table.number].lookup(s, index, key)
	}
	h.mustBeOpen() // checked last, since a Close meanwhile may have dropped the version
	return v
}

// lookupLatest never waits for a writer. An entry whose row lacks the key means that the key was absent
// at some moment during the call, unless a transaction moved it from row to row; only then it tries again.
func (c *contents) lookupLatest(s *Scratch, index int, key string) *version {
	x := c.indexes[index]
	for {
		before, hasEntry := c.commitState(), false
		for link := range x.candidates(key) {
			hasEntry = true
			pause(afterEntryRead)
			if before.visible {
				if _, v := before.commit.owner(s, x, key, link, latestStep); v != nil {
					return v
				}
			} else if v := c.current.load(link); x.holds(s, v, key) {
				return v
			}
		}
		if !hasEntry || c.stillIn(before) {
			return nil
		}
	}
}

// A commitState is how far the publication of a transaction has come, if there is one.
type commitState struct {
	seq     uint64
	commit  *txTable
	visible bool
}

func (c *contents) commitState() (state commitState) {
	state.seq = c.commitSeq.Load()
	state.commit = c.holdCommitting()
	state.visible = state.commit != nil && state.commit.tx.visible.Load()
	return state
}

// holdCommitting returns the transaction that is being published, if any, and keeps it from being recycled.
// That is decided after committing is cleared, so the second look shows that the mark came in time.
func (c *contents) holdCommitting() *txTable {
	for {
		w := c.committing.Load()
		if w == nil {
			return nil
		}
		pause(beforeHoldingCommit)
		w.pinned.Store(true)
		if c.committing.Load() == w {
			return w
		}
	}
}

// stillIn reads in the reverse order of commitState, so that no step of a commit falls between the two.
func (c *contents) stillIn(state commitState) bool {
	if state.commit != nil && state.commit.tx.visible.Load() != state.visible {
		return false
	}
	return c.committing.Load() == state.commit && c.commitSeq.Load() == state.seq
}

// lookup returns the version with a key that the snapshot sees, or nil.
func (snap *snapshot) lookup(s *Scratch, index int, key string) *version {
	_, v := snap.find(s, index, key)
	return v
}

// find is lookup that also returns the version's link.
func (snap *snapshot) find(s *Scratch, index int, key string) (uint32, *version) {
	x := snap.contents.indexes[index]
	for link := range x.candidates(key) {
		if v := snap.versionAt(link); x.holds(s, v, key) {
			return link, v
		}
	}
	if r := snap.findDead(index, key); r != nil {
		return r.link, r.version
	}
	return noLink, nil
}
