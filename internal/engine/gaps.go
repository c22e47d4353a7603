package engine

import (
	"strings"
	"sync"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/interval"
)

// gaps is the ranges of one index in which a reader has found entries but none of its rows, so that it
// need not pass over them again. A transaction meets the entries that it has let go of, which stay until
// it ends. A snapshot meets those of later rows, and of a transaction that is still open.
//
// The ranges are disjoint. Each is known to be empty from a step of the transaction on.
type gaps struct{ ranges *gap }

// A gap is one of the ranges. Its value is that step.
type gap = interval.Node[uint64]

// sharedGaps is the gaps of a snapshot, by index. They hold for good, since a snapshot never changes.
type sharedGaps struct {
	sync.Mutex
	byIndex []gaps
	// On a slice, the entries of a range may all be of rows that come earlier in some span.
	bySpan map[string]gaps
}

// skip moves the start of a walk past a range that was empty at the given step. It reports whether
// anything can be left.
func (g *gaps) skip(r *artfork.Range, step uint64) bool {
	if !r.Desc {
		if known := g.ranges.LastFrom(r.Low, true); known != nil && known.High > r.Low && known.Value <= step {
			r.Low = known.High
		}
		return r.Low < upperEnd(r.High)
	}
	end := upperEnd(r.High)
	if known := g.ranges.LastFrom(end, false); known != nil && known.High >= end && known.Value <= step {
		r.High = known.Low
		return r.Low < known.Low
	}
	return true
}

// add notes an empty range, and joins it with those that it touches.
func (g *gaps) add(r artfork.Range, step uint64) {
	low, high := strings.Clone(r.Low), upperEnd(strings.Clone(r.High))
	if low >= high {
		return
	}
	for known := g.ranges.LastFrom(high, true); known != nil && known.High >= low; known = g.ranges.LastFrom(high, true) {
		g.ranges = g.ranges.Without(known)
		low, high = min(low, known.Low), max(high, known.High)
	}
	g.ranges = g.ranges.With(&gap{Low: low, High: high, Value: step})
}

// occupy takes key out of the range that it is in.
func (g *gaps) occupy(key string) {
	known := g.ranges.LastFrom(key, true)
	if known == nil || known.High <= key {
		return
	}
	g.ranges = g.ranges.Without(known)
	if known.Low < key {
		g.ranges = g.ranges.With(&gap{Low: known.Low, High: strings.Clone(key), Value: known.Value})
	}
	if next := justAfter(key); next < known.High {
		g.ranges = g.ranges.With(&gap{Low: next, High: known.High, Value: known.Value})
	}
}

// addGap notes that the transaction has no row in a range as of its latest write.
func (w *txTable) addGap(index int, r artfork.Range) {
	if w.gaps == nil {
		w.gaps = make([]gaps, len(w.contents.indexes))
	}
	w.gaps[index].add(r, w.writes.step)
}

// lockGaps returns the snapshot's gaps, which the caller must unlock.
func (snap *snapshot) lockGaps() *sharedGaps {
	if snap.gaps.Load() == nil {
		snap.gaps.CompareAndSwap(nil, &sharedGaps{byIndex: make([]gaps, len(snap.contents.indexes))})
	}
	shared := snap.gaps.Load()
	shared.Lock()
	return shared
}

func (snap *snapshot) addGap(index int, r artfork.Range) {
	shared := snap.lockGaps()
	defer shared.Unlock()
	shared.byIndex[index].add(r, 0)
}

// rememberedSpans bounds the spans that a snapshot has gaps for.
const rememberedSpans = 64

func (snap *snapshot) addSpanGap(span string, r artfork.Range) {
	shared := snap.lockGaps()
	defer shared.Unlock()
	ofSpan, known := shared.bySpan[span]
	if !known && len(shared.bySpan)%rememberedSpans == 0 {
		shared.bySpan = map[string]gaps{}
	}
	ofSpan.add(r, 0)
	shared.bySpan[span] = ofSpan
}
