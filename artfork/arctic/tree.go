// Package arctic is a concurrent adaptive radix tree for keys of any bytes, up to artfork.MaxKey.
//
// Nodes have 3, 15, 47 or 256 slots, and edges carry the bytes between them. Readers never lock, wait
// or restart: each write becomes visible through one word. A node that must change shape is copied,
// swapped in by compare-and-swap and frozen, and its memory is reused once the readers that might
// hold it have left. Writers lock only the nodes that they change.
//
// Every method but Export is safe beside any other. None retains a key.
package arctic

import (
	"sync/atomic"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// A Tree maps keys to links.
type Tree struct {
	root     atomic.Uint64 // an edge
	rootLock atomic.Uint64 // a header that guards root as a node's guards its slots
	nodes    arena.Arena
	labels   node.Spills
	entries  arena.Counter
}

// New returns an empty tree.
func New() *Tree {
	t := new(Tree)
	t.nodes.Init(nodeSizes)
	t.labels.Init()
	return t
}

// Len returns the number of entries. It is exact when no write is under way.
func (t *Tree) Len() int { return t.entries.Sum() }

// Stats describes the tree's size.
func (t *Tree) Stats() artfork.Stats {
	return artfork.Stats{Entries: t.Len(), Bytes: t.nodes.Bytes() + t.labels.Bytes(), Nodes: layouts.Census(&t.nodes)}
}

// HasRoom reports whether a key may be added. Adding keys to a tree without room ends in a panic.
func (t *Tree) HasRoom() bool { return t.nodes.HasRoom() && t.labels.HasRoom() }

// Get returns the link of a key.
func (t *Tree) Get(key string) (link uint32, ok bool) {
	guard := arena.Enter()
	var p path
	t.locate(key, &p)
	guard.Leave()
	if p.leaf.Empty() {
		return 0, false
	}
	return p.leaf.Link(), true
}

// A place is a slot and the edge that was read from it.
type place struct {
	owner *atomic.Uint64 // header of the node that has the slot
	slot  *atomic.Uint64
	edge  node.Edge
}

// An ending says how the search for a key ended.
type ending int

const (
	atLeaf  ending = iota // the edge is the key's leaf, or the root of an empty tree
	atNode                // the key ends at the node that the edge leads to
	noChild               // that node has no child for the key's next byte
	offEdge               // the key leaves the edge within its label, or goes on past a leaf
)

// A path is where the search for a key ended. Positions count bytes of the key.
type path struct {
	place
	parent place // leads to the owner, unless that is the root
	ending ending
	start  int       // position of the edge's label
	stop   int       // position up to which the key matched
	leaf   node.Edge // the key's, if it is present
}

// locate searches for key. The caller holds a guard.
func (t *Tree) locate(key string, p *path) {
	owner, slot, e := &t.rootLock, &t.root, node.Edge(t.root.Load())
	for start := 0; ; start++ {
		stop := start
		if e.Payload() != 0 {
			shared, whole := t.matchLabel(e, key[start:])
			if stop += shared; !whole {
				p.end(place{owner, slot, e}, start, stop, offEdge, 0)
				return
			}
		}
		if !e.IsNode() {
			if stop == len(key) || e.Empty() {
				p.end(place{owner, slot, e}, start, stop, atLeaf, e)
			} else {
				p.end(place{owner, slot, e}, start, stop, offEdge, 0)
			}
			return
		}
		block := t.nodes.At(e.Addr())
		if stop >= len(key) {
			p.end(place{owner, slot, e}, start, stop, atNode, header(block.Word(0).Load()).end())
			return
		}
		var word int
		switch b := key[stop]; e.Kind() {
		case node47:
			word = wordIn47(block, b)
		case node256:
			word = afterHeader + int(b)
		case node15:
			word = wordIn15(block, node.MatchPair(block.Word(afterHeader).Load(), block.Word(afterHeader+1).Load(), b))
		default:
			word = wordIn3(block, b)
		}
		child := node.Edge(block.Word(word).Load())
		if word == noWord || child.Empty() {
			p.end(place{owner, slot, e}, start, stop, noChild, 0)
			return
		}
		p.parent = place{owner, slot, e}
		owner, slot, e, start = block.Word(0), block.Word(word), child, stop
	}
}

func (p *path) end(at place, start, stop int, how ending, leaf node.Edge) {
	p.place, p.start, p.stop, p.ending, p.leaf = at, start, stop, how, leaf
}
