package arctic

import (
	"fmt"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Insert adds an entry unless the key is present, in which case it returns the link that the key has.
// It panics if the key is longer than artfork.MaxKey.
func (t *Tree) Insert(key string, link uint32) (held uint32, existed bool) {
	return t.put(key, link, false)
}

// Set adds an entry or replaces its link. It panics if the key is longer than artfork.MaxKey.
func (t *Tree) Set(key string, link uint32) (old uint32, existed bool) {
	return t.put(key, link, true)
}

func (t *Tree) put(key string, link uint32, replace bool) (uint32, bool) {
	if len(key) > artfork.MaxKey {
		panic(fmt.Sprintf("arctic: key of %d bytes is over the limit of %d", len(key), artfork.MaxKey))
	}
	node.CheckLink(link)
	defer arena.Enter().Leave()
	var p path
	for {
		t.locate(key, &p)
		if p.leaf.Empty() {
			if t.store(&p, key, node.Leaf(link)) {
				t.entries.Add(1)
				return 0, false
			}
		} else if !replace || t.store(&p, key, node.Leaf(link)) {
			return p.leaf.Link(), true
		}
	}
}

// store puts a leaf where the search for its key ended. It fails if the tree has changed there since.
func (t *Tree) store(p *path, key string, leaf node.Edge) bool {
	switch {
	case p.ending == noChild:
		return t.addChild(p.place, key[p.stop], key[p.stop+1:], leaf)
	case p.ending == offEdge:
		return t.split(p.place, p.stop-p.start, key[p.stop:], leaf)
	case p.ending == atNode:
		return t.inner(p.edge).swapEnd(p.leaf, leaf)
	case !p.leaf.Empty():
		return p.swap(p.edge.WithTarget(leaf))
	}
	leaf = labelled(t, leaf, key)
	if !p.swap(leaf) {
		t.retireLabel(leaf)
		return false
	}
	return true
}

// swap replaces the edge, unless it has changed or its owner is frozen. The lock keeps the swap from
// being lost to a writer that is copying the owner.
func (p place) swap(e node.Edge) bool {
	h, ok := lock(p.owner)
	if ok {
		ok = p.slot.CompareAndSwap(uint64(p.edge), uint64(e))
		p.owner.Store(uint64(h))
	}
	return ok
}

// swapEnd replaces the leaf of the key that ends at the node, unless it has changed.
func (n inner) swapEnd(old, leaf node.Edge) bool {
	h, ok := lock(n.Word(0))
	if !ok {
		return false
	}
	ok = h.end() == old
	if ok {
		h = h.withEnd(leaf)
	}
	n.setHeader(h)
	return ok
}

// replace swaps e in for the locked node that at leads to, whose header is h. On success the node is
// frozen and retired; otherwise it is only unlocked.
func (t *Tree) replace(at place, h header, e node.Edge) bool {
	n := t.inner(at.edge)
	if !at.swap(e) {
		n.setHeader(h)
		return false
	}
	n.setHeader(h | frozen)
	t.retireNode(at.edge)
	return true
}

// replaceByCopy is replace for a rebuilt node, which takes over the edge's label.
func (t *Tree) replaceByCopy(at place, h header, rebuilt node.Edge) bool {
	if !t.replace(at, h, at.edge.WithTarget(rebuilt)) {
		t.retireNode(rebuilt)
		return false
	}
	return true
}

// addChild gives the node that at leads to a leaf for byte b, in place if there is room.
func (t *Tree) addChild(at place, b byte, suffix string, leaf node.Edge) bool {
	n := t.inner(at.edge)
	h, ok := lock(n.Word(0))
	if !ok {
		return false
	}
	slot, child := n.Find(b, h.used())
	if !child.Empty() {
		n.setHeader(h)
		return false
	}
	leaf = labelled(t, leaf, suffix)
	switch {
	case slot >= 0:
		n.SetEdge(slot, leaf)
		n.setHeader(n.counted(h, 1))
	case h.used() < n.Capacity:
		n.setHeader(n.push(h, b, leaf))
	default:
		larger, fresh, e := t.rebuild(n, h, n.children(h)+1, noByte)
		larger.setHeader(larger.push(fresh, b, leaf))
		if !t.replaceByCopy(at, h, e) {
			t.retireLabel(leaf)
			return false
		}
	}
	return true
}

// split puts a node3 after the first shared bytes of an edge's label. It holds what remains of the
// edge, and a leaf for rest, the remainder of the new key.
func (t *Tree) split(at place, shared int, rest string, leaf node.Edge) bool {
	var buf labelBuffer
	label := t.label(at.edge, &buf)
	n, upper := t.newInner(node3)
	var h header
	var lower node.Edge
	if shared == len(label) {
		h = h.withEnd(node.Leaf(at.edge.Link()))
	} else {
		lower = labelled(t, at.edge, label[shared+1:])
		h = n.push(h, label[shared], lower)
	}
	if rest == "" {
		h = h.withEnd(leaf)
	} else {
		leaf = labelled(t, leaf, rest[1:])
		h = n.push(h, rest[0], leaf)
	}
	n.setHeader(h)
	upper = labelled(t, upper, label[:shared])
	if at.swap(upper) {
		t.retireLabel(at.edge)
		return true
	}
	t.retireLabel(upper)
	t.retireLabel(lower)
	t.retireLabel(leaf)
	t.retireNode(upper)
	return false
}
