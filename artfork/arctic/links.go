package arctic

import (
	"slices"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// ScanLinks puts the links of the first limit entries of r in out, which must be empty. It builds one
// key at most: if it stops at the limit, out.Keys is the last entry's. Otherwise it is like Scan.
func (t *Tree) ScanLinks(r artfork.Range, limit int, out *artfork.Batch) {
	if limit <= 0 {
		return
	}
	guard := arena.Enter()
	s := linkScan{Collector: node.Collector{Links: out.Links, Limit: limit}, tree: t, desc: r.Desc, backwards: out.Keys}
	s.bounded(node.Edge(t.root.Load()), r.Low, r.High)
	guard.Leave()
	slices.Reverse(s.backwards)
	out.Links, out.Keys = s.Links, s.backwards
}

// A linkScan reads labels only along the paths to its two bounds and to its last entry. Its methods
// report whether to go on.
type linkScan struct {
	node.Collector
	tree      *Tree
	desc      bool
	backwards []byte // the last entry's key, which the calls build from its end as they return
}

// bounded scans what e leads to. The bounds are what remains of them at the start of its label, and an
// empty one no longer limits anything.
func (s *linkScan) bounded(e node.Edge, low, high string) bool {
	if e.Empty() {
		return true
	}
	var buf labelBuffer
	label := s.tree.label(e, &buf)
	low, high, some := narrow(label, low, high)
	switch {
	case !some:
		return true
	case e.IsNode() && s.boundedNode(s.tree.inner(e), low, high):
		return true
	case !e.IsNode() && (low != "" || s.Add(e.Link())):
		return true
	}
	s.prepend(label)
	return false
}

func (s *linkScan) boundedNode(n inner, low, high string) bool {
	if low == "" && high == "" {
		return s.whole(n)
	}
	first, last := within(low, high)
	start, end := first, last
	if s.desc {
		start, end = last, first
	}
	h := n.header()
	withEnd := !h.end().Empty() && low == ""
	switch {
	case first > last:
		return true
	case withEnd && !s.desc && !s.Add(h.end().Link()):
		return false
	case !s.boundedChild(n, h, start, low, high):
		return false
	case first < last && (!s.children(n, h, first+1, last-1) || !s.boundedChild(n, h, end, low, high)):
		return false
	}
	return !withEnd || !s.desc || s.Add(h.end().Link())
}

func (s *linkScan) boundedChild(n inner, h header, b byte, low, high string) bool {
	step := []byte{b}
	_, child := n.Find(b, h.used())
	if low, high, some := narrow(step, low, high); !some || s.bounded(child, low, high) {
		return true
	}
	s.prepend(step)
	return false
}

// whole scans all of a node.
func (s *linkScan) whole(n inner) bool {
	switch h := n.header(); {
	case h.end().Empty():
		return s.children(n, h, 0, 255)
	case s.desc:
		return s.children(n, h, 0, 255) && s.Add(h.end().Link())
	default:
		return s.Add(h.end().Link()) && s.children(n, h, 0, 255)
	}
}

// children scans everything under the key bytes from first to last.
func (s *linkScan) children(n inner, h header, first, last byte) bool {
	var buf node.OrderBuffer
	order := n.Order(&buf, h.used(), first, last, s.desc)
	for cold := len(order); ; order = order[1:] {
		at, e := s.Leaves(n.Node, order)
		if e.Empty() {
			return true
		}
		order = order[at:]
		if e.IsNode() && len(order) <= cold && s.tree.nodes.Large() {
			cold = n.LookAhead(order, s.Left(), &s.tree.nodes, &layouts)
		}
		if !e.IsNode() || !s.whole(s.tree.inner(e)) {
			var label labelBuffer
			s.prepend(s.tree.label(e, &label))
			s.backwards = append(s.backwards, order[0].Byte())
			return false
		}
	}
}

func (s *linkScan) prepend(bytes []byte) {
	for _, b := range slices.Backward(bytes) {
		s.backwards = append(s.backwards, b)
	}
}
