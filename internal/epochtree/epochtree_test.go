package epochtree

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestScansAgreeWithASortedSlice(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	key := func() string { return fmt.Sprintf("%03d", rng.IntN(1000))[:rng.IntN(4)] }
	order := func(a, b Item) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.To, b.To)) }
	var tree Tree
	var model []Item
	for step := range 60_000 {
		item := Item{Key: key(), From: rng.Uint64N(50), Value: step}
		item.To = item.From + 1 + rng.Uint64N(5)
		growing := step/10_000%2 == 0
		if !growing && len(model) > 0 && rng.IntN(8) > 0 {
			item = model[rng.IntN(len(model))]
		}
		i, there := slices.BinarySearchFunc(model, item, order)
		if growing == (rng.IntN(8) > 0) {
			if tree.Insert(item) == there {
				t.Fatalf("step %d: Insert of %v, which was there: %v", step, item, there)
			}
			if !there {
				model = slices.Insert(model, i, item)
			}
		} else if tree.Delete(item.Key, item.To); there {
			model = slices.Delete(model, i, i+1)
		}
		if step%20 != 0 {
			continue
		}
		scan := Scan{Epoch: rng.Uint64N(55), Low: key(), High: key(), Desc: rng.IntN(2) == 0, Limit: 1 + rng.IntN(200)}
		var want []Item
		var end uint64
		for _, it := range model {
			end = max(end, it.To)
			if it.From <= scan.Epoch && scan.Epoch < it.To && it.Key >= scan.Low && (scan.High == "" || it.Key < scan.High) {
				want = append(want, it)
			}
		}
		if scan.Desc {
			slices.Reverse(want)
		}
		want = want[:min(len(want), scan.Limit)]
		if got := tree.Append(nil, &scan); !slices.Equal(got, want) || tree.Len() != len(model) || tree.End() != end {
			t.Fatalf("step %d, %+v: %d of %d items, ending at %d of %d\n got %v\nwant %v", step, scan, tree.Len(), len(model), tree.End(), end, got, want)
		}
	}
}

func TestAScanLeapsOverOtherEpochs(t *testing.T) {
	for _, items := range []int{3000, 30_000} {
		var tree Tree
		for i := range items {
			epoch := uint64(1 + 2*(i%2))
			if i == items-1 {
				epoch = 2
			}
			if i < items/2 || epoch != 1 {
				tree.Insert(Item{Key: fmt.Sprintf("%d/%06d", epoch%3, i), From: epoch, To: epoch + 1})
			}
		}
		scan := Scan{Epoch: 2, Limit: 10}
		if got := tree.Append(nil, &scan); len(got) != 1 || scan.Visited > 12 {
			t.Errorf("found %d items in %d nodes, want 1 in a few", len(got), scan.Visited)
		}
	}
}
