package congee

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
)

// ScanLinks puts the links of the first limit entries of r in out, which must be empty. It builds one
// key at most: if it stops at the limit, out.Keys is the last entry's. Otherwise it is like Scan.
func (t *Tree) ScanLinks(r artfork.Range, limit int, out *artfork.Batch) {
	low, high, some := t.bounds(r)
	if limit <= 0 || !some {
		return
	}
	s := linkScan{Collector: node.Collector{Links: out.Links, Limit: limit}, tree: t, low: low, high: high, desc: r.Desc}
	root := observe(&t.rootVersion)
	switch s.bounded(root, node.Edge(t.root.Load()), key{}, 0) {
	case conflict:
		t.scanLinksByKey(r, limit, out)
		return
	case full:
		out.Keys = s.last.appendTo(out.Keys, t.width)
	}
	out.Links = s.Links
}

// scanLinksByKey is ScanLinks beside a busy writer. Scan has the keys from which to go on after a
// conflict, so it always makes progress.
func (t *Tree) scanLinksByKey(r artfork.Range, limit int, out *artfork.Batch) {
	t.Scan(r, limit, out)
	var last []byte
	if len(out.Links) == limit {
		last = out.Key(limit - 1)
	}
	out.Keys, out.Ends = append(out.Keys[:0], last...), out.Ends[:0]
}

// A linkScan compares keys only along the paths to its two bounds. It takes links before it checks the
// version of their node, so after a conflict they are all worthless.
type linkScan struct {
	node.Collector
	tree      *Tree
	low, high key // both included
	last      key // of the entry that reached the limit
	desc      bool
}

// bounded scans what e leads to, which may lie partly outside the bounds. The edge was read under
// owner, and path is the known bytes before it.
func (s *linkScan) bounded(owner snapshot, e node.Edge, path key, known int) outcome {
	if !e.IsNode() {
		s.last = s.tree.leafKey(e, path, known)
		if e.Empty() || s.last.less(s.low) || s.high.less(s.last) || s.Add(e.Link()) {
			return owner.confirm(proceed)
		}
		return owner.confirm(full)
	}
	n, depth := s.tree.inner(e), depthOf(e)
	seen, prefix := n.observe(), n.prefix()
	if !owner.valid() {
		return conflict
	}
	first, last, some := within(prefix, depth, s.low, s.high)
	if !some {
		return seen.confirm(proceed)
	}
	if first == 0 && last == 255 && prefix != s.low.first(depth) && prefix != s.high.first(depth) {
		return s.children(n, seen, depth, 0, 255)
	}
	start, end := first, last
	if s.desc {
		start, end = last, first
	}
	_, child := n.Find(start, n.count())
	result := s.bounded(seen, child, prefix.with(depth, start), depth+1)
	if result != proceed || first == last {
		return result
	}
	result = s.children(n, seen, depth, first+1, last-1)
	if result != proceed {
		return result
	}
	_, child = n.Find(end, n.count())
	return s.bounded(seen, child, prefix.with(depth, end), depth+1)
}

// children scans everything under the key bytes from first to last.
func (s *linkScan) children(n inner, seen snapshot, depth int, first, last byte) outcome {
	var buf node.OrderBuffer
	order := n.Order(&buf, n.count(), first, last, s.desc)
	for cold := len(order); ; order = order[1:] {
		at, e := s.Leaves(n.Node, order)
		if e.Empty() {
			return seen.confirm(proceed)
		}
		order = order[at:]
		if !e.IsNode() {
			s.last = s.tree.leafKey(e, n.prefix().with(depth, order[0].Byte()), depth+1)
			return seen.confirm(full)
		}
		if len(order) <= cold && s.tree.nodes.Large() {
			cold = n.LookAhead(order, s.Left(), &s.tree.nodes, &layouts)
		}
		child := s.tree.inner(e)
		childSeen := child.observe()
		if !seen.valid() {
			return conflict
		}
		if result := s.children(child, childSeen, depthOf(e), 0, 255); result != proceed {
			return result
		}
	}
}

// confirm returns a result that rests on what was read since the snapshot, or else conflict.
func (s snapshot) confirm(result outcome) outcome {
	if !s.valid() {
		return conflict
	}
	return result
}
