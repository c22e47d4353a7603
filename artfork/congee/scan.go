package congee

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Scan appends the first limit entries of r to out, in order. It never misses an entry that is
// present throughout the call. The bounds may have any length.
func (t *Tree) Scan(r artfork.Range, limit int, out *artfork.Batch) {
	s := scan{tree: t, out: out, desc: r.Desc, left: limit}
	for more := limit > 0 && s.setBounds(r); more; {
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
}

type outcome int

const (
	proceed outcome = iota
	full
	conflict
)

// setBounds turns r into bounds on packed keys. It returns false if no key can lie between them.
func (s *scan) setBounds(r artfork.Range) bool {
	width := s.tree.width
	lowOK, highOK := true, true
	s.low = keyOf(r.Low).first(width)
	if len(r.Low) > width {
		s.low, lowOK = s.low.next()
	}
	s.high = keyOf(r.High).first(width)
	if r.High == "" {
		s.high = maxKey
	} else if len(r.High) <= width {
		s.high, highOK = s.high.previous()
	}
	return lowOK && highOK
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
	var buf [MaxWidth]byte
	k.putBytes(&buf)
	out := s.out
	out.Keys = append(out.Keys, buf[:s.tree.width]...)
	out.Ends = append(out.Ends, uint32(len(out.Keys)))
	out.Links = append(out.Links, e.Link())
	s.last = k
	if s.left--; s.left == 0 {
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
	low, high := s.low.first(depth), s.high.first(depth)
	if prefix.less(low) || high.less(prefix) {
		return proceed
	}
	first, last := byte(0), byte(255)
	if prefix == low {
		first = s.low.at(depth)
	}
	if prefix == high {
		last = s.high.at(depth)
	}
	var children node.Cursor
	children.Open(n.Node, n.count(), first, last, s.desc)
	for b, child := children.Next(); !child.Empty(); b, child = children.Next() {
		if result := s.visit(seen, child, prefix.with(depth, b), depth+1); result != proceed {
			return result
		}
	}
	if !seen.valid() {
		return conflict
	}
	return proceed
}
