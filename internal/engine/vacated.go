package engine

import (
	"strings"

	"github.com/tidwall/btree"

	"github.com/worktable/worktable/artfork"
)

// pastEveryKey is above any tree key, so that ranges here need no case for an open end.
var pastEveryKey = strings.Repeat("\xff", artfork.MaxKey+1)

// vacated is the ranges of one index in which a transaction has found only entries that it has let go
// of. Those stay in the tree until it ends, so without this a transaction that keeps taking the first
// row of a queue would pass over all the earlier ones each time.
type vacated struct {
	byLow btree.Map[string, vacancy] // disjoint
}

type vacancy struct {
	high  string // left out
	since uint64 // the step from which it is known to be empty
}

// around returns the last range that starts below key, or at it.
func (v *vacated) around(key string, at bool) (low string, gap vacancy) {
	v.byLow.Descend(key, func(l string, g vacancy) bool {
		if l == key && !at {
			return true
		}
		low, gap = l, g
		return false
	})
	return low, gap
}

func upperEnd(r *artfork.Range) string {
	if r.High == "" {
		return pastEveryKey
	}
	return r.High
}

// skip moves the start of a walk past a range that was empty at the given step. It reports whether
// anything can be left.
func (v *vacated) skip(r *artfork.Range, step uint64) bool {
	if !r.Desc {
		if _, gap := v.around(r.Low, true); gap.high > r.Low && gap.since <= step {
			r.Low = gap.high
		}
		return r.Low < upperEnd(r)
	}
	if low, gap := v.around(upperEnd(r), false); gap.high >= upperEnd(r) && gap.since <= step {
		r.High = low
		return r.Low < low
	}
	return true
}

// add notes an empty range, and joins it with those that it touches.
func (v *vacated) add(low, high string, step uint64) {
	for {
		l, gap := v.around(high, true)
		if gap.high == "" || gap.high < low {
			break
		}
		v.byLow.Delete(l)
		low, high = min(low, l), max(high, gap.high)
	}
	if high != pastEveryKey {
		high = strings.Clone(high)
	}
	v.byLow.Set(strings.Clone(low), vacancy{high, step})
}

// occupy takes key out of the range that it is in.
func (v *vacated) occupy(key string) {
	low, gap := v.around(key, true)
	if gap.high <= key {
		return
	}
	if v.byLow.Delete(low); low < key {
		v.byLow.Set(low, vacancy{strings.Clone(key), gap.since})
	}
	if next := key + "\x00"; next < gap.high {
		v.byLow.Set(next, gap)
	}
}
