package arctic

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
	"github.com/worktable/worktable/artfork/internal/treetest"
)

var subject = treetest.Subject[*Tree]{
	New:    New,
	Import: Import,
	Holes:  func(t *Tree) int { return t.holes(node.Edge(t.root.Load())) },
	Spills: func(t *Tree) int { return t.labels.Live() },
}

func (t *Tree) holes(e node.Edge) (holes int) {
	if e.IsNode() {
		n := t.inner(e)
		for _, binding := range n.Bindings(new([256]node.Binding), n.header().used()) {
			child := n.Edge(binding.Slot())
			holes += t.holes(child)
			if child.Empty() {
				holes++
			}
		}
	}
	return holes
}

var (
	random = treetest.Spread(slices.Repeat([]int{62}, 16)...)
	mixed  = treetest.Truncated(treetest.Spread(1, 70, 1, 1, 1, 1, 1, 3, 1, 2))
)

// long makes keys of up to MaxKey bytes that part at any depth.
func long(rng *rand.Rand) string {
	key := bytes.Repeat([]byte{'x'}, 1+rng.IntN(artfork.MaxKey>>rng.IntN(12)))
	key[rng.IntN(len(key))] += byte(rng.IntN(3))
	return string(key)
}

func TestModel(t *testing.T) {
	var reached treetest.Coverage
	for name, shape := range map[string]struct {
		size int
		keys treetest.Keys
	}{
		"one byte": {110, treetest.Spread(256)},
		"wide":     {2000, treetest.Truncated(treetest.Spread(30, 256))},
		"random":   {3000, random},
		"mixed":    {500, mixed},
		"deep":     {1500, treetest.Truncated(treetest.Spread(slices.Repeat([]int{2}, 24)...))},
		"compound": {1500, treetest.Spread(1, 1, 1, 1, 1, 1, 2, 12, 1, 1, 1, 1, 1, 16, 256, 256)},
		"long":     {150, long},
	} {
		t.Run(name, func(t *testing.T) { subject.Model(t, shape.keys, shape.size, &reached) })
	}
	reached.Require(t, "node3", "node15", "node47", "node256")
}

func TestLinearizable(t *testing.T) {
	subject.Linearizable(t, treetest.Truncated(treetest.Spread(2, 1, 1, 1, 1, 2, 1, 1, 1, 1)), 6)
	subject.Linearizable(t, mixed, 120)
	subject.Linearizable(t, random, 40)
}

func TestChurnHidesNoStableEntry(t *testing.T) {
	subject.Churn(t, mixed, 300)
	subject.Churn(t, random, 100)
	subject.Churn(t, treetest.Truncated(treetest.Spread(slices.Repeat([]int{2}, 12)...)), 48)
}

func TestReusesMemory(t *testing.T)    { subject.ReusesMemory(t, random) }
func TestStartsSmall(t *testing.T)     { subject.StartsSmall(t, random) }
func TestDoesNotAllocate(t *testing.T) { subject.DoesNotAllocate(t, random) }
func TestSurvivesDamage(t *testing.T)  { subject.SurvivesDamage(t, mixed) }
func TestStreams(t *testing.T)         { subject.Streams(t, random) }
func FuzzImport(f *testing.F)          { subject.Fuzz(f, mixed) }

