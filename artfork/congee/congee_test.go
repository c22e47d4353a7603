package congee

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
	"github.com/worktable/worktable/artfork/internal/treetest"
)

func subject(width int) treetest.Subject[*Tree] {
	return treetest.Subject[*Tree]{
		New:    func() *Tree { return New(width) },
		Import: Import,
		Holes:  func(t *Tree) int { return t.holes(node.Edge(t.root.Load())) },
		Spills: func(t *Tree) int { return t.keys.Live() },
	}
}

func (t *Tree) holes(e node.Edge) int {
	if !e.IsNode() {
		return 0
	}
	n, holes := t.inner(e), 0
	bindings := n.Bindings(new([256]node.Binding), n.count())
	if e.Kind() == node48 {
		holes = bindings[len(bindings)-1].Slot() + 1 - len(bindings)
	}
	for _, binding := range bindings {
		holes += t.holes(n.Edge(binding.Slot()))
	}
	return holes
}

func word(v uint64) string { return string(binary.BigEndian.AppendUint64(nil, v)) }

var (
	random8 = treetest.Spread(slices.Repeat([]int{256}, 8)...)
	mixed8  = treetest.Spread(1, 2, 1, 70, 1, 1, 3, 2)
)

func TestModel(t *testing.T) {
	var reached treetest.Coverage
	for _, shape := range []struct {
		size    int
		fanouts []int
	}{
		{110, []int{256}},
		{2000, []int{30, 256}},
		{200, append(slices.Repeat([]int{1}, 14), 2, 256)},
		{500, []int{3, 1, 60, 6}},
		{500, []int{256, 2, 2, 2, 2}},
		{1500, []int{1, 1, 1, 1, 1, 1, 8, 256}},
		{3000, slices.Repeat([]int{256}, 8)},
		{800, []int{1, 1, 1, 1, 1, 1, 2, 40, 40}},
		{1500, []int{2, 1, 1, 1, 1, 1, 1, 12, 3, 1, 1, 1, 2, 1, 60, 2}},
		{1000, slices.Repeat([]int{2}, 16)},
	} {
		t.Run(fmt.Sprint(shape.fanouts), func(t *testing.T) {
			subject(len(shape.fanouts)).Model(t, treetest.Spread(shape.fanouts...), shape.size, &reached)
		})
	}
	reached.Require(t, "node4", "node16", "node48", "node256")
}

func TestLinearizable(t *testing.T) {
	subject(8).Linearizable(t, treetest.Spread(2, 1, 1, 2, 1, 1, 1, 2), 6)
	subject(8).Linearizable(t, mixed8, 120)
	subject(16).Linearizable(t, treetest.Spread(slices.Repeat([]int{24}, 16)...), 40)
}

func TestChurnHidesNoStableEntry(t *testing.T) {
	subject(8).Churn(t, mixed8, 300)
	subject(8).Churn(t, random8, 100)
	subject(2).Churn(t, treetest.Spread(2, 256), 160)
	subject(12).Churn(t, treetest.Spread(slices.Repeat([]int{2}, 12)...), 48)
}

func TestReusesMemory(t *testing.T)    { subject(8).ReusesMemory(t, random8) }
func TestFillsUp(t *testing.T)         { subject(8).FillsUp(t, random8) }
func TestStartsSmall(t *testing.T)     { subject(8).StartsSmall(t, random8) }
func TestDoesNotAllocate(t *testing.T) { subject(8).DoesNotAllocate(t, random8) }
func TestSurvivesDamage(t *testing.T)  { subject(8).SurvivesDamage(t, mixed8) }
func TestStreams(t *testing.T)         { subject(8).Streams(t, random8) }
func FuzzImport(f *testing.F)          { subject(8).Fuzz(f, mixed8) }

func TestKeysDoNotEscape(t *testing.T) {
	tree, batch := New(8), new(artfork.Batch)
	if allocs := testing.AllocsPerRun(100, func() {
		var buf [8]byte
		key := string(buf[:])
		tree.Insert(key, 1)
		tree.Set(key, 2)
		tree.Get(key)
		tree.Scan(artfork.Range{Low: key, High: key}, 1, batch)
		batch.Reset()
		batch.LinksOnly = !batch.LinksOnly
		tree.Delete(key)
	}); allocs != 0 {
		t.Errorf("%v allocations a round", allocs)
	}
}

