package arctic

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Step takes a walk down to the next node that may not be in the cache, and reports whether there is one. It adds
// the addresses that the next step or a write will read to fetch. It needs no guard, since a node that has
// been reused is still of its kind.
func (t *Tree) Step(w *artfork.Walk, fetch []uintptr) ([]uintptr, bool) {
	e, at, key, reach := node.Edge(w.Edge), w.At, w.Key, node.Uncached
	if e == 0 {
		if e, reach = node.Edge(t.root.Load()), 1; !e.IsNode() {
			return fetch, false
		}
	}
	var block arena.Block
	for {
		if e.Payload() != 0 {
			at += t.labelLen(e)
		}
		if uint(at) >= uint(len(key)) {
			return fetch, false
		}
		var word int
		block, reach = t.nodes.At(e.Addr()), reach.Below(e.Kind())
		switch b := key[at]; e.Kind() {
		case node47:
			word = wordIn47(block, b)
		case node256:
			word = afterHeader + int(b)
		case node15:
			word = wordIn15(block, node.MatchPair(block.Word(afterHeader).Load(), block.Word(afterHeader+1).Load(), b))
		default:
			word = wordIn3(block, b)
		}
		if word == noWord {
			return append(fetch, block.Address(0)), false // a write locks the last node
		}
		if e, at = node.Edge(block.Word(word).Load()), at+1; !e.IsNode() {
			if e.Spilled() {
				label := t.labels.At(e)
				fetch = append(fetch, label.Address(0), label.Address(1))
			}
			return append(fetch, block.Address(0)), false
		}
		if reach >= node.Uncached {
			break
		}
	}
	w.Edge, w.At, block = uint64(e), at, t.nodes.At(e.Addr())
	var b int
	if at < len(key) {
		b = int(key[at])
	}
	switch start := block.Address(0); e.Kind() {
	case node47:
		fetch = append(fetch, block.Address(afterHeader+b/8), block.Address(slots47), block.Address(slots47+8), block.Address(slots47+15))
	case node256:
		fetch = append(fetch, block.Address(afterHeader+b))
	case node15:
		fetch = append(fetch, start, block.Address(8), block.Address(slots15+14))
	default:
		fetch = append(fetch, start)
	}
	if e.Spilled() {
		fetch = append(fetch, t.labels.At(e).Address(0))
	}
	return fetch, true
}
