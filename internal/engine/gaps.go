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
type gaps struct {
	ranges *gap
	// On a slice, the entries of a range may all be of rows that come elsewhere in some span.
	bySpan map[string]*gaps
}

// A gap is one of the ranges. Its value is that step, a uint64.
type gap = interval.Node

// sharedGaps is the gaps of a snapshot, by index. They hold for good, since a snapshot never changes.
type sharedGaps struct {
	sync.Mutex
	byIndex []gaps
}

// skip moves the start of a walk past a range that was empty at the given step. It reports whether
// anything can be left.
func (g *gaps) skip(r *artfork.Range, step uint64) bool {
	if !r.Desc {
		if known := g.ranges.LastFrom(r.Low, true); known != nil && known.High > r.Low && known.Value.(uint64) <= step {
			r.Low = known.High
		}
		return r.Low < upperEnd(r.High)
	}
	end := upperEnd(r.High)
	if known := g.ranges.LastFrom(end, false); known != nil && known.High >= end && known.Value.(uint64) <= step {
		r.High = known.Low
		return r.Low < known.Low
	}
	return true
}

// skipGaps is skip for the rest of a walk, with the gaps of its span.
func (c *Cursor) skipGaps(g *gaps, step uint64) bool {
	if !g.skip(&c.rest, step) {
		return false
	}
	if len(g.bySpan) == 0 || c.atEveryEntry() {
		return true
	}
	ofSpan, before := g.bySpan[c.nameOfSpan()], c.rest
	left := ofSpan == nil || ofSpan.skip(&c.rest, step)
	if c.rest != before { // a survey leaves just one entry between two gaps
		c.size = 1
	}
	return left
}

// rememberedSpans bounds the spans that an index has gaps for.
const rememberedSpans = 64

// of returns the gaps in which to note that none of a walk's rows comes in a range.
func (g *gaps) of(c *Cursor) *gaps {
	if c.atEveryEntry() {
		return g
	}
	span := c.nameOfSpan()
	if g.bySpan[span] == nil {
		if len(g.bySpan)%rememberedSpans == 0 {
			g.bySpan = map[string]*gaps{}
		}
		g.bySpan[span] = new(gaps)
	}
	return g.bySpan[span]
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

// occupy takes key out of the ranges that it is in.
func (g *gaps) occupy(key string) {
	for _, ofSpan := range g.bySpan {
		ofSpan.occupy(key)
	}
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
func (w *txTable) addGap(index int, r artfork.Range) { w.gapsIn(index).add(r, w.writes.step) }

// addGapOf notes that none of the transaction's rows comes in the part of a walk that its batch has covered.
func (w *txTable) addGapOf(c *Cursor) { w.gapsIn(c.index.number).of(c).add(c.covered(), w.writes.step) }

func (w *txTable) gapsIn(index int) *gaps {
	if w.gaps == nil {
		w.gaps = make([]gaps, len(w.contents.indexes))
	}
	return &w.gaps[index]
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

// addGapsOf notes ranges in which none of a walk's rows comes.
func (snap *snapshot) addGapsOf(c *Cursor, ranges ...artfork.Range) {
	shared := snap.lockGaps()
	defer shared.Unlock()
	ofSpan := shared.byIndex[c.index.number].of(c)
	for _, r := range ranges {
		ofSpan.add(r, 0)
	}
}