func TestSignedKeysScanInNumericOrder(t *testing.T) {
	signed := func(values ...int64) (keys []string) {
		for _, v := range values {
			keys = append(keys, word(uint64(v)^1<<63))
		}
		return keys
	}
	built := New(8)
	keys := signed(256, -1, 64, math.MinInt64, 0, -65, math.MaxInt64)
	for i, key := range keys {
		built.Insert(key, uint32(i))
	}
	for _, tree := range []*Tree{built, subject(8).Reopen(t, built)} {
		treetest.WantKeys(t, tree, artfork.Range{}, signed(math.MinInt64, -65, -1, 0, 64, 256, math.MaxInt64)...)
		treetest.WantKeys(t, tree, artfork.Range{Low: signed(-65)[0], High: signed(64)[0] + "\x00"}, signed(-65, -1, 0, 64)...)
	}
}

func TestBoundsAtTheEndsOfTheKeySpace(t *testing.T) {
	for width := 1; width <= MaxWidth; width++ {
		tree := New(width)
		least, most := string(make([]byte, width)), string(bytes.Repeat([]byte{0xff}, width))
		tree.Insert(least, 0)
		tree.Insert(most, 1)
		treetest.WantKeys(t, tree, artfork.Range{High: "\x00"})
		treetest.WantKeys(t, tree, artfork.Range{High: least})
		treetest.WantKeys(t, tree, artfork.Range{High: least + "\x00"}, least)
		treetest.WantKeys(t, tree, artfork.Range{Low: most, High: most + most + most}, most)
		treetest.WantKeys(t, tree, artfork.Range{Low: most + "\x00"})
	}
}

func TestMisuse(t *testing.T) {
	tree := New(2)
	tree.Insert("a\x00", 1)
	for _, key := range []string{"", "a", "a\x00\x00"} {
		if _, ok := tree.Get(key); ok {
			t.Errorf("Get found %q", key)
		}
		if _, ok := tree.Delete(key); ok {
			t.Errorf("Delete found %q", key)
		}
		treetest.Panics(t, "a key of another width", func() { tree.Insert(key, 1) })
	}
	treetest.Panics(t, "the reserved link", func() { tree.Set("ab", math.MaxUint32) })
	treetest.Panics(t, "width 0", func() { New(0) })
	treetest.Panics(t, "width 17", func() { New(MaxWidth + 1) })
}

// The example in docs/internals/indexes.md.
func TestTopologyBytes(t *testing.T) {
	tree := New(3)
	tree.Insert("axy", 5)
	tree.Insert("abc", 3)
	want := treetest.Stream("congee\x01\x03" + "\x0aa\x02xb" + "\x09y\x0a" + "\x09c\x03")
	if got := treetest.Exported(t, tree); !bytes.Equal(got, want) {
		t.Errorf("exported %q, want %q", got, want)
	}
}

func TestImportRefuses(t *testing.T) {
	const narrow, leaf = magic + "\x01", "\x01\x00"
	for block, reason := range map[string]string{
		"arctic\x01\x00":                            "starts with",
		magic + "\x00":                              "width is 0",
		magic + "\x11":                              "width is 17",
		narrow + "\x00\x00":                         "data follows",
		narrow + "\x06":                             "unknown edge type",
		narrow + "\x08a":                            "empty edge has a label",
		narrow + leaf:                               "has 0 bytes, not 1",
		narrow + "\x11ab\x00":                       "too long",
		narrow + "\x09a\x01":                        "link -1",
		narrow + "\x09a\xfe\xff\xff\xff\x1f":        "link 4294967295",
		narrow + "\x0aa\x02ab":                      "past the end",
		narrow + "\x02\x01a" + leaf:                 "only 1 children",
		narrow + "\x02\x05abcde":                    "slot count is 5",
		narrow + "\x02\x02aa" + leaf + leaf:         "twice",
		narrow + "\x02\x02ab" + leaf + "\x00":       "empty child",
		narrow + "\x05\x02ba":                       "out of order",
		narrow + "\x04\x0dabcdefghijklm" + "\x30":   "free slot is 48",
		narrow + "\x04\x0dabcdefghijklm" + "\x07\a": "free list twice",
	} {
		subject(1).Refuses(t, block, reason)
	}
}

func BenchmarkDense(b *testing.B) { subject(8).Benchmark(b, word) }

func BenchmarkRandom(b *testing.B) {
	subject(8).Benchmark(b, func(i uint64) string { return word(treetest.Scramble(i)) })
}
