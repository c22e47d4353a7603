package node

import (
	"math/bits"
	"sync/atomic"

	"github.com/worktable/worktable/artfork/internal/arena"
)

// A Layout describes one kind of node. Its capacity decides how a key byte finds its slot:
//
//   - listed, up to 16 slots: byte i of the key area is the key byte of slot i, in no order;
//   - indexed, under 256: byte b of the key area is 1 + the slot of key byte b, or 0;
//   - direct, 256: the key byte is the slot.
type Layout struct {
	Name     string
	Capacity int
	Least    int // with fewer children than this, the node is replaced by a smaller one
	Keys     int // word at which the key area starts
	Slots    int // word at which the slots start
}

const maxListed = 16

// Listed reports whether the node keeps a key byte for each slot.
func (l *Layout) Listed() bool { return l.Capacity <= maxListed }

// Direct reports whether the node has a slot for every key byte.
func (l *Layout) Direct() bool { return l.Capacity == 256 }

func (l *Layout) words() int { return l.Slots + l.Capacity }

// Layouts are a tree's node kinds.
type Layouts [Kinds]Layout

// Sizes returns the size of each kind in bytes.
func (ls *Layouts) Sizes() []int {
	sizes := make([]int, Kinds)
	for kind, l := range ls {
		sizes[kind] = (l.words()*8 + arena.Unit - 1) &^ (arena.Unit - 1)
	}
	return sizes
}

// Fit returns the smallest kind with room for the given number of children.
func (ls *Layouts) Fit(children int) Kind {
	kind := 0
	for ls[kind].Capacity < children {
		kind++
	}
	return kind
}

// Census counts an arena's nodes by the name of their kind.
func (ls *Layouts) Census(nodes *arena.Arena) map[string]int {
	counts := make(map[string]int, Kinds)
	for kind, l := range ls {
		counts[l.Name] = nodes.Live(kind)
	}
	return counts
}

// A Node is a block seen through its layout. Reading it stays within the block whatever a writer is
// doing to it. Only one writer at a time may change it.
type Node struct {
	arena.Block
	*Layout
}

// Match returns the position of the first byte of word that equals b, or 8.
func Match(word uint64, b byte) int {
	const ones = 0x0101010101010101
	x := word ^ ones*uint64(b)
	return bits.TrailingZeros64((x-ones)&^x&(ones<<7)) >> 3
}

// MatchPair is Match over two words, and returns 16 for no match. It does not branch.
func MatchPair(first, second uint64, b byte) int {
	i := Match(first, b)
	return i + Match(second, b)&-(i>>3)
}

// ByteAt returns byte i of the area that starts at the given word of a block.
func ByteAt(block arena.Block, area, i int) byte {
	return byte(block.Word(area+i>>3).Load() >> (i & 7 * 8))
}

// Slot returns the word of slot i.
func (n Node) Slot(i int) *atomic.Uint64 { return n.Word(n.Slots + i) }

// Edge returns the edge in slot i.
func (n Node) Edge(i int) Edge { return Edge(n.Slot(i).Load()) }

// SetEdge stores an edge in slot i.
func (n Node) SetEdge(i int, e Edge) { n.Slot(i).Store(uint64(e)) }

// InitChild gives a child to a node in fresh memory, in a tree that no other goroutine has seen. It
// costs a fraction of Bind and SetEdge. A direct node ignores slot.
func (n Node) InitChild(slot int, b byte, e Edge) {
	switch {
	case n.Direct():
		slot = int(b)
	case n.Listed():
		*n.Private(n.Keys + slot>>3) |= uint64(b) << (slot & 7 * 8)
	default:
		*n.Private(n.Keys + int(b>>3)) |= uint64(slot+1) << (b & 7 * 8)
	}
	*n.Private(n.Slots + slot) = uint64(e)
}

// Find returns the slot bound to b, or -1, and the edge in it. A listed node's first used slots count.
func (n Node) Find(b byte, used int) (int, Edge) {
	slot := int(b)
	switch {
	case n.Listed():
		keys := n.Word(n.Keys).Load()
		if n.Capacity > 8 {
			slot = MatchPair(keys, n.Word(n.Keys+1).Load(), b)
		} else {
			slot = Match(keys, b)
		}
		if slot >= used {
			return -1, 0
		}
	case !n.Direct():
		slot = int(ByteAt(n.Block, n.Keys, slot)) - 1
		if slot < 0 {
			return -1, 0
		}
	}
	return slot, n.Edge(slot)
}

// Bind makes Find(b) lead to slot.
func (n Node) Bind(slot int, b byte) {
	switch {
	case n.Listed():
		n.SetKeyByte(slot, b)
	case !n.Direct():
		n.SetKeyByte(int(b), byte(slot+1))
	}
}

// KeyByte returns byte i of the key area.
func (n Node) KeyByte(i int) byte { return ByteAt(n.Block, n.Keys, i) }

// SetKeyByte changes byte i of the key area.
func (n Node) SetKeyByte(i int, b byte) {
	word, shift := n.Word(n.Keys+i>>3), i&7*8
	word.Store(word.Load()&^(0xff<<shift) | uint64(b)<<shift)
}

// Clear unbinds every key byte of a recycled node. A listed node needs only its count reset.
func (n Node) Clear() {
	if n.Listed() {
		return
	}
	from, to := n.Keys, n.Slots
	if n.Direct() {
		from, to = n.Slots, n.Slots+n.Capacity
	}
	for i := from; i < to; i++ {
		if word := n.Word(i); word.Load() != 0 {
			word.Store(0)
		}
	}
}

// A Binding is a key byte and its slot. Bindings sort by key byte.
type Binding uint16

// Bound returns the binding of b to slot.
func Bound(b byte, slot int) Binding { return Binding(b)<<8 | Binding(slot) }

// Byte returns the key byte.
func (b Binding) Byte() byte { return byte(b >> 8) }

// Slot returns the slot.
func (b Binding) Slot() int { return int(b & 0xff) }

// Bindings returns the node's bindings in slot order. For a direct node it leaves out empty slots.
func (n Node) Bindings(buf *[256]Binding, used int) []Binding {
	out := buf[:0]
	switch {
	case n.Listed():
		for slot := range used {
			out = append(out, Bound(n.KeyByte(slot), slot))
		}
	case n.Direct():
		for slot := range n.Capacity {
			if !n.Edge(slot).Empty() {
				out = append(out, Bound(byte(slot), slot))
			}
		}
	default:
		var (
			sorted OrderBuffer
			keys   [64]byte
			bound  uint64
		)
		for _, binding := range n.sortIndexed(&sorted, 0, 255) {
			keys[binding.Slot()] = binding.Byte()
			bound |= 1 << binding.Slot()
		}
		for ; bound != 0; bound &= bound - 1 {
			slot := bits.TrailingZeros64(bound)
			out = append(out, Bound(keys[slot], slot))
		}
	}
	return out
}
