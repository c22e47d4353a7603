package arena

import (
	"sync/atomic"
	"unsafe"

	"github.com/worktable/worktable/internal/hugepage"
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

// Private returns the same word for plain access, while only one goroutine can reach the arena.
func (b Block) Private(i int) *uint64 { return (*uint64)(unsafe.Add(b.start, i*8)) }

// Bytes returns the block's first n bytes, for contents that epochs protect.
func (b Block) Bytes(n int) []byte {
	return unsafe.Slice((*byte)(b.start), n)
}

// Text views b as a string, for a call that keeps nothing of it.
func Text(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// chunkTable maps chunk numbers to memory. Lookups run beside add; adds run one at a time.
type chunkTable struct {
	first  atomic.Pointer[unsafe.Pointer] // &starts[0], which saves lookups the load of a slice header
	starts []unsafe.Pointer
}

// At returns the block at addr.
func (c *chunkTable) At(addr Addr) Block {
	start := *(*unsafe.Pointer)(unsafe.Add(unsafe.Pointer(c.first.Load()), uintptr(addr>>chunkBits)*unsafe.Sizeof(uintptr(0))))
	return Block{unsafe.Add(start, uintptr(addr&(chunkUnits-1))*Unit)}
}

// add makes a zeroed chunk and returns its first address.
func (c *chunkTable) add(units int) Addr {
	start := unsafe.Pointer(unsafe.SliceData(hugepage.Words[uint64](units * Unit / 8)))
	c.starts = append(c.starts, start)
	c.first.Store(&c.starts[0])
	return Addr(len(c.starts)-1) << chunkBits
}

// goroutineHash spreads goroutines over shards by the address of their stacks. The address is only
// hashed, and any result is correct.
func goroutineHash() uint {
	var local byte
	return uint(uint64(uintptr(unsafe.Pointer(&local))>>11) * 0x9e3779b97f4a7c15 >> 56)
}
