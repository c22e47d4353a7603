package congee

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Step takes a walk one level down, and reports whether there is a further one.
func (t *Tree) Step(w *artfork.Walk) bool {
	e, k := node.Edge(t.root.Load()), keyOf(w.Key)
	if w.Edge != 0 {
		e = t.guessChild(node.Edge(w.Edge), k)
	}
	w.Edge, w.Next[0], w.Next[1] = uint64(e), nil, nil
	if e.Spilled() {
		w.Next[1] = t.keys.At(e).Word(0)
	}
	if !e.IsNode() {
		return false
	}
	block := t.nodes.At(e.Addr())
	w.Next[0] = block.Word(0)
	switch b := int(k.at(depthOf(e))); e.Kind() {
	case node48:
		w.Next[1] = block.Word(headerWords + b/8)
	case node256:
		w.Next[1] = block.Word(headerWords + b)
	}
	return true
}
