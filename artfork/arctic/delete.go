package arctic

import (
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Delete removes an entry and returns its link.
func (t *Tree) Delete(key string) (old uint32, ok bool) {
	defer arena.Enter().Leave()
	var p path
	for removed := false; !removed; {
		t.locate(key, &p)
		switch {
		case p.leaf.Empty():
			return 0, false
		case p.ending == atNode:
			removed = t.removeEnd(p.place, p.leaf)
		case p.slot == &t.root:
			removed = p.swap(0)
		default:
			removed = t.removeChild(&p, key[p.start-1])
		}
	}
	t.retireLabel(p.leaf)
	t.entries.Add(-1)
	return p.leaf.Link(), true
}

// removeEnd takes out the key that ends at the node that at leads to, unless its leaf has changed.
func (t *Tree) removeEnd(at place, leaf node.Edge) bool {
	n := t.inner(at.edge)
	h, ok := lock(n.Word(0))
	switch {
	case !ok:
		return false
	case h.end() != leaf:
		n.setHeader(h)
		return false
	case n.children(h) == 1:
		return t.collapse(at, h, noByte)
	}
	n.setHeader(h.withEnd(0))
	return true
}

// removeChild takes out the leaf that the search found under byte b, unless it has changed.
func (t *Tree) removeChild(p *path, b byte) bool {
	n := t.inner(p.parent.edge)
	h, ok := lock(p.owner)
	if !ok {
		return false
	}
	if node.Edge(p.slot.Load()) != p.edge {
		n.setHeader(h)
		return false
	}
	left := n.children(h) - 1
	switch {
	case left == 0 || left == 1 && h.end().Empty():
		return t.collapse(p.parent, h, int(b))
	case left < n.Least:
		smaller, fresh, e := t.rebuild(n, h, left, int(b))
		smaller.setHeader(fresh)
		return t.replaceByCopy(p.parent, h, e)
	}
	p.slot.Store(0)
	n.setHeader(n.counted(h, -1))
	return true
}

// collapse replaces a locked node of two entries by an edge to the one that stays. The one that goes
// is the child at byte skip or, given noByte, the key that ends at the node.
func (t *Tree) collapse(at place, h header, skip int) bool {
	b, child := t.inner(at.edge).otherChild(h, skip)
	if child.Empty() {
		return t.replace(at, h, at.edge.WithTarget(h.end()))
	}
	var buf labelBuffer
	label := append(make([]byte, 0, 128), t.label(at.edge, &buf)...)
	label = append(append(label, b), t.label(child, &buf)...)
	merged := labelled(t, child, label)
	if !t.replace(at, h, merged) {
		t.retireLabel(merged)
		return false
	}
	t.retireLabel(at.edge)
	t.retireLabel(child)
	return true
}

// otherChild returns the first child that is not at byte skip, or an empty edge.
func (n inner) otherChild(h header, skip int) (byte, node.Edge) {
	var buf node.OrderBuffer
	for _, binding := range n.Order(&buf, h.used(), 0, 255, false) {
		if child := n.Edge(binding.Slot()); !child.Empty() && int(binding.Byte()) != skip {
			return binding.Byte(), child
		}
	}
	return 0, 0
}
