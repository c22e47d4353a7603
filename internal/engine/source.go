package engine

import (
	"runtime"
	"slices"
)

// A source is the rows that a reader sees: a snapshot's, or a transaction's after some of its writes, or a
// snapshot's under an overlay after some of its writes.
type source struct {
	contents *contents
	snapshot *snapshot
	tx       *txTable // nil if there is a snapshot
	overlaid *txTable // nil unless there is one
	step     uint64

	owner  *Tx // whose guard a reader needs; nil outside transactions and forks
	anchor *anchor
}

// source takes hold of what h sees now. The caller must release it.
func (h *Handle) source() source {
	if h.tx != nil {
		h.tx.lock()
		defer h.unlock()
	}
	if w := h.reading(); w != nil {
		s := w.source()
		s.anchor = h.anchor
		return s
	}
	if h.latest {
		return h.table.acquire().source()
	}
	if h.view == nil {
		return h.table.acquireShown().source()
	}
	// Its own hold lets a loop finish even if the view is closed meanwhile.
	past, snap := h.view.pastOf(h.table), h.view.snapshots[h.table.number]
	if h.view.closed.Load() || !snap.shareIfHeld() {
		panic(h.table.ended("view"))
	}
	s := snap.source()
	s.overlaid, s.step = past, latestStep
	return s
}

// source needs the guard.
func (w *txTable) source() source {
	s := source{contents: w.contents, tx: w, step: w.writes.beginLoop(), owner: w.tx}
	s.findOverlay()
	return s
}

// source hands over one hold of the snapshot.
func (snap *snapshot) source() source { return source{contents: snap.contents, snapshot: snap} }

// findOverlay moves the source of a transaction to its overlay, if it has one. One that is cancelled gets
// its overlay in the middle of a loop.
func (s *source) findOverlay() {
	if w := s.tx; w != nil && w.overlay != nil {
		s.tx, s.overlaid, s.snapshot, s.contents = nil, w, w.overlay.snapshot, w.overlay.snapshot.contents
		s.snapshot.shareIfHeld() // the transaction holds it
	}
}

// enter comes before each read from a source that has an owner, and leave after it.
func (s *source) enter() {
	s.owner.lock()
	if s.owner.ended.Load() {
		s.owner.unlock()
		panic(s.contents.table.ended("transaction"))
	}
	s.findOverlay()
}

func (s *source) leave() {
	s.owner.unlock()
	runtime.KeepAlive(s.anchor)
}

// private returns the writes that lie over the table's rows, or nil if there are none.
func (s *source) private() *txTable {
	if s.tx != nil {
		return s.tx
	}
	return s.overlaid
}

// lookup returns the version with a unique key, or nil.
func (s *source) lookup(scratch *Scratch, x *tableIndex, key string) *version {
	if w := s.private(); w != nil {
		_, v := w.lookup(scratch, x, key, s.step)
		return v
	}
	return s.snapshot.lookup(scratch, x.number, key)
}

// hasLinks reports whether a link identifies each of the source's rows.
func (s *source) hasLinks() bool { return s.owner == nil && s.overlaid == nil }

// share returns another hold on what the source sees.
func (s *source) share() source {
	if s.owner != nil {
		s.enter()
		defer s.leave()
		loops := &s.private().writes.loops
		at, _ := slices.BinarySearch(*loops, s.step)
		*loops = slices.Insert(*loops, at, s.step)
	}
	if s.snapshot != nil {
		s.snapshot.shareIfHeld()
	}
	return *s
}

func (s *source) lookupPrimary(scratch *Scratch, key string) *version {
	if s.owner != nil {
		s.enter()
		defer s.leave()
	}
	return s.lookup(scratch, s.contents.indexes[0], key)
}

func (s *source) release() {
	if s.owner != nil {
		s.owner.lock()
		s.private().writes.endLoop(s.step)
		s.owner.unlock()
	}
	if s.snapshot != nil {
		s.snapshot.releaseSoon()
	}
}
