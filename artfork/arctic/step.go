package arctic

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Step takes a walk one level down, and reports whether there is a further one.
func (t *Tree) Step(w *artfork.Walk) bool {
	e := node.Edge(t.root.Load())
	if w.Edge != 0 {
		e, w.At = t.guessChild(node.Edge(w.Edge), w.Key, w.At)
	}
	w.Edge, w.Next[0], w.Next[1] = uint64(e), nil, nil
	if e.Spilled() {
		w.Next[1] = t.labels.At(e).Word(0)
	}
	if !e.IsNode() {
		return false
	}
	block := t.nodes.At(e.Addr())
	w.Next[0] = block.Word(0)
	if e.Payload() == 0 && w.At < len(w.Key) {
		switch b := int(w.Key[w.At]); e.Kind() {
		case node47:
			w.Next[0], w.Next[1] = block.Word(afterHeader+b/8), block.Word(slots47)
		case node256:
			w.Next[1] = block.Word(afterHeader + b)
		}
	}
	return true
}
