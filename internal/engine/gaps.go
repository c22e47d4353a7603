package engine

import (
	"strings"
	"sync"

	"github.com/worktable/worktable/artfork"
)

// gaps is the ranges of one index in which a reader has found entries but none of its rows, so that it
// need not pass over them again. A transaction meets the entries that it has let go of, which stay until
// it ends. A snapshot meets those of later rows, and of a transaction that is still open.
//
// The ranges are disjoint. Each is known to be empty from a step of the transaction on.
type gaps struct{ ranges *interval }

// sharedGaps is the gaps of a snapshot, by index. They hold for good, since a snapshot never changes.
type sharedGaps struct {
	sync.Mutex
	byIndex []gaps
}

// skip moves the start of a walk past a range that was empty at the given step. It reports whether
// anything can be left.
func (g *gaps) skip(r *artfork.Range, step uint64) bool {
	if !r.Desc {
		if gap := g.ranges.lastFrom(r.Low, true); gap != nil && gap.high > r.Low && gap.since <= step {
			r.Low = gap.high
		}
		return r.Low < upperEnd(r.High)
	}
	end := upperEnd(r.High)
	if gap := g.ranges.lastFrom(end, false); gap != nil && gap.high >= end && gap.since <= step {
		r.High = gap.low
		return r.Low < gap.low
	}
	return true
}

// add notes an empty range, and joins it with those that it touches.
func (g *gaps) add(r artfork.Range, step uint64) {
	low, high := strings.Clone(r.Low), upperEnd(strings.Clone(r.High))
	if low >= high {
		return
	}
	for gap := g.ranges.lastFrom(high, true); gap != nil && gap.high >= low; gap = g.ranges.lastFrom(high, true) {
		g.ranges = g.ranges.without(gap)
		low, high = min(low, gap.low), max(high, gap.high)
	}
	g.ranges = g.ranges.with(&interval{low: low, high: high, since: step})
}

// occupy takes key out of the range that it is in.
func (g *gaps) occupy(key string) {
	gap := g.ranges.lastFrom(key, true)
	if gap == nil || gap.high <= key {
		return
	}
	g.ranges = g.ranges.without(gap)
	if gap.low < key {
		g.ranges = g.ranges.with(&interval{low: gap.low, high: strings.Clone(key), since: gap.since})
	}
	if next := justAfter(key); next < gap.high {
		g.ranges = g.ranges.with(&interval{low: next, high: gap.high, since: gap.since})
	}
}

// addGap notes that the transaction has no row in a range as of its latest write.
func (w *txTable) addGap(index int, r artfork.Range) {
	if w.gaps == nil {
		w.gaps = make([]gaps, len(w.contents.indexes))
	}
	w.gaps[index].add(r, w.writes.step)
}

func (snap *snapshot) skipGap(index int, r *artfork.Range) bool {
	shared := snap.gaps.Load()
	if shared == nil {
		return true
	}
	shared.Lock()
	defer shared.Unlock()
	return shared.byIndex[index].skip(r, 0)
}

func (snap *snapshot) addGap(index int, r artfork.Range) {
	if snap.gaps.Load() == nil {
		snap.gaps.CompareAndSwap(nil, &sharedGaps{byIndex: make([]gaps, len(snap.contents.indexes))})
	}
	shared := snap.gaps.Load()
	shared.Lock()
	defer shared.Unlock()
	shared.byIndex[index].add(r, 0)
}
