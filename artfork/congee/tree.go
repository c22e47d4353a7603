// Package congee is a concurrent adaptive radix tree for short keys of one fixed width.
//
// Nodes have 4, 16, 48 or 256 slots and change in place under optimistic lock coupling: a reader
// writes nothing, checks each node's version after reading it, and starts again if a writer got in
// between. The same check lets freed memory be reused at once.
//
// Every method but Export is safe beside any other. None retains a key.
package congee

import (
	"fmt"
	"sync/atomic"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
	"github.com/worktable/worktable/wal/borrow"
)

// A Tree maps keys to links.
type Tree struct {
	root        atomic.Uint64 // an edge
	rootVersion atomic.Uint64 // guards root as a node's version guards its slots
	width       int
	nodes       arena.Arena
	keys        node.Spills
	entries     arena.Counter
}

// New returns an empty tree for keys of exactly width bytes, from 1 to MaxWidth.
func New(width int) *Tree {
	if width < 1 || width > MaxWidth {
		panic(fmt.Sprintf("congee: key width %d is not from 1 to %d", width, MaxWidth))
	}
	t := &Tree{width: width}
	t.nodes.Init(nodeSizes)
	t.keys.Init()
	return t
}

// Width returns the length of the tree's keys.
func (t *Tree) Width() int { return t.width }

// Len returns the number of entries. It is exact when no write is under way.
func (t *Tree) Len() int { return t.entries.Sum() }

// Stats describes the tree's size.
func (t *Tree) Stats() artfork.Stats {
	return artfork.Stats{Entries: t.Len(), Bytes: t.nodes.Bytes() + t.keys.Bytes(), Nodes: layouts.Census(&t.nodes)}
}

// HasRoom reports whether a key may be added. Adding keys to a tree without room ends in a panic.
func (t *Tree) HasRoom() bool { return t.nodes.HasRoom() && t.keys.HasRoom() }

// Get returns the link of a key.
func (t *Tree) Get(key string) (link uint32, ok bool) {
	if len(key) != t.width {
		return 0, false
	}
	var p path
	t.locate(keyOf(key), &p)
	if !p.found {
		return 0, false
	}
	return p.edge.Link(), true
}

// Warm brings the paths of the first artfork.WarmKeys keys into the cache, with their misses overlapped.
func (t *Tree) Warm(keys *artfork.Batch) {
	var buf [artfork.WarmKeys]node.Edge
	node.Descend(buf[:min(len(buf), len(keys.Ends))], node.Edge(t.root.Load()), MaxWidth, &t.nodes, &t.keys,
		func(i int, e node.Edge) node.Edge { return t.guessChild(e, keyOf(borrow.String(keys.Key(i)))) })
}

// guessChild takes one step of Warm, with no check against writers, from the node
// that e leads to.
func (t *Tree) guessChild(e node.Edge, k key) node.Edge {
	block, b := t.nodes.At(e.Addr()), k.at(depthOf(e))
	word := headerWords + int(b)
	// A miss in a listed node wraps around to some slot, which is as good a guess as any.
	switch e.Kind() {
	case node4:
		word = headerWords + node.Match(block.Word(metaWord).Load(), b)&3
	case node16:
		word = slots16 + node.MatchPair(block.Word(headerWords).Load(), block.Word(headerWords+1).Load(), b)&15
	case node48:
		word = slots48 - 1 + int(node.ByteAt(block, headerWords, int(b)))
		if word < slots48 {
			return 0
		}
	}
	return node.Edge(block.Word(word).Load())
}

// A place is a slot, or the lack of one, as it was at a reading of its owner.
type place struct {
	owner reading
	slot  *atomic.Uint64 // nil if the owner has none for the key's byte
	edge  node.Edge
	known int // key bytes that lead to the slot
}

// A path is where the search for a key ended: at an empty place, at a leaf, or at the edge to a node
// with another prefix.
type path struct {
	place
	parent place // leads to the owner, unless that is the root
	index  int   // of the slot in its owner
	other  key   // the leaf's key or the node's prefix
	found  bool
}

// locate searches for k. What it leaves in p was all true at one instant during the call.
func (t *Tree) locate(k key, p *path) {
	for !t.tryLocate(k, p) {
	}
}

func (t *Tree) tryLocate(k key, p *path) bool {
	owner, slot, known := observe(&t.rootVersion), &t.root, 0
	e := node.Edge(slot.Load())
	for e.IsNode() {
		n, depth := t.inner(e), depthOf(e)
		// The owner is checked after the child's version is read, to prove that the node was still its child.
		seen := n.observe()
		if prefix := n.prefix(); k.common(prefix) < depth {
			p.place, p.other, p.found = place{owner, slot, e, known}, prefix, false
			return owner.valid()
		}
		if !owner.valid() {
			return false
		}
		p.parent = place{owner, slot, e, known}
		owner, slot, known = seen, nil, depth+1
		p.index, e = n.Find(k.at(depth), n.count())
		if p.index >= 0 {
			slot = n.Slot(p.index)
		}
	}
	p.place, p.found = place{owner, slot, e, known}, false
	if !e.Empty() {
		p.other = t.leafKey(e, k.first(known), known)
		p.found = p.other == k
	}
	return owner.valid()
}
