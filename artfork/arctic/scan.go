package arctic

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Scan appends the first limit entries of r to out, in order. It never misses an entry that is
// present throughout the call.
func (t *Tree) Scan(r artfork.Range, limit int, out *artfork.Batch) {
	defer arena.Enter().Leave()
	s := scan{tree: t, out: out, base: len(out.Keys), left: limit, desc: r.Desc}
	if root := node.Edge(t.root.Load()); limit > 0 && !root.Empty() {
		s.visit(root, 0, r.Low, r.High)
	}
	out.Keys = out.Keys[:s.base]
}

// A scan builds the current path at the end of out.Keys, so that it needs no buffer of its own.
type scan struct {
	tree    *Tree
	out     *artfork.Batch
	base    int // where the path starts
	left    int
	desc    bool
	emitted bool // until then the scan is seeking, and may want none of a node's other children
}

// visit scans what e leads to, and reports whether to go on. The bounds are what remains of them after
// the first from bytes of the path. An empty one no longer limits anything.
func (s *scan) visit(e node.Edge, from int, low, high string) bool {
	out := s.out
	if e.Payload() != 0 {
		var buf labelBuffer
		out.Keys = append(out.Keys, s.tree.label(e, &buf)...)
	}
	path := out.Keys[s.base:]
	if low != "" || high != "" {
		var some bool
		low, high, some = narrow(path[from:], low, high)
		if !some {
			return true
		}
	}
	if e.IsNode() {
		return s.visitNode(s.tree.inner(e), len(path), low, high)
	}
	return low != "" || s.emit(e, from)
}

// narrow returns what remains of two bounds after step, and whether any key that starts with step can
// lie between them. An empty bound limits nothing.
func narrow(step []byte, low, high string) (restOfLow, restOfHigh string, some bool) {
	var order int
	if low != "" {
		low, order = follow(low, step)
		if order < 0 {
			return "", "", false
		}
	}
	if high != "" {
		high, order = follow(high, step)
		if order > 0 {
			return "", "", false
		}
	}
	return low, high, true
}

// within returns the first and last bytes that keys between two bounds can start with.
func within(low, high string) (first, last byte) {
	first, last = 0, 255
	if low != "" {
		first = low[0]
	}
	if high != "" {
		last = high[0]
	}
	return first, last
}

// follow compares the keys that start with step to a bound. If they are all below it the order is -1,
// and if none is, +1. Otherwise it is 0, and rest is what follows step in the bound.
func follow(bound string, step []byte) (rest string, order int) {
	switch n := commonPrefix(step, bound); {
	case n == len(bound):
		return "", +1
	case n == len(step):
		return bound[n:], 0
	case step[n] < bound[n]:
		return "", -1
	}
	return "", +1
}

func (s *scan) visitNode(n inner, depth int, low, high string) bool {
	h := n.header()
	withEnd := !h.end().Empty() && low == ""
	if withEnd && !s.desc && !s.emit(h.end(), depth) {
		return false
	}
	first, last := within(low, high)
	out := s.out
	var buf node.OrderBuffer
	order := n.Order(&buf, h.used(), first, last, s.desc)
	for cold := len(order); len(order) > 0; order = order[1:] {
		if len(order) <= cold && s.emitted {
			cold = n.PrefetchAhead(order, s.left, &s.tree.nodes, &s.tree.labels, &layouts)
		}
		child := n.Edge(order[0].Slot())
		if child.Empty() {
			continue
		}
		out.Keys = append(out.Keys[:s.base+depth], order[0].Byte())
		if !s.visit(child, depth, low, high) {
			return false
		}
	}
	if withEnd && s.desc {
		out.Keys = out.Keys[:s.base+depth]
		return s.emit(h.end(), depth)
	}
	return true
}

// emit makes the path an entry, starts the next path with its first keep bytes, and reports whether
// to go on.
func (s *scan) emit(leaf node.Edge, keep int) bool {
	out, start := s.out, s.base
	s.base, s.emitted = len(out.Keys), true
	out.Ends = append(out.Ends, uint32(s.base))
	out.Links = append(out.Links, leaf.Link())
	s.left--
	if s.left == 0 {
		return false
	}
	out.Keys = append(out.Keys, out.Keys[start:start+keep]...)
	return true
}
