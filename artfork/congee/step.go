package congee

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/node"
)

// Step takes a walk down to the next node that may not be in the cache, and reports whether there is one. It adds
// the addresses that the next step or a write will read to fetch. It checks no versions, since a node that has
// been reused is still of its kind.
func (t *Tree) Step(w *artfork.Walk, fetch []uintptr) ([]uintptr, bool) {
	e, key, reach := node.Edge(w.Edge), w.Key, node.Uncached
	if e == 0 {
		if e, reach = node.Edge(t.root.Load()), 1; !e.IsNode() {
			return fetch, false
		}
	}
	for {
		if depthOf(e) >= len(key) {
			return fetch, false
		}
		var word int
		block := t.nodes.At(e.Addr())
		switch b := key[depthOf(e)]; e.Kind() {
		case node256:
			word = headerWords + int(b)
		case node48:
			word = wordIn48(block, b)
		case node16:
			word = wordIn16(block, node.MatchPair(block.Word(headerWords).Load(), block.Word(headerWords+1).Load(), b))
		default:
			word = wordIn4(block, b)
		}
		if e, reach = node.Edge(block.Word(word).Load()), reach.Below(e.Kind()); word == noWord || !e.IsNode() {
			if word != noWord && e.Spilled() {
				fetch = append(fetch, t.keys.At(e).Address(0))
			}
			return fetch, false
		}
		if reach >= node.Uncached {
			break
		}
	}
	w.Edge = uint64(e)
	block, b := t.nodes.At(e.Addr()), 0
	if depthOf(e) < len(key) {
		b = int(key[depthOf(e)])
	}
	switch start := block.Address(0); e.Kind() {
	case node256:
		fetch = append(fetch, start, block.Address(headerWords+b))
	case node48:
		fetch = append(fetch, start, block.Address(headerWords+b/8), block.Address(slots48+2), block.Address(slots48+10))
	case node16:
		fetch = append(fetch, start, block.Address(8), block.Address(16), block.Address(slots16+15))
	default:
		fetch = append(fetch, start, block.Address(headerWords+3))
	}
	return fetch, true
}
