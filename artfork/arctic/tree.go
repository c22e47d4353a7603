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
	"github.com/worktable/worktable/wal/borrow"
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

// Warm brings the paths of the first artfork.WarmKeys keys into the cache. It takes them all down one
// level at a time, so their cache misses overlap, where one insert after another waits for each.
func (t *Tree) Warm(keys *artfork.Batch) {
	var (
		buf [artfork.WarmKeys]node.Edge
		at  [artfork.WarmKeys]int
	)
	node.Descend(buf[:min(len(buf), len(keys.Ends))], node.Edge(t.root.Load()), artfork.MaxKey+1, &t.nodes, &t.labels,
		func(i int, e node.Edge) node.Edge {
			e, at[i] = t.guessChild(e, borrow.String(keys.Key(i)), at[i])
			return e
		})
}

// guessChild takes one step of Warm, with no check against writers, from the node
// that e leads to, whose label starts at the given
// byte of key.
func (t *Tree) guessChild(e node.Edge, key string, at int) (child node.Edge, next int) {
	block := t.nodes.At(e.Addr())
	if e.Payload() != 0 {
		at += t.labelLen(e)
	}
	if at >= len(key) {
		return header(block.Word(0).Load()).end(), at
	}
	b := key[at]
	word := afterHeader + int(b)
	// A miss in a listed node falls on its last slot, which is as good a guess as any.
	switch e.Kind() {
	case node3:
		word = afterHeader + min(2, node.Match(block.Word(0).Load(), b))
	case node15:
		word = slots15 + min(14, node.MatchPair(block.Word(afterHeader).Load(), block.Word(afterHeader+1).Load(), b))
	case node47:
		prefetchSlots(block, node47)
		word = slots47 - 1 + int(node.ByteAt(block, afterHeader, int(b)))
		if word < slots47 {
			return 0, at
		}
	}
	return node.Edge(block.Word(word).Load()), at + 1
}

// prefetchSlots asks for a node's first 16 slots together with the key bytes that pick among them.
func prefetchSlots(block arena.Block, kind node.Kind) {
	switch kind {
	case node15:
		block.Word(slots15 + 5).Load()
		block.Word(slots15 + 13).Load()
	case node47:
		block.Word(slots47).Load()
		block.Word(slots47 + 8).Load()
		block.Word(slots47 + 15).Load()
	}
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
	var buf labelBuffer
	owner, slot, e := &t.rootLock, &t.root, node.Edge(t.root.Load())
	start, stop := 0, 0
	p.leaf = 0
	for {
		if e.Payload() != 0 {
			label := t.label(e, &buf)
			stop += commonPrefix(label, key[start:])
			if stop < start+len(label) {
				p.ending = offEdge
				break
			}
		}
		if !e.IsNode() {
			p.ending = offEdge
			if stop == len(key) || e.Empty() {
				p.ending, p.leaf = atLeaf, e
			}
			break
		}
		n := t.inner(e)
		if stop == len(key) {
			p.ending, p.leaf = atNode, n.header().end()
			break
		}
		prefetchSlots(n.Block, e.Kind())
		used := 0
		if n.Listed() { // the others would pay a cache line for their header
			used = n.header().used()
		}
		index, child := n.Find(key[stop], used)
		if child.Empty() {
			p.ending = noChild
			break
		}
		p.parent = place{owner, slot, e}
		owner, slot, e = n.Word(0), n.Slot(index), child
		stop++
		start = stop
	}
	p.place, p.start, p.stop = place{owner, slot, e}, start, stop
}

func commonPrefix(label []byte, key string) int {
	n := min(len(label), len(key))
	if string(label[:n]) == key[:n] {
		return n
	}
	i := 0
	for label[i] == key[i] {
		i++
	}
	return i
}
