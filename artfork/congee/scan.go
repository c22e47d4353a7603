package congee

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Scan appends the first limit entries of r to out, in order. It never misses an entry that is
// present throughout the call. The bounds may have any length.
func (t *Tree) Scan(r artfork.Range, limit int, out *artfork.Batch) {
	low, high, more := t.bounds(r)
	s := scan{tree: t, out: out, low: low, high: high, desc: r.Desc, withKeys: !out.LinksOnly}
	s.Links, s.Limit = out.Links, len(out.Links)+min(limit, math.MaxInt-len(out.Links))
	for more = more && limit > 0; more; {
		taken, root := len(s.Links), observe(&t.rootVersion)
		if s.bounded(root, node.Edge(t.root.Load()), key{}, 0) != conflict {
			break
		}
		// A writer got in the way. With keys, the scan goes on past what it has, and so always makes progress.
		switch {
		case !s.withKeys:
			s.withKeys, s.Links = true, s.Links[:taken]
		case len(s.Links) > taken && s.desc:
			s.high, more = s.last.previous()
		case len(s.Links) > taken:
			s.low, more = s.last.next()
		}
	}
	if out.Links = s.Links; out.LinksOnly {
		out.Keys, out.Ends = out.Keys[:0], out.Ends[:0]
		if limit > 0 && s.Left() == 0 {
			out.Keys = s.last.appendTo(out.Keys, t.width)
		}
	}
}

// A scan compares keys only along the paths to its two bounds. Without keys it takes links before it checks the
// version of their node, so after a conflict they are all worthless.
type scan struct {
	node.Collector
	tree           *Tree
	out            *artfork.Batch // for the keys
	low, high      key            // both included
	last           key            // of the newest entry, or without keys of the one that reached the limit
	desc, withKeys bool
}

type outcome int

const (
	proceed outcome = iota
	full
	conflict
)

// bounds turns r into packed keys, both included, and reports whether any key can lie between them.
func (t *Tree) bounds(r artfork.Range) (low, high key, some bool) {
	lowOK, highOK := true, true
	low = keyOf(r.Low).first(t.width)
	if len(r.Low) > t.width {
		low, lowOK = low.next()
	}
	switch {
	case r.High == "":
		high = maxKey
	case len(r.High) <= t.width:
		high, highOK = keyOf(r.High).previous()
	default:
		high = keyOf(r.High).first(t.width)
	}
	return low, high, lowOK && highOK
}

// within returns the first and last key bytes at which a node can have keys from low to high, if any.
func within(prefix key, depth int, low, high key) (first, last byte, some bool) {
	first, last = 0, 255
	lowPrefix, highPrefix := low.first(depth), high.first(depth)
	if prefix == lowPrefix {
		first = low.at(depth)
	}
	if prefix == highPrefix {
		last = high.at(depth)
	}
	return first, last, first <= last && !prefix.less(lowPrefix) && !highPrefix.less(prefix)
}

