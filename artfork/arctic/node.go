package arctic

import (
	"sync/atomic"

	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

const (
	node3 node.Kind = iota
	node15
	node47
	node256
)

// Word offsets within a node. Word 0 is the header.
const (
	afterHeader = 1
	slots15     = afterHeader + 2
	slots47     = afterHeader + 32
)

var layouts = node.Layouts{
	node3:   {Name: "node3", Capacity: 3, Least: 1, Keys: 0, Slots: afterHeader},
	node15:  {Name: "node15", Capacity: 15, Least: 3, Keys: afterHeader, Slots: slots15},
	node47:  {Name: "node47", Capacity: 47, Least: 12, Keys: afterHeader, Slots: slots47},
	node256: {Name: "node256", Capacity: 256, Least: 36, Slots: afterHeader},
}

var nodeSizes = layouts.Sizes()

// A header is the first word of a node.
//
//	bits 32..63  the leaf of the key that ends at this node, if any
//	bit 31       frozen: the node has been replaced and never changes again
//	bit 30       locked by a writer
//	bits 24..29  slots used, holes included; 0 in a node256
//	bits 0..23   node3: its key bytes; others: the number of children
type header uint64

const (
	frozen  header = 1 << 31
	locked  header = 1 << 30
	oneUsed header = 1 << 24
)

func (h header) used() int { return int(h / oneUsed & 63) }

func (h header) end() node.Edge { return node.Edge(h >> 32) }

func (h header) withEnd(leaf node.Edge) header { return header(uint32(h)) | header(leaf)<<32 }

// order returns the bindings of a node3's used slots in key order, the first in the lowest 16 bits.
func (h header) order(desc bool) uint64 {
	var flip uint64
	if desc {
		flip = 0xff00_ff00_ff00
	}
	keys := uint64(h)&0xff<<8 | uint64(h)&0xff00<<16 | uint64(h)&0xff0000<<24
	// Unused slots get the greatest value, and so come last.
	bindings := (keys ^ flip) | 2<<32 | 1<<16 | ^uint64(0)<<(h.used()&3*16)
	a, b, c := bindings&0xffff, bindings>>16&0xffff, bindings>>32&0xffff
	a, b = min(a, b), max(a, b)
	return (min(a, c) | max(a, min(b, c))<<16 | max(b, c)<<32) ^ flip
}

// lock waits for a header's lock and returns the header as it was, or fails if the node is frozen.
// A writer that holds two locks takes the deeper node's first.
func lock(word *atomic.Uint64) (header, bool) {
	for attempt := 0; ; attempt++ {
		h := header(word.Load())
		if h&frozen != 0 {
			return 0, false
		}
		if h&locked == 0 && word.CompareAndSwap(uint64(h), uint64(h|locked)) {
			return h, true
		}
		node.Pause(attempt)
	}
}

// An inner node stands for one key prefix all its life, and holds at least two entries, counting its
// children and the key that ends at it. A slot once bound to a key byte stays so: a delete leaves a
// hole that only the same byte can fill. That is why readers need no validation.
type inner struct{ node.Node }

func (t *Tree) inner(e node.Edge) inner {
	return inner{node.Node{Block: t.nodes.At(e.Addr()), Layout: &layouts[e.Kind()]}}
}

// noWord is the header's place, so reading it is harmless.
const noWord = 0

// The next three return the word of a node that has its slot for a key byte, or noWord. They are Find with constant
// offsets, and small enough to be inlined in a search. wordIn15 takes the byte's position among the node's keys.

func wordIn3(block arena.Block, b byte) int {
	h := block.Word(0).Load()
	if slot := node.Match(h, b); slot < header(h).used() {
		return afterHeader + slot
	}
	return noWord
}

func wordIn15(block arena.Block, slot int) int {
	if slot < header(block.Word(0).Load()).used() {
		return slots15 + slot
	}
	return noWord
}

func wordIn47(block arena.Block, b byte) int {
	if slot := int(node.ByteAt(block, afterHeader, int(b))); slot != 0 {
		return slots47 - 1 + slot
	}
	return noWord
}

// newInner returns a node without children, and an edge to it. The caller sets its header.
func (t *Tree) newInner(kind node.Kind) (inner, node.Edge) {
	e := node.To(kind, t.nodes.Alloc(kind))
	n := t.inner(e)
	n.Clear()
	return n, e
}

func (t *Tree) retireNode(e node.Edge) { t.nodes.Retire(e.Kind(), e.Addr()) }

func (n inner) header() header { return header(n.Word(0).Load()) }

// setHeader publishes a header, which also unlocks the node.
func (n inner) setHeader(h header) { n.Word(0).Store(uint64(h)) }

func (n inner) keysInHeader() bool { return n.Layout == &layouts[node3] }

func (n inner) children(h header) int {
	if !n.keysInHeader() {
		return int(h % oneUsed)
	}
	count := 0
	for slot := range h.used() {
		if !n.Edge(slot).Empty() {
			count++
		}
	}
	return count
}

// counted returns h with its number of children changed by delta.
func (n inner) counted(h header, delta int) header {
	if n.keysInHeader() {
		return h
	}
	return h + header(delta)
}

// push binds the next unused slot to b and stores child in it. It returns the header to publish.
// The edge goes in first, so a reader that finds the binding finds the child.
func (n inner) push(h header, b byte, child node.Edge) header {
	if n.Direct() {
		n.SetEdge(int(b), child)
		return n.counted(h, 1)
	}
	slot := h.used()
	n.SetEdge(slot, child)
	if n.keysInHeader() {
		h |= header(b) << (8 * slot)
	} else {
		n.Bind(slot, b)
	}
	return n.counted(h, 1) + oneUsed
}

// noByte is outside the range of key bytes.
const noByte = -1

// rebuild copies a locked node, without its holes and the child at byte skip, into the smallest kind
// with the given room. It returns the copy, its header, not yet set, and an edge to it.
func (t *Tree) rebuild(old inner, h header, room, skip int) (inner, header, node.Edge) {
	n, e := t.newInner(layouts.Fit(room))
	fresh := header(0).withEnd(h.end())
	var buf node.OrderBuffer
	for _, binding := range old.Order(&buf, h.used(), 0, 255, false) {
		if b, child := binding.Byte(), old.Edge(binding.Slot()); !child.Empty() && int(b) != skip {
			fresh = n.push(fresh, b, child)
		}
	}
	return n, fresh, e
}
