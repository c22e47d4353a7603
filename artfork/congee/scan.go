package congee

import (
	"encoding/binary"
	"slices"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Scan appends the first limit entries of r to out, in order. It never misses an entry that is
// present throughout the call. The bounds may have any length.
func (t *Tree) Scan(r artfork.Range, limit int, out *artfork.Batch) {
	low, high, some := t.bounds(r)
	s := scan{tree: t, out: out, low: low, high: high, desc: r.Desc, left: limit}
	for more := limit > 0 && some; more; {
		left, root := s.left, observe(&t.rootVersion)
		if s.visit(root, node.Edge(t.root.Load()), key{}, 0) != conflict {
			return
		}
		// A writer got in the way: go on from the root, past what is already in the batch.
		if s.left < left && s.desc {
			s.high, more = s.last.previous()
		} else if s.left < left {
			s.low, more = s.last.next()
		}
	}
}

type scan struct {
	tree      *Tree
	out       *artfork.Batch
	low, high key // both included
	last      key // the newest in out
	left      int
	desc      bool
	emitted   bool // until then the scan is seeking, and may want none of a node's other children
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

// visit scans what e leads to. The edge was read under owner, and path is the known bytes before it.
func (s *scan) visit(owner snapshot, e node.Edge, path key, known int) outcome {
	if e.IsNode() {
		return s.visitNode(owner, e)
	}
	k := s.tree.leafKey(e, path, known)
	if !owner.valid() {
		return conflict
	}
	if e.Empty() || k.less(s.low) || s.high.less(k) {
		return proceed
	}
	out := s.out
	out.Keys = k.appendTo(out.Keys, s.tree.width)
	out.Ends = append(out.Ends, uint32(len(out.Keys)))
	out.Links = append(out.Links, e.Link())
	s.last, s.emitted = k, true
	s.left--
	if s.left == 0 {
		return full
	}
	return proceed
}

func (s *scan) visitNode(owner snapshot, e node.Edge) outcome {
	n, depth := s.tree.inner(e), depthOf(e)
	seen, prefix := n.observe(), n.prefix()
	if !owner.valid() {
		return conflict
	}
	first, last, some := within(prefix, depth, s.low, s.high)
	if !some {
		return seen.confirm(proceed)
	}
	if n.Direct() && depth == s.tree.width-1 {
		return s.visitDense(n, seen, prefix, int(first), int(last))
	}
	var buf node.OrderBuffer
	order := n.Order(&buf, n.count(), first, last, s.desc)
	for cold := len(order); len(order) > 0; order = order[1:] {
		if len(order) <= cold && s.emitted {
			cold = n.PrefetchAhead(order, s.left, &s.tree.nodes, &s.tree.keys, &layouts)
		}
		child := n.Edge(order[0].Slot())
		if child.Empty() {
			continue
		}
		if result := s.visit(seen, child, prefix.with(depth, order[0].Byte()), depth+1); result != proceed {
			return result
		}
	}
	return seen.confirm(proceed)
}

// visitDense scans a node256 on the last key byte, where dense keys spend all their time. Its
// children are bare leaves, and only the first can lie outside the bounds.
func (s *scan) visitDense(n inner, seen snapshot, prefix key, first, last int) outcome {
	width := s.tree.width
	if prefix.with(width-1, byte(first)).less(s.low) {
		first++
	}
	b, step := first, 1
	if s.desc {
		b, step = last, -1
	}
	// The slots are copied out first, in a loop tight enough for their cache misses to overlap.
	var bytes [256]byte
	links, count := s.out.Links, 0
	for want := s.left; first <= b && b <= last && count < want; b += step {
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
	s.out.Links = links
	appendSiblings(s.out, prefix, width, bytes[:count])
	if count > 0 {
		s.last = prefix.with(width-1, bytes[count-1])
	}
	switch s.left -= count; {
	case s.left == 0:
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
