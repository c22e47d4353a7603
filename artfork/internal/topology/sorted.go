package topology

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Sorted writes the tree of entries whose keys have one width and ascend strictly.
type Sorted struct {
	*Writer
	Width   int
	Layouts *node.Layouts
	// AfterKeys writes what a tree has between a node's key bytes and its children.
	AfterKeys func(kind node.Kind, children int)
}

// Write writes the edge to entries whose first known bytes are written already.
func (s *Sorted) Write(entries []artfork.Packed, known int) {
	switch {
	case len(entries) == 0:
		s.Edge(0, nil)
	case len(entries) == 1:
		s.Edge(node.Leaf(0), entries[0].Key[known:s.Width])
		s.Link(entries[0].Link)
	case !s.Failed():
		s.inner(entries, known)
	}
}

func (s *Sorted) inner(entries []artfork.Packed, known int) {
	depth := artfork.SharedPrefix(entries[0], entries[len(entries)-1])
	var buf [256]node.Binding
	bindings := buf[:0]
	for i := range entries {
		if b := entries[i].Key[depth]; i == 0 || b != entries[i-1].Key[depth] {
			bindings = append(bindings, node.Bound(b, len(bindings)))
		}
	}
	kind := s.Layouts.Fit(len(bindings))
	s.Edge(node.To(kind, 1), entries[0].Key[known:depth]) // only its kind is written
	s.KeyBytes(bindings)
	s.AfterKeys(kind, len(bindings))
	for _, binding := range bindings {
		n := 1
		for n < len(entries) && entries[n].Key[depth] == binding.Byte() {
			n++
		}
		s.Write(entries[:n], depth+1)
		entries = entries[n:]
	}
}
