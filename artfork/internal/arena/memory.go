package arena

import (
	"sync/atomic"
	"unsafe"
)

// This file holds all of the trees' pointer arithmetic. It is sound because:
//
//   - a chunk is an ordinary pointer-free Go allocation, which the arena keeps for its whole life;
//   - an Addr comes only from Alloc, never from input, and its chunk is published before it;
//   - a block keeps its class for good, so even a stale Addr names a block of the expected size,
//     and callers stay within that size.

// A Block is the memory at an Addr.
type Block struct{ start unsafe.Pointer }

// Word returns the block's i-th 64-bit word.
func (b Block) Word(i int) *atomic.Uint64 {
	return (*atomic.Uint64)(unsafe.Add(b.start, i*8))
}

// Address returns that of the i-th word, for a prefetch.
func (b Block) Address(i int) uintptr { return uintptr(b.start) + uintptr(i)*8 }

// From returns the part of the block that starts at its i-th word.
func (b Block) From(i int) Block { return Block{unsafe.Add(b.start, i*8)} }

// Private returns the i-th word for plain access, while only one goroutine can reach the arena.
func (b Block) Private(i int) *uint64 { return (*uint64)(unsafe.Add(b.start, i*8)) }

// Bytes returns the block's first n bytes, for contents that epochs protect.
func (b Block) Bytes(n int) []byte {
	return unsafe.Slice((*byte)(b.start), n)
}

// chunkTable maps chunk numbers to memory. Lookups run beside add; adds run one at a time.
type chunkTable struct {
	first  atomic.Pointer[unsafe.Pointer] // &starts[0], which saves lookups the load of a slice header
	starts []unsafe.Pointer
}

// At returns the block at addr.
func (c *chunkTable) At(addr Addr) Block { return c.atByte(uint64(addr) * Unit) }

// AtWord is At for an arena of words.
func (c *chunkTable) AtWord(addr Addr) Block { return c.atByte(uint64(addr) * 8) }

func (c *chunkTable) atByte(offset uint64) Block {
	start := *(*unsafe.Pointer)(unsafe.Add(unsafe.Pointer(c.first.Load()), uintptr(offset>>chunkBits)*unsafe.Sizeof(uintptr(0))))
	return Block{unsafe.Add(start, offset%chunkBytes)}
}

// add makes a zeroed chunk and returns its number.
func (c *chunkTable) add(bytes int) int {
	c.starts = append(c.starts, unsafe.Pointer(unsafe.SliceData(make([]uint64, bytes/8))))
	c.first.Store(&c.starts[0])
	return len(c.starts) - 1
}

// goroutineHash spreads goroutines over shards by the address of their stacks. The address is only
// hashed, and any result is correct.
func goroutineHash() uint {
	var local byte
	return uint(uint64(uintptr(unsafe.Pointer(&local))>>11) * 0x9e3779b97f4a7c15 >> 56)
}
