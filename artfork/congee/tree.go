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
	word   int   // of the slot in its owner
	other  key   // the leaf's key or the node's prefix
	found  bool
}

// locate searches for k. What it leaves in p was all true at one instant during the call.
func (t *Tree) locate(k key, p *path) {
	for !t.tryLocate(k, p) {
	}
}

func (t *Tree) tryLocate(k key, p *path) bool {
	p.place, p.found = place{observe(&t.rootVersion), &t.root, 0, 0}, false
	for p.edge = node.Edge(t.root.Load()); p.edge.IsNode(); {
		n, depth := t.inner(p.edge), depthOf(p.edge)
		// The owner is checked after the child's version is read, to prove that the node was still its child.
		seen := n.observe()
		// A node right below its owner has the prefix that led to it.
		if depth > p.known {
			if p.other = n.prefix(); k.common(p.other) < depth {
				return p.owner.valid()
			}
		}
		if !p.owner.valid() {
			return false
		}
		var word int
		switch b := k.at(depth); p.edge.Kind() {
		case node4:
			word = wordIn4(n.Block, b)
		case node16:
			word = wordIn16(n.Block, node.MatchPair(n.Word(headerWords).Load(), n.Word(headerWords+1).Load(), b))
		case node48:
			word = wordIn48(n.Block, b)
		default:
			word = headerWords + int(b)
		}
		p.parent = p.place
		if word == noWord {
			p.place = place{seen, nil, 0, depth + 1}
			return seen.valid()
		}
		p.place, p.word = place{seen, n.Word(word), node.Edge(n.Word(word).Load()), depth + 1}, word
	}
	if !p.edge.Empty() {
		p.other = t.leafKey(p.edge, k.first(p.known), p.known)
		p.found = p.other == k
	}
	return p.owner.valid()
}
