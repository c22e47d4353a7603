package engine

import (
	"hash/maphash"
	"math/bits"
	"sync"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/arctic"
	"github.com/worktable/worktable/artfork/congee"
	"github.com/worktable/worktable/internal/index/btreeindex"
	"github.com/worktable/worktable/internal/index/hashindex"
	"github.com/worktable/worktable/persist/schema"
)

const (
	stripeCount = 64
	cacheLine   = 64
)

// keyMap is what writers need of any backend.
type keyMap interface {
	Get(key string) (link uint32, ok bool)
	Insert(key string, link uint32) (held uint32, existed bool)
	Set(key string, link uint32) (old uint32, existed bool)
	Delete(key string) (old uint32, ok bool)
	Len() int
	Stats() artfork.Stats
}

// orderedMap is what range queries need.
type orderedMap interface {
	keyMap
	Scan(r artfork.Range, limit int, out *artfork.Batch)
}

// An index maps keys to links. An entry goes in before its row is published and comes out after
// its row has let go of the key, so it is a candidate that readers check against the row.
type index struct {
	*schema.IndexPlan
	number  int
	entries keyMap
	ordered orderedMap // nil for the hash backend
	stripes *[stripeCount]stripe

	// One of these is entries again, for point reads to call directly.
	congee *congee.Tree
	arctic *arctic.Tree
	btree  *btreeindex.Tree
	hash   *hashindex.Table
}

type stripe struct {
	sync.Mutex
	_ [cacheLine - 8]byte
}

func newIndex(plan *schema.IndexPlan, number int) *index {
	x := &index{IndexPlan: plan, number: number}
	if plan.Unique {
		x.stripes = new([stripeCount]stripe)
	}
	switch plan.Backend {
	case schema.Congee:
		x.useCongee(congee.New(plan.Width))
	case schema.Arctic:
		x.useArctic(arctic.New())
	case schema.BTree:
		x.btree = new(btreeindex.Tree)
		x.entries, x.ordered = x.btree, x.btree
	case schema.Hash:
		x.hash = hashindex.New()
		x.entries = x.hash
	}
	return x
}

func (x *index) useCongee(tree *congee.Tree) { x.congee, x.entries, x.ordered = tree, tree, tree }
func (x *index) useArctic(tree *arctic.Tree) { x.arctic, x.entries, x.ordered = tree, tree, tree }

// hint is the backend's cheapest guess at a key's link.
func (x *index) hint(key string) (uint32, bool) {
	switch {
	case x.congee != nil:
		return x.congee.Hint(key)
	case x.arctic != nil:
		return x.arctic.Hint(key)
	}
	return x.entries.Get(key)
}

// cachedRows is a size of table up to which its trees are in the processor's caches anyway.
const cachedRows = 20_000

// warm prepares the radix trees for the insertion of some rows.
func (t *Table) warm(s *Scratch, rows []*version) {
	if t.links.end() < cachedRows {
		return
	}
	for _, x := range t.indexes {
		if x.congee == nil && x.arctic == nil || x.Multi || x.number == 0 && t.plan.Table.Auto {
			continue
		}
		s.batch.Reset()
		for _, v := range rows {
			if x.Entries(&s.probe, v.row()) == nil && s.probe.Len() > 0 {
				s.batch.Add(s.probe.At(0), 0)
			}
		}
		if x.congee != nil {
			x.congee.Warm(&s.batch)
		} else {
			x.arctic.Warm(&s.batch)
		}
	}
}

// holds reports whether v has an entry with this key.
func (x *index) holds(s *Scratch, v *version, key string) bool {
	return v != nil && s.entriesOf(x, v).Has(key)
}

var stripeSeed = maphash.MakeSeed()

func stripeOf(key string) uint64 { return maphash.String(stripeSeed, key) % stripeCount }

// lockStripes takes a set of stripes in ascending order.
func (x *index) lockStripes(set uint64) {
	for ; set != 0; set &= set - 1 {
		x.stripes[bits.TrailingZeros64(set)].Lock()
	}
}

func (x *index) unlockStripes(set uint64) {
	for ; set != 0; set &= set - 1 {
		x.stripes[bits.TrailingZeros64(set)].Unlock()
	}
}
