package treetest

import (
	"runtime"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/capacity"
)

// ReusesMemory fills a tree with new keys and empties it, many times. Other goroutines delete than
// insert, so freed blocks must also travel between shards.
func (s Subject[T]) ReusesMemory(t *testing.T, keys Keys) {
	tree, rng := s.New(), seeded(0)
	var first int64
	for round := range 12 {
		list := keys.Distinct(rng, 10000)
		for i, key := range list {
			tree.Insert(key, uint32(i))
		}
		if round == 0 {
			first = tree.Stats().Bytes
		}
		inParallel(1, func(int) {
			for _, key := range list {
				tree.Delete(key)
			}
		})
		s.Reopen(t, tree)
	}
	// Each shard keeps a few free blocks to itself. Without reuse the factor would be 12.
	if last := tree.Stats(); last.Entries != 0 || last.Bytes > 3*first {
		t.Errorf("the tree held %d bytes after one round, and has %+v after the last", first, last)
	}
}

// FillsUp fills a tree until it has no room and empties it, several times. No arena may pass twice its
// limit, where a real one's addresses end.
func (s Subject[T]) FillsUp(t *testing.T, keys Keys) {
	const limit = 1 << 20 / slowdown * 2
	defer capacity.Lower(limit)()
	tree, rng := s.New(), seeded(0)
	for round := range 3 {
		var list []string
		for tree.HasRoom() {
			list = append(list, keys(rng))
			tree.Insert(list[len(list)-1], 1)
			if len(list) > limit/8 {
				t.Fatalf("round %d: the tree still has room at %+v", round, tree.Stats())
			}
		}
		if len(list) < limit/400 {
			t.Fatalf("round %d: only %d keys fit", round, len(list))
		}
		var all artfork.Batch
		all.LinksOnly = true
		tree.Scan(artfork.Range{}, len(list), &all)
		if len(all.Links) != len(list) {
			t.Fatalf("round %d: a scan finds %d of %d keys", round, len(all.Links), len(list))
		}
		for _, key := range list {
			if _, ok := tree.Delete(key); !ok {
				t.Fatalf("round %d: key %q is lost", round, key)
			}
		}
		if stats := tree.Stats(); !tree.HasRoom() || stats.Bytes > 4*limit {
			t.Fatalf("round %d: the emptied tree has %+v, and room: %v", round, stats, tree.HasRoom())
		}
	}
}

// StartsSmall checks the heap that a tree of a few entries takes.
func (s Subject[T]) StartsSmall(t *testing.T, keys Keys) {
	const trees, limit = 200, 6 << 10
	list := keys.Distinct(seeded(0), 5)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range trees {
		tree := s.New()
		for i, key := range list {
			tree.Insert(key, uint32(i))
		}
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / trees; each > limit {
		t.Errorf("a tree of %d entries allocates %d bytes, over %d", len(list), each, limit)
	}
}

// DoesNotAllocate checks reads, and writes to a tree that has room.
func (s Subject[T]) DoesNotAllocate(t *testing.T, keys Keys) {
	tree, list := s.New(), keys.Distinct(seeded(0), 1000)
	for i, key := range list {
		tree.Insert(key, uint32(i))
	}
	var batch artfork.Batch
	i := 0
	if allocs := testing.AllocsPerRun(1000, func() {
		key := list[i%len(list)]
		i++
		tree.Delete(key)
		tree.Insert(key, 1)
		tree.Set(key, 2)
		tree.Get(key)
		batch.Reset()
		tree.Scan(artfork.Range{Low: key, Desc: i%2 == 0}, 50, &batch)
		batch.Reset()
		batch.LinksOnly = true
		tree.Scan(artfork.Range{Low: key, Desc: i%2 == 0}, 50, &batch)
		batch.LinksOnly = false
	}); allocs != 0 {
		t.Errorf("%v allocations a round", allocs)
	}
}

// Panics fails the test unless f panics.
func Panics(t *testing.T, what string, f func()) {
	t.Helper()
	defer func() {
		if recover() == nil {
			t.Errorf("%s was accepted", what)
		}
	}()
	f()
}
