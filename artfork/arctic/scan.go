package arctic

import (
	"math"
	"slices"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Scan appends the first limit entries of r to out, in order. It never misses an entry that is present
// throughout the call.
func (t *Tree) Scan(r artfork.Range, limit int, out *artfork.Batch) {
	if limit <= 0 {
		return
	}
	s := scan{tree: t, desc: r.Desc, withKeys: !out.LinksOnly, keys: out.Keys, ends: out.Ends, base: len(out.Keys)}
	s.Links, s.Limit = out.Links, len(out.Links)+min(limit, math.MaxInt-len(out.Links))
	guard := arena.Enter()
	s.bounded(node.Edge(t.root.Load()), r.Low, r.High)
	guard.Leave()
	if s.withKeys {
		s.keys = s.keys[:s.base]
	} else {
		slices.Reverse(s.keys)
	}
	out.Links, out.Ends, out.Keys = s.Links, s.ends, s.keys
}

// A scan compares keys only along the paths to its two bounds. Its methods report whether to go on.
//
// With keys, it builds the current path behind the keys so far, and so needs no buffer of its own. Without, it
// reads no other label until it has reached its limit, and then the calls build the last key backwards as they
// return.
type scan struct {
	node.Collector
	tree           *Tree
	desc, withKeys bool
	keys           []byte
	ends           []uint32
	base           int // where the path starts in keys
}

// enter moves the path on by a step, and returns its length before.
func (s *scan) enter(step []byte) (depth int) {
	if s.withKeys {
		depth, s.keys = len(s.keys)-s.base, append(s.keys, step...)
	}
	return depth
}

// leave takes a step back, and passes on whether to go on.
func (s *scan) leave(depth int, step []byte, more bool) bool {
	if s.withKeys {
		s.keys = s.keys[:s.base+depth]
	} else if !more {
		s.prepend(step)
	}
	return more
}

// add takes the entry at the end of the path.
func (s *scan) add(link uint32) bool {
	if s.withKeys {
		path := s.keys[s.base:]
		s.base = len(s.keys)
		s.keys, s.ends = append(s.keys, path...), append(s.ends, uint32(s.base))
	}
	return s.Add(link)
}

// bounded scans what e leads to. The bounds are what remains of them at the start of its label, and an
// empty one no longer limits anything.
func (s *scan) bounded(e node.Edge, low, high string) bool {
	if e.Empty() {
		return true
	}
	var buf labelBuffer
	label := s.tree.label(e, &buf)
	if low != "" || high != "" {
		var some bool
		if low, high, some = narrow(label, low, high); !some {
			return true
		}
	}
	depth := s.enter(label)
	if e.IsNode() {
		return s.leave(depth, label, s.boundedNode(s.tree.inner(e), low, high))
	}
	return s.leave(depth, label, low != "" || s.add(e.Link()))
}

func (s *scan) boundedChild(n inner, h header, b byte, low, high string) bool {
	step := []byte{b}
	low, high, some := narrow(step, low, high)
	if !some {
		return true
	}
	_, child := n.Find(b, h.used())
	depth := s.enter(step)
	return s.leave(depth, step, s.bounded(child, low, high))
}

func (s *scan) boundedNode(n inner, low, high string) bool {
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
	case withEnd && !s.desc && !s.add(h.end().Link()):
		return false
	case !s.boundedChild(n, h, start, low, high):
		return false
	case first < last && (!s.children(n, h, first+1, last-1) || !s.boundedChild(n, h, end, low, high)):
		return false
	}
	return !withEnd || !s.desc || s.add(h.end().Link())
}

// whole scans all of a node.
func (s *scan) whole(n inner) bool {
	switch h := n.header(); {
	case h.end().Empty():
		return s.children(n, h, 0, 255)
	case s.desc:
		return s.children(n, h, 0, 255) && s.add(h.end().Link())
	default:
		return s.add(h.end().Link()) && s.children(n, h, 0, 255)
	}
}

// children scans everything under the key bytes from first to last.
func (s *scan) children(n inner, h header, first, last byte) bool {
	var buf node.OrderBuffer
	order := n.Order(&buf, h.used(), first, last, s.desc)
	switch {
	case s.withKeys:
		return s.eachChild(n, order)
	case n.Listed():
		return s.listedLinks(n, order)
	}
	for cold := len(order); ; order = order[1:] {
		at, e := s.Leaves(n.Node, order)
		if e.Empty() {
			return true
		}
		order = order[at:]
		if e.IsNode() && len(order) <= cold && s.tree.nodes.Large() {
			cold = n.LookAhead(order, s.Left(), &s.tree.nodes, &layouts)
		}
		if !e.IsNode() || !s.linksUnder(e) {
			return s.stopAt(order[0], e)
		}
	}
}

// listedLinks is children without keys for a small node, whose runs of leaves are too short to pay for Leaves.
func (s *scan) listedLinks(n inner, order []node.Binding) bool {
	if s.tree.nodes.Large() {
		n.LookAhead(order, s.Left(), &s.tree.nodes, &layouts)
	}
	slots := n.From(n.Slots)
	for _, binding := range order {
		if e := node.Edge(slots.Word(binding.Slot()).Load()); e.IsNode() {
			if !s.linksUnder(e) {
				return s.stopAt(binding, e)
			}
		} else if !e.Empty() && !s.Add(e.Link()) {
			return s.stopAt(binding, e)
		}
	}
	return true
}

// linksUnder is whole without keys. Names and other text make a node3 for every second key, so it spells those out.
func (s *scan) linksUnder(edge node.Edge) bool {
	if edge.Kind() != node3 {
		return s.whole(s.tree.inner(edge))
	}
	block := s.tree.nodes.At(edge.Addr())
	h := header(block.Word(0).Load())
	if !h.end().Empty() && !s.desc && !s.Add(h.end().Link()) {
		return false
	}
	for order, left := h.order(s.desc), h.used(); left > 0; order, left = order>>16, left-1 {
		binding := node.Binding(order)
		if e := node.Edge(block.Word(afterHeader + binding.Slot()).Load()); e.IsNode() {
			if !s.linksUnder(e) {
				return s.stopAt(binding, e)
			}
		} else if !e.Empty() && !s.Add(e.Link()) {
			return s.stopAt(binding, e)
		}
	}
	return h.end().Empty() || !s.desc || s.Add(h.end().Link())
}

// stopAt adds to the last key the child in which the scan has reached its limit.
func (s *scan) stopAt(binding node.Binding, e node.Edge) bool {
	var label labelBuffer
	s.prepend(s.tree.label(e, &label))
	s.keys = append(s.keys, binding.Byte())
	return false
}

// eachChild is children for a scan with keys.
func (s *scan) eachChild(n inner, order []node.Binding) bool {
	depth := len(s.keys) - s.base
	for cold := len(order); len(order) > 0; order = order[1:] {
		if len(order) <= cold && s.Left() > 1 {
			cold = n.PrefetchAhead(order, s.Left(), &s.tree.nodes, &s.tree.labels, &layouts)
		}
		s.keys = append(s.keys, order[0].Byte())
		if !s.bounded(n.Edge(order[0].Slot()), "", "") {
			return false
		}
		s.keys = s.keys[:s.base+depth]
	}
	return true
}

func (s *scan) prepend(bytes []byte) {
	for _, b := range slices.Backward(bytes) {
		s.keys = append(s.keys, b)
	}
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