// bounded scans what e leads to, which may lie partly outside the bounds. The edge was read under
// owner, and path is the known bytes before it.
func (s *scan) bounded(owner reading, e node.Edge, path key, known int) outcome {
	if !e.IsNode() {
		k := s.tree.leafKey(e, path, known)
		if e.Empty() || k.less(s.low) || s.high.less(k) {
			return owner.confirm(proceed)
		}
		return s.add(owner, k, e.Link())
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

// add takes an entry that was read under owner.
func (s *scan) add(owner reading, k key, link uint32) outcome {
	if !owner.valid() {
		return conflict
	}
	if s.last = k; s.withKeys {
		s.out.Keys = k.appendTo(s.out.Keys, s.tree.width)
		s.out.Ends = append(s.out.Ends, uint32(len(s.out.Keys)))
	}
	if !s.Add(link) {
		return full
	}
	return proceed
}

// children scans everything under the key bytes from first to last.
func (s *scan) children(n inner, seen reading, depth int, first, last byte) outcome {
	switch {
	case first > last:
	case s.withKeys && n.Direct() && depth == s.tree.width-1:
		return s.dense(n, seen, int(first), int(last))
	// Children that are nodes are better put in order first, so that their cache misses can overlap.
	case !s.withKeys && !s.desc && n.Layout == &layouts[node48] && !n.Edge(0).IsNode():
		var result outcome
		if !s.IndexedLeaves(n.Node, first, last, func(b byte, e node.Edge) bool {
			result = s.child(n, seen, depth, b, e)
			return result == proceed
		}) {
			return result
		}
	default:
		return s.inOrder(n, seen, depth, first, last)
	}
	return seen.confirm(proceed)
}

// inOrder is children for any node.
func (s *scan) inOrder(n inner, seen reading, depth int, first, last byte) outcome {
	var buf node.OrderBuffer
	order := n.Order(&buf, n.count(), first, last, s.desc)
	for cold := len(order); len(order) > 0; order = order[1:] {
		var e node.Edge
		if s.withKeys {
			if len(order) <= cold && s.Left() > 1 {
				cold = n.PrefetchAhead(order, s.Left(), &s.tree.nodes, &s.tree.keys, &layouts)
			}
			e = n.Edge(order[0].Slot())
		} else {
			var at int
			if at, e = s.Leaves(n.Node, order); e.Empty() {
				break
			}
			if order = order[at:]; !e.IsNode() { // Leaves has taken it, and stopped at the limit
				s.last = s.tree.leafKey(e, n.prefix().with(depth, order[0].Byte()), depth+1)
				return seen.confirm(full)
			}
			if len(order) <= cold && s.tree.nodes.Large() {
				cold = n.LookAhead(order, s.Left(), &s.tree.nodes, &layouts)
			}
		}
		if result := s.child(n, seen, depth, order[0].Byte(), e); result != proceed {
			return result
		}
	}
	return seen.confirm(proceed)
}

// child scans all that an edge of n leads to.
func (s *scan) child(n inner, seen reading, depth int, b byte, e node.Edge) outcome {
	switch {
	case e.Empty():
		return proceed
	case !e.IsNode():
		return s.add(seen, s.tree.leafKey(e, n.prefix().with(depth, b), depth+1), e.Link())
	}
	child := s.tree.inner(e)
	childSeen := child.observe()
	switch {
	case !seen.valid():
		return conflict
	case e.Kind() == node4 && !s.withKeys && s.takePair(child):
		return childSeen.confirm(proceed)
	}
	return s.children(child, childSeen, depthOf(e), 0, 255)
}

// takePair takes the links of a node4 that has just two leaves, as most have among keys that are spread out.
func (s *scan) takePair(n inner) bool {
	meta, a, b := n.Word(metaWord).Load(), node.Edge(n.Word(headerWords).Load()), node.Edge(n.Word(headerWords+1).Load())
	if uint16(meta>>countShift) != 2 || (a | b).IsNode() || s.Left() <= 2 {
		return false
	}
	if (byte(meta) > byte(meta>>8)) != s.desc {
		a, b = b, a
	}
	s.Links = append(s.Links, a.Link(), b.Link())
	return true
}

// confirm returns a result that rests on what was read since the reading, or else conflict.
func (s reading) confirm(result outcome) outcome {
	if !s.valid() {
		return conflict
	}
	return result
}

// dense is children with keys for a node256 on the last key byte, where dense keys spend all their time.
func (s *scan) dense(n inner, seen reading, first, last int) outcome {
	width, prefix := s.tree.width, n.prefix()
	b, step := first, 1
	if s.desc {
		b, step = last, -1
	}
	// The slots are copied out first, in a loop tight enough for their cache misses to overlap.
	var bytes [256]byte
	links, count := s.Links, 0
	for want := s.Left(); first <= b && b <= last && count < want; b += step {
		leaf := node.Edge(n.Word(headerWords + b).Load())
		if !seen.valid() {
			break
		}
		if !leaf.Empty() {
			links = append(links, leaf.Link())
			bytes[count] = byte(b)
			count++
		}
	}
	s.Links = links
	appendSiblings(s.out, prefix, width, bytes[:count])
	if count > 0 {
		s.last = prefix.with(width-1, bytes[count-1])
	}
	switch {
	case s.Left() == 0:
		return full
	case !seen.valid():
		return conflict
	}
	return proceed
}

// appendSiblings appends keys that differ only in their last byte.
func appendSiblings(out *artfork.Batch, prefix key, width int, lastBytes []byte) {
	start, first := len(out.Keys), len(out.Ends)
	end := start + width*len(lastBytes)
	// Each key is written as two whole words, which may run over into the spare room.
	keys := slices.Grow(out.Keys, end-start+MaxWidth)[:end+MaxWidth]
	out.Keys, out.Ends = keys[:end], slices.Grow(out.Ends, len(lastBytes))[:first+len(lastBytes)]
	ends := out.Ends[first:][:len(lastBytes)]
	for i, b := range lastBytes {
		room := (*[MaxWidth]byte)(keys[start:])
		binary.BigEndian.PutUint64(room[:], prefix.hi)
		binary.BigEndian.PutUint64(room[8:], prefix.lo)
		room[(width-1)%MaxWidth] = b
		start += width
		ends[i] = uint32(start)
	}
}
