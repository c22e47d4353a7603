// Package treetest is the test suite that both trees must pass.
package treetest

import (
	"bytes"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/worktable/worktable/artfork"
)

// Tree is the method set of both trees.
type Tree interface {
	Get(key string) (uint32, bool)
	Step(w *artfork.Walk, fetch []uintptr) (_ []uintptr, more bool)
	Insert(key string, link uint32) (uint32, bool)
	Set(key string, link uint32) (uint32, bool)
	Delete(key string) (uint32, bool)
	Scan(r artfork.Range, limit int, out *artfork.Batch)
	HasRoom() bool
	Len() int
	Stats() artfork.Stats
	Export(w io.Writer) error
}

// A Subject is a kind of tree under test.
type Subject[T Tree] struct {
	New    func() T
	Import func(io.Reader) (T, error)
	// Holes counts the slots that deletes have emptied between occupied ones.
	Holes func(T) int
	// Spills counts the live blocks of key bytes.
	Spills func(T) int
}

// Keys makes random keys.
type Keys func(*rand.Rand) string

// Spread returns keys whose byte i takes one of fanouts[i] values, spread from 0x00 to 0xff.
func Spread(fanouts ...int) Keys {
	return func(rng *rand.Rand) string {
		key := make([]byte, len(fanouts))
		for i, fanout := range fanouts {
			key[i] = byte(rng.IntN(fanout) * 255 / max(1, fanout-1))
		}
		return string(key)
	}
}

// Truncated returns keys of which half are cut short, and so are prefixes of others.
func Truncated(keys Keys) Keys {
	return func(rng *rand.Rand) string {
		key := keys(rng)
		return key[:min(len(key), rng.IntN(2*len(key)+1))]
	}
}

// Distinct returns n different keys in random order.
func (keys Keys) Distinct(rng *rand.Rand, n int) []string {
	var list []string
	for seen := map[string]bool{}; len(list) < n; {
		if key := keys(rng); !seen[key] {
			seen[key] = true
			list = append(list, key)
		}
	}
	return list
}

func seeded(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) }

// An Entry is a key and its link.
type Entry struct {
	Key  string
	Link uint32
}

// Entries returns the result of a scan.
func Entries(tree Tree, r artfork.Range, limit int) []Entry {
	var batch artfork.Batch
	tree.Scan(r, limit, &batch)
	return entriesOf(&batch)
}

func entriesOf(batch *artfork.Batch) []Entry {
	entries := make([]Entry, len(batch.Links))
	for i, link := range batch.Links {
		entries[i] = Entry{string(batch.Key(i)), link}
	}
	return entries
}

// WantKeys fails the test unless a scan of r gives exactly these keys, and the opposite scan their reverse.
func WantKeys(t *testing.T, tree Tree, r artfork.Range, want ...string) {
	t.Helper()
	want = slices.Clone(want)
	for range 2 {
		var got []string
		for _, entry := range Entries(tree, r, math.MaxInt) {
			got = append(got, entry.Key)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("scan of [%.40q, %.40q), desc %v, gave %.40q, want %.40q", r.Low, r.High, r.Desc, got, want)
		}
		r.Desc = !r.Desc
		slices.Reverse(want)
	}
}

// Exported returns a tree's topology.
func Exported(t testing.TB, tree Tree) []byte {
	t.Helper()
	var buf bytes.Buffer
	if err := tree.Export(&buf); err != nil {
		t.Fatal(err)
	}
	return buf.Bytes()
}

// Reopen exports and imports a tree, which validates its structure, and checks that the copy is
// exact. The copy holds only reachable blocks, so equal counts also show that none has leaked.
func (s Subject[T]) Reopen(t testing.TB, tree T) T {
	t.Helper()
	exported := Exported(t, tree)
	copied, err := s.Import(bytes.NewReader(exported))
	if err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(Exported(t, copied), exported) {
		t.Fatal("the imported tree exports differently")
	}
	if got, want := copied.Stats(), tree.Stats(); got.Entries != want.Entries || !maps.Equal(got.Nodes, want.Nodes) {
		t.Fatalf("the imported tree has %+v, the original %+v", got, want)
	}
	if got, want := s.Spills(copied), s.Spills(tree); got != want {
		t.Fatalf("the imported tree has %d blocks of key bytes, the original %d", got, want)
	}
	if got, want := s.Holes(copied), s.Holes(tree); got != want {
		t.Fatalf("the imported tree has %d holes, the original %d", got, want)
	}
	return copied
}
