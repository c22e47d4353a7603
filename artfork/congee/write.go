package congee

import (
	"fmt"

	"github.com/worktable/worktable/artfork/internal/node"
)

// Insert adds an entry unless the key is present, in which case it returns the link that the key has.
// It panics if the key is not of the tree's width.
func (t *Tree) Insert(key string, link uint32) (held uint32, existed bool) {
	return t.put(key, link, false)
}

// Set adds an entry or replaces its link. It panics if the key is not of the tree's width.
func (t *Tree) Set(key string, link uint32) (old uint32, existed bool) {
	return t.put(key, link, true)
}

// Delete removes an entry and returns its link.
func (t *Tree) Delete(key string) (old uint32, ok bool) {
	if len(key) != t.width {
		return 0, false
	}
	k := keyOf(key)
	var p path
	for {
		t.locate(k, &p)
		if !p.found {
			return 0, false
		}
		if t.remove(&p, k) {
			t.freeLeaf(p.edge)
			t.entries.Add(-1)
			return p.edge.Link(), true
		}
	}
}

func (t *Tree) put(key string, link uint32, replace bool) (uint32, bool) {
	if len(key) != t.width {
		panic(fmt.Sprintf("congee: key of %d bytes in a tree of width %d", len(key), t.width))
	}
	node.CheckLink(link)
	k := keyOf(key)
	var p path
	for {
		t.locate(k, &p)
		switch {
		case !p.found:
			if t.add(&p, k, link) {
				t.entries.Add(1)
				return 0, false
			}
		case !replace:
			return p.edge.Link(), true
		case p.owner.lock():
			p.publish(p.edge.WithTarget(node.Leaf(link)))
			return p.edge.Link(), true
		}
	}
}

// publish stores an edge and unlocks the owner.
func (p *place) publish(e node.Edge) {
	p.slot.Store(uint64(e))
	p.owner.unlock()
}

// add puts a new entry where the search for it ended. It fails if the tree has changed there since.
func (t *Tree) add(p *path, k key, link uint32) bool {
	if !p.edge.Empty() {
		return t.split(p, k, link)
	}
	if p.known == 0 {
		if !p.owner.lock() {
			return false
		}
		p.publish(t.newLeaf(k, 0, link))
		return true
	}
	n, b := t.inner(p.parent.edge), k.at(p.known-1)
	if n.count() < n.Capacity {
		if !p.owner.lock() {
			return false
		}
		n.add(b, t.newLeaf(k, p.known, link))
		p.owner.unlock()
		return true
	}
	if !lockBoth(p.parent.owner, p.owner) {
		return false
	}
	larger, e := t.resize(p.parent.edge, n.Capacity+1)
	larger.add(b, t.newLeaf(k, p.known, link))
	t.replaceOwner(p, e)
	return true
}

// split puts a node4 at the byte where k parts from the leaf or node that the search ended at.
func (t *Tree) split(p *path, k key, link uint32) bool {
	if !p.owner.lock() {
		return false
	}
	depth, sibling := k.common(p.other), p.edge
	if !sibling.IsNode() {
		sibling = t.moveLeaf(sibling, p.other, depth+1)
	}
	n, e := t.newInner(node4, k.first(depth), depth)
	n.add(p.other.at(depth), sibling)
	n.add(k.at(depth), t.newLeaf(k, depth+1, link))
	p.publish(e)
	return true
}

// remove takes out the leaf that the search found. It fails if the tree has changed there since.
func (t *Tree) remove(p *path, k key) bool {
	if p.known == 0 {
		if !p.owner.lock() {
			return false
		}
		p.publish(0)
		return true
	}
	n, depth := t.inner(p.parent.edge), p.known-1
	if n.count() > n.Least {
		if !p.owner.lock() {
			return false
		}
		n.remove(k.at(depth), p.word-n.Slots)
		p.owner.unlock()
		return true
	}
	if !lockBoth(p.parent.owner, p.owner) {
		return false
	}
	n.remove(k.at(depth), p.word-n.Slots)
	var e node.Edge
	if n.count() > 1 {
		_, e = t.resize(p.parent.edge, n.count())
	} else if e = n.Edge(0); !e.IsNode() {
		last := t.leafKey(e, n.prefix().with(depth, n.KeyByte(0)), p.known)
		e = t.moveLeaf(e, last, p.parent.known)
	}
	t.replaceOwner(p, e)
	return true
}

// replaceOwner puts e in the place of the node that the search ended in, unlocks that node and its
// parent, and frees it.
func (t *Tree) replaceOwner(p *path, e node.Edge) {
	p.parent.publish(e)
	p.owner.unlock()
	t.nodes.Free(p.parent.edge.Kind(), p.parent.edge.Addr())
}