func TestKeysDoNotEscape(t *testing.T) {
	tree, batch := New(), new(artfork.Batch)
	if allocs := testing.AllocsPerRun(100, func() {
		var buf [16]byte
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

// builtAndReopened returns a tree of the keys and an imported copy.
func builtAndReopened(t *testing.T, keys ...string) []*Tree {
	tree := New()
	for i, key := range keys {
		if _, existed := tree.Insert(key, uint32(i)); existed {
			t.Fatalf("%q was there already", key)
		}
	}
	return []*Tree{tree, subject.Reopen(t, tree)}
}

func TestKeysThatDifferInTrailingZeros(t *testing.T) {
	sorted := []string{"k", "k\x00", "k\x00\x00", "k\x01"}
	for i, victim := range sorted {
		for _, tree := range builtAndReopened(t, "k\x01", "k\x00\x00", "k", "k\x00") {
			treetest.WantKeys(t, tree, artfork.Range{}, sorted...)
			tree.Delete(victim)
			treetest.WantKeys(t, tree, artfork.Range{}, slices.Concat(sorted[:i], sorted[i+1:])...)
		}
	}
}

func TestSeeksAmongPrefixKeys(t *testing.T) {
	for _, tree := range builtAndReopened(t, "", "m", "mm", "z") {
		treetest.WantKeys(t, tree, artfork.Range{Low: "mm"}, "mm", "z")
		treetest.WantKeys(t, tree, artfork.Range{High: "ma\x00", Desc: true}, "m", "")
	}
}

func TestDeepestTree(t *testing.T) {
	// Import builds it in one pass. Each node holds a key and the next node.
	var stream []byte
	for depth := range artfork.MaxKey + 1 {
		block := "\x02\x01x" + "\x01\x02"
		switch depth {
		case 0:
			block = magic + block
		case artfork.MaxKey:
			block = "\x01\x02"
		}
		stream = append(stream, treetest.Stream(block)[:4+len(block)]...)
	}
	tree, err := Import(bytes.NewReader(append(stream, 0, 0, 0, 0)))
	if err != nil {
		t.Fatal(err)
	}
	longest := strings.Repeat("x", artfork.MaxKey)
	if link, ok := tree.Delete(longest[1:]); !ok || link != artfork.MaxKey {
		t.Errorf("Delete gave %d, %v", link, ok)
	}
	treetest.WantKeys(t, subject.Reopen(t, tree), artfork.Range{Low: longest[2:]}, longest[2:], longest)
}

func TestLabelsOfEveryLengthComeBack(t *testing.T) {
	tree, text := New(), strings.Repeat(base62, artfork.MaxKey/len(base62)+1)
	for length := 0; length <= artfork.MaxKey; length += 1 + length/300 {
		e := labelled(tree, 0, text[:length])
		if got := tree.label(e, new(labelBuffer)); string(got) != text[:length] || tree.labelLen(e) != length {
			t.Fatalf("a label of %d bytes came back with %d, or changed", length, len(got))
		}
		tree.retireLabel(e)
	}
}

func TestFillsUp(t *testing.T) {
	subject.FillsUp(t, random)
	// Each of these labels outgrows its class when a delete moves its leaf up.
	subject.FillsUp(t, treetest.Spread(slices.Repeat([]int{256}, 97)...))
}

func TestReadersPassLockedNodes(t *testing.T) {
	tree := builtAndReopened(t, "a", "ab", "ac")[0]
	lock(&tree.rootLock)
	lock(tree.inner(node.Edge(tree.root.Load())).Word(0))
	if link, ok := tree.Get("ac"); !ok || link != 2 {
		t.Errorf("Get gave %d, %v", link, ok)
	}
	treetest.WantKeys(t, tree, artfork.Range{}, "a", "ab", "ac")
}

func TestMisuse(t *testing.T) {
	treetest.Panics(t, "an oversized key", func() { New().Insert(strings.Repeat("x", artfork.MaxKey+1), 1) })
	treetest.Panics(t, "the reserved link", func() { New().Set("a", math.MaxUint32) })
}

// The example in docs/internals/indexes.md.
func TestTopologyBytes(t *testing.T) {
	tree := builtAndReopened(t, "to", "top", "torch")[0]
	tree.Delete("top")
	want := treetest.Stream("arctic\x01" + "\x12to\x02pr" + "\x01\x00" + "\x00" + "\x11ch\x04")
	if got := treetest.Exported(t, tree); !bytes.Equal(got, want) {
		t.Errorf("exported %q, want %q", got, want)
	}
}

func TestImportRefuses(t *testing.T) {
	const leaf, none = "\x01\x00", "\x00"
	longNode := string(binary.AppendUvarint(nil, artfork.MaxKey<<3|2)) + strings.Repeat("x", artfork.MaxKey)
	for block, reason := range map[string]string{
		"congee\x01\x01\x00":                                        "starts with",
		"arctic\x02\x00":                                            "starts with",
		magic + "\x21ab":                                            "cut short",
		magic + longNode + "\x01a" + leaf + leaf:                    "too long",
		magic + "\x02\x01a" + "\x09b\x00" + leaf:                    "too long",
		magic + "\x02\x01a" + "\x02":                                "where a key should end",
		magic + "\x02\x00" + leaf:                                   "only 0 slots",
		magic + "\x02\x01a" + none + leaf:                           "only 1 children",
		magic + "\x02\x02ab" + leaf + none + none:                   "only 0 children",
		magic + "\x03\x03abc" + none + leaf + leaf + none:           "only 2 children",
		magic + "\x02\x04abcd":                                      "slot count is 4",
		magic + "\x02\x02aa" + none + leaf + leaf:                   "twice",
		magic + "\x05\x3e" + base62 + none + none:                   "lists an empty slot",
		magic + "\x01" + strings.Repeat("\xff", 10) + "\x01" + none: "too long",
	} {
		subject.Refuses(t, block, reason)
	}
}

const base62 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

func BenchmarkBase62(b *testing.B) {
	subject.Benchmark(b, func(i uint64) string {
		var key [16]byte
		for j := range key {
			key[j] = base62[treetest.Scramble(i*16+uint64(j))%62]
		}
		return string(key[:])
	})
}

func BenchmarkHex(b *testing.B) {
	subject.Benchmark(b, func(i uint64) string { return fmt.Sprintf("%016x", treetest.Scramble(i)) })
}

// A non-unique index: one of 10,000 values, then a dense primary key.
func BenchmarkNonUnique(b *testing.B) {
	subject.Benchmark(b, func(i uint64) string {
		return string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, treetest.Scramble(i)%10000), i))
	})
}

// The same with a random primary key.
func BenchmarkNonUniqueRandom(b *testing.B) {
	subject.Benchmark(b, func(i uint64) string {
		return string(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, treetest.Scramble(i)%10000), treetest.Scramble(i+1<<40)))
	})
}
