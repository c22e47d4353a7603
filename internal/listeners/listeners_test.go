package listeners

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/worktable/worktable/artfork"
)

// randomKey has up to three bytes out of a few. Both ends of a byte's range are among them.
func randomKey(rng *rand.Rand) (key string) {
	for range rng.IntN(4) {
		key += []string{"\x00", "a", "b", "\xff"}[rng.IntN(4)]
	}
	return key
}

// This covers all three ways in which a range is filed, and so the tree of intervals too.
func TestASetFindsExactlyTheRangesThatHaveAKey(t *testing.T) {
	type listener struct {
		low, high string
		done      bool
		entry     *Entry
	}
	rng := rand.New(rand.NewPCG(1, 2))
	var set Set
	var filed []*listener
	for range 4000 {
		if n := rng.IntN(len(filed) + 30); n < len(filed) {
			set.Remove(filed[n].entry)
			filed = slices.Delete(filed, n, n+1)
			continue
		}
		low := randomKey(rng)
		whole := []artfork.Range{{Low: low, High: low + "\x00"}, {Low: low + "a", High: low + "b"}, {Low: low + "a\xff", High: low + "b"},
			{Low: low, High: randomKey(rng)}}[rng.IntN(4)]
		added := &listener{low: whole.Low, high: whole.High}
		if rng.IntN(4) == 0 { // as a loop that has stopped early
			added.high = min(added.high, randomKey(rng)+"\x00")
		}
		added.entry, filed = set.Add(whole, added.low, added.high, added), append(filed, added)

		key, surplus := randomKey(rng), map[*listener]int{}
		for _, l := range filed {
			if l.low <= key && key < l.high && !l.done {
				surplus[l]--
			}
		}
		set.Containing(key, func(who any) bool {
			l := who.(*listener)
			surplus[l]++
			l.done = rng.IntN(4) == 0
			return l.done
		})
		for l, n := range surplus {
			if n != 0 {
				t.Fatalf("key %q found the range from %q to %q %d times too often", key, l.low, l.high, n)
			}
		}
	}
}
