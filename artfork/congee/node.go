package congee

import (
	"github.com/worktable/worktable/artfork/internal/arena"
	"github.com/worktable/worktable/artfork/internal/node"
)

const (
	node4 node.Kind = iota
	node16
	node48
	node256
)

// Every node starts with these words.
const (
	metaWord    = iota // bytes 0..3: a node4's key bytes; 4..5: child count; 6: a node48's first free slot
	versionWord        // see reading
	prefixHiWord
	prefixLoWord
	headerWords

	countShift = 32
	freeShift  = 48

	slots16 = headerWords + 2
	slots48 = headerWords + 32

	// noSlot ends a node48's free list, which runs through the payloads of its empty slots.
	noSlot = 48
)

var layouts = node.Layouts{
	node4:   {Name: "node4", Capacity: 4, Least: 2, Keys: metaWord, Slots: headerWords},
	node16:  {Name: "node16", Capacity: 16, Least: 4, Keys: headerWords, Slots: slots16},
	node48:  {Name: "node48", Capacity: 48, Least: 13, Keys: headerWords, Slots: slots48},
	node256: {Name: "node256", Capacity: 256, Least: 37, Slots: headerWords},
}

var nodeSizes = layouts.Sizes()

// An inner node branches on one byte of the key. The position of that byte, the node's depth, is the
// payload of the edge to it. Its prefix is all the key bytes before that, from the root on, so the
// node does not change when a node above it is added or removed.
type inner struct{ node.Node }

func depthOf(e node.Edge) int { return int(e.Payload()) }

func (t *Tree) inner(e node.Edge) inner {
	return inner{node.Node{Block: t.nodes.At(e.Addr()), Layout: &layouts[e.Kind()]}}
}

// noWord is the place of a word that is no slot.
const noWord = metaWord

// The next three return the word of a node that has its slot for a key byte, or noWord. They are Find with constant
// offsets, and small enough to be inlined in a search. wordIn16 takes the byte's position among the node's keys.

func wordIn4(block arena.Block, b byte) int {
	meta := block.Word(metaWord).Load()
	if slot := node.Match(meta, b); slot < countIn(meta) {
		return headerWords + slot
	}
	return noWord
}

func wordIn16(block arena.Block, slot int) int {
	if slot < countIn(block.Word(metaWord).Load()) {
		return slots16 + slot
	}
	return noWord
}

func wordIn48(block arena.Block, b byte) int {
	if slot := int(node.ByteAt(block, headerWords, int(b))); slot != 0 {
		return slots48 - 1 + slot
	}
	return noWord
}

// newInner returns an empty node and the edge to it.
func (t *Tree) newInner(kind node.Kind, prefix key, depth int) (inner, node.Edge) {
	e := node.To(kind, t.nodes.Alloc(kind)).WithPayload(uint32(depth))
	n := t.inner(e)
	n.Word(metaWord).Store(0)
	n.Word(prefixHiWord).Store(prefix.hi)
	if t.width > 8 {
		n.Word(prefixLoWord).Store(prefix.lo)
	}
	n.Clear()
	if kind == node48 {
		for slot := range noSlot {
			n.setNextFree(slot, slot+1)
		}
	}
	return n, e
}

// resize copies a locked node into the smallest kind with the given room, and returns the copy.
func (t *Tree) resize(e node.Edge, room int) (inner, node.Edge) {
	old := t.inner(e)
	n, resized := t.newInner(layouts.Fit(room), old.prefix(), depthOf(e))
	var buf node.OrderBuffer
	for _, binding := range old.Order(&buf, old.count(), 0, 255, false) {
		if child := old.Edge(binding.Slot()); !child.Empty() {
			n.add(binding.Byte(), child)
		}
	}
	return n, resized
}

func (n inner) observe() reading { return observe(n.Word(versionWord)) }

func (n inner) prefix() key { return key{n.Word(prefixHiWord).Load(), n.Word(prefixLoWord).Load()} }

func (n inner) count() int { return countIn(n.Word(metaWord).Load()) }

func countIn(meta uint64) int { return int(uint16(meta >> countShift)) }

func (n inner) firstFree() int { return int(n.Word(metaWord).Load() >> freeShift) }

func (n inner) nextFree(slot int) int { return int(n.Edge(slot).Payload()) }

func (n inner) setNextFree(slot, next int) { n.SetEdge(slot, freeSlot(next)) }

// freeSlot returns what a node48's empty slot holds, given the next on the free list.
func freeSlot(next int) node.Edge { return node.Edge(0).WithPayload(uint32(next)) }

func (n inner) setMeta(count, firstFree int) {
	meta := n.Word(metaWord)
	meta.Store(uint64(uint32(meta.Load())) | uint64(count)<<countShift | uint64(firstFree)<<freeShift)
}

// add gives a child to a node that has room and none for b.
func (n inner) add(b byte, child node.Edge) {
	count, free := n.count(), 0
	slot := count
	if n.Direct() {
		slot = int(b)
	} else if !n.Listed() {
		slot = n.firstFree()
		free = n.nextFree(slot)
	}
	n.SetEdge(slot, child)
	n.Bind(slot, b)
	n.setMeta(count+1, free)
}

// remove takes out the child for b, which is in slot.
func (n inner) remove(b byte, slot int) {
	count, free := n.count()-1, 0
	switch {
	case n.Listed():
		n.SetEdge(slot, n.Edge(count))
		n.Bind(slot, n.KeyByte(count))
	case n.Direct():
		n.SetEdge(slot, 0)
	default:
		n.SetKeyByte(int(b), 0)
		n.setNextFree(slot, n.firstFree())
		free = slot
	}
	n.setMeta(count, free)
}
