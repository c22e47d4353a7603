package node

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/worktable/worktable/artfork/internal/arena"
)

// An OrderBuffer has room for the bindings of any node that is not direct.
type OrderBuffer [48]Binding

// ascending and descending are the bindings of every direct node.
var ascending, descending = func() (up, down [256]Binding) {
	for b := range 256 {
		up[b], down[255-b] = Bound(byte(b), b), Bound(byte(b), b)
	}
	return up, down
}()

// Order returns the bindings whose key bytes lie from first to last, both included, in key order. Their
// slots may be empty. Beside a writer the result may be wrong, but every slot in it is one of the node's.
// The caller must not change it.
func (n Node) Order(buf *OrderBuffer, used int, first, last byte, desc bool) []Binding {
	var order []Binding
	switch {
	case first > last:
		return nil
	case n.Capacity <= 4:
		order = between(n.sortFew(buf, used), first, last)
	case n.Listed():
		order = between(n.sortListed(buf, used), first, last)
	case !n.Direct():
		order = n.sortIndexed(buf, first, last)
	case desc:
		return descending[255-int(last) : 256-int(first)]
	default:
		return ascending[first : int(last)+1]
	}
	if desc {
		slices.Reverse(order)
	}
	return order
}

func between(order []Binding, first, last byte) []Binding {
	if first == 0 && last == 255 {
		return order
	}
	for len(order) > 0 && order[0].Byte() < first {
		order = order[1:]
	}
	for len(order) > 0 && order[len(order)-1].Byte() > last {
		order = order[:len(order)-1]
	}
	return order
}

// The sorts below do not branch on key bytes: those are random, and a mispredicted branch costs as much
// as taking five links.

// sortFew is a sorting network for up to four slots. Unused slots get the greatest byte, and so come last.
func (n Node) sortFew(buf *OrderBuffer, used int) []Binding {
	keys := n.Word(n.Keys).Load() | ^uint64(0)<<(used&7*8)
	a, b, c, d := keys<<8&0xff00, keys&0xff00|1, keys>>8&0xff00|2, keys>>16&0xff00|3
	a, b, c, d = min(a, b), max(a, b), min(c, d), max(c, d)
	a, b, c, d = min(a, c), min(b, d), max(a, c), max(b, d)
	buf[0], buf[1], buf[2], buf[3] = Binding(a), Binding(min(b, c)), Binding(max(b, c)), Binding(d)
	return buf[:used]
}

// sortListed puts each slot at its rank, the number of key bytes below its own. It counts for four slots
// at a time, in the 16-bit lanes of a word: adding 255-b to a lane carries into its upper byte if it is above b.
func (n Node) sortListed(buf *OrderBuffer, used int) []Binding {
	const ones, lower, carry = 0x0001000100010001, 0x00ff00ff00ff00ff, 0x0100010001000100
	var keys, ranks [maxListed]byte
	front, back := n.Word(n.Keys).Load(), n.Word(n.Keys+1).Load()
	binary.LittleEndian.PutUint64(keys[:], front)
	binary.LittleEndian.PutUint64(keys[8:], back)
	frontEven, frontOdd, backEven, backOdd := front&lower, front>>8&lower, back&lower, back>>8&lower
	var frontEvenRanks, frontOddRanks, backEvenRanks, backOddRanks uint64
	for _, b := range keys[:used] {
		rest := uint64(^b) * ones
		frontEvenRanks += (frontEven + rest) & carry
		frontOddRanks += (frontOdd + rest) & carry
		backEvenRanks += (backEven + rest) & carry
		backOddRanks += (backOdd + rest) & carry
	}
	binary.LittleEndian.PutUint64(ranks[:], frontEvenRanks>>8|frontOddRanks)
	binary.LittleEndian.PutUint64(ranks[8:], backEvenRanks>>8|backOddRanks)
	for slot, b := range keys[:used] {
		buf[ranks[slot]%maxListed] = Bound(b, slot)
	}
	return buf[:used]
}

func (n Node) sortIndexed(buf *OrderBuffer, first, last byte) []Binding {
	var index [64]byte
	count := 0
	for base := int(first) &^ 63; base <= int(last); base += 64 {
		// Beside a writer, more bytes can seem bound than the node has slots.
		for start, bound := base<<8-1, n.readIndex(&index, base, first, last); bound != 0 && uint(count) < uint(len(buf)); count++ {
			i := bits.TrailingZeros64(bound)
			buf[count] = Binding(start + i<<8 + int(index[i&63]))
			bound &= bound - 1
		}
	}
	return buf[:count]
}

// readIndex copies the index of the 64 key bytes from base on. It returns the set of those that are bound, and
// lie from first to last.
func (n Node) readIndex(index *[64]byte, base int, first, last byte) uint64 {
	block := n.From(n.Keys + base>>3)
	bound := copyIndex(index, block, 0) | copyIndex(index, block, 1) | copyIndex(index, block, 2) | copyIndex(index, block, 3) |
		copyIndex(index, block, 4) | copyIndex(index, block, 5) | copyIndex(index, block, 6) | copyIndex(index, block, 7)
	if first != 0 || last != 255 {
		bound &= ^uint64(0) << uint(max(0, int(first)-base)) & (^uint64(0) >> uint(max(0, base+63-int(last))))
	}
	return bound
}

// copyIndex copies word i of a block to index, and returns the bits of its bytes that are not zero.
// Every byte is below 128.
func copyIndex(index *[64]byte, block arena.Block, i int) uint64 {
	const below, tops, gather = 0x7f7f7f7f7f7f7f7f, 0x8080808080808080, 0x0002040810204081
	word := block.Word(i).Load()
	binary.LittleEndian.PutUint64(index[i*8:], word)
	return (word + below) & tops * gather >> 56 << (i * 8)
}
