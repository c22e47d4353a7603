// Package arena gives the trees memory that the garbage collector never scans.
//
// Blocks come in classes of fixed size. A freed block is reused only within its class, and the arena
// never writes to a block. A reader that follows a stale address therefore finds memory of the shape
// it expects, which is what version validation and unprotected hints rely on.
package arena

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/artfork/capacity"
)

// An Addr locates a block, in its arena's unit. It is never zero and fits in AddrBits.
type Addr uint32

const (
	// Unit is the number of bytes that addresses count in, and that block sizes are a multiple of.
	Unit = 32
	// AddrBits lets an arena reach 32 GiB, twice its limit. See HasRoom.
	AddrBits = 30
	// WordAddrBits bounds an arena of words, whose unit is 8 bytes, to 4 GiB.
	WordAddrBits = 29

	chunkBits  = 21 // a full chunk is 2 MiB
	chunkBytes = 1 << chunkBits
	firstChunk = 512
	lineBytes  = 64

	shardCount = 16
	batchBytes = 4096 // the most that a shard takes or returns at once
)

// An Arena allocates blocks for concurrent writers. Call Init or InitWords before use.
type Arena struct {
	chunkTable
	sizes     []int // bytes, by class
	unit      int
	maxChunks int
	limit     int64
	full      atomic.Bool // written only when it changes, and under mu
	large     atomic.Bool
	shards    [shardCount]atomic.Pointer[shard]

	mu        sync.Mutex // taken after a shard's
	free      [][]Addr   // by class
	freeBytes int64      // in those lists
	next      Addr       // start of the newest chunk's unused part
	remaining int        // bytes in that part
	held      int64      // bytes in all chunks
}

// A shard caches free blocks, so that writers seldom meet on the arena's lock.
type shard struct {
	mu      sync.Mutex
	classes []cache
	retired []retiredBlock // oldest first
	_       [8]byte        // fills the cache line
}

type cache struct {
	free            []Addr
	next, end, step Addr // a run of blocks that were never used
	live            int  // blocks taken less blocks given back through this shard
}

// Init sets the size of each class, in bytes.
func (a *Arena) Init(sizes []int) {
	a.sizes, a.unit, a.maxChunks, a.limit = sizes, Unit, Unit<<AddrBits/chunkBytes, capacity.Bytes()
}

// InitWords is Init for an arena whose unit is 8 bytes. Its blocks are found with AtWord. It keeps no
// reserve, so its user calls TryAlloc and has somewhere else to go.
func (a *Arena) InitWords(sizes []int) {
	a.Init(sizes)
	a.unit, a.maxChunks = 8, 8<<WordAddrBits/chunkBytes
}

// HasRoom reports whether the arena's tree may take another key. It writes nothing.
//
// Deletes cannot be refused, and they allocate: a node shrinks, or two labels become one, and the block
// that this frees is of another class. So there is room only while the addresses that were never used
// could hold all the blocks in use once more. That is also ample for the writers that are under way.
func (a *Arena) HasRoom() bool { return !a.full.Load() }

// updateRoom sets what HasRoom reports. The caller holds a.mu.
func (a *Arena) updateRoom() {
	carved := a.held - int64(a.remaining)
	inUse, neverUsed := carved-a.freeBytes, 2*a.limit-carved
	margin := a.limit / 64 // small chunks take the addresses of full ones
	if full := inUse+margin > neverUsed; full != a.full.Load() {
		a.full.Store(full)
	}
}

// Large reports whether the arena is too large to stay in a core's own cache.
func (a *Arena) Large() bool { return a.large.Load() }

// Alloc returns a block that is zeroed or holds what its last user left.
// It panics when the addresses are used up, which cannot happen to a tree that heeds HasRoom.
func (a *Arena) Alloc(class int) Addr { return must(a.TryAlloc(class)) }

// AllocPrivate is Alloc without the lock, while only one goroutine can reach the arena.
func (a *Arena) AllocPrivate(class int) Addr { return must(a.TryAllocPrivate(class)) }

func must(addr Addr) Addr {
	if addr == 0 {
		panic("artfork: an index has grown far past its limit of 16 GiB")
	}
	return addr
}

// TryAlloc is Alloc, but returns 0 instead of panicking.
func (a *Arena) TryAlloc(class int) (addr Addr) {
	s := a.lockShard()
	if c := s.cache(class); c.hasBlocks() || a.refill(c, class) {
		addr = c.take()
	}
	s.mu.Unlock()
	return addr
}

// TryAllocPrivate is AllocPrivate, but returns 0 instead of panicking.
func (a *Arena) TryAllocPrivate(class int) (addr Addr) {
	if c := a.shard(0).cache(class); c.hasBlocks() || a.refill(c, class) {
		addr = c.take()
	}
	return addr
}

func (c *cache) hasBlocks() bool { return len(c.free) > 0 || c.next != c.end }

func (c *cache) take() (addr Addr) {
	c.live++
	if last := len(c.free) - 1; last >= 0 {
		addr, c.free = c.free[last], c.free[:last]
	} else {
		addr, c.next = c.next, c.next+c.step
	}
	return addr
}

// Free makes a block available at once.
func (a *Arena) Free(class int, addr Addr) {
	s := a.lockShard()
	c := s.cache(class)
	c.live--
	if c.free = append(c.free, addr); a.hasSurplus(c, class) {
		a.passOn(c, class)
	}
	s.mu.Unlock()
}

// Live counts the blocks of a class that are allocated and neither freed nor retired.
func (a *Arena) Live(class int) int {
	live := 0
	for i := range a.shards {
		if s := a.shards[i].Load(); s != nil {
			s.mu.Lock()
			live += s.cache(class).live
			s.mu.Unlock()
		}
	}
	return live
}

// Bytes returns the size of all chunks.
func (a *Arena) Bytes() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held
}

func (a *Arena) shard(i uint) *shard {
	if s := a.shards[i].Load(); s != nil {
		return s
	}
	a.shards[i].CompareAndSwap(nil, new(shard))
	return a.shards[i].Load()
}

func (a *Arena) lockShard() *shard {
	i := goroutineHash() % shardCount
	s := a.shards[i].Load()
	if s == nil {
		s = a.shard(i)
	}
	s.mu.Lock()
	return s
}

func (s *shard) cache(class int) *cache {
	for class >= len(s.classes) {
		s.classes = append(s.classes, cache{})
	}
	return &s.classes[class]
}

func (a *Arena) hasSurplus(c *cache, class int) bool {
	return len(c.free)*a.sizes[class] > 2*batchBytes
}

// passOn gives half of a cache's blocks to the other shards.
func (a *Arena) passOn(c *cache, class int) {
	keep := len(c.free) / 2
	a.mu.Lock()
	for class >= len(a.free) {
		a.free = append(a.free, nil)
	}
	a.free[class] = append(a.free[class], c.free[keep:]...)
	a.freeBytes += int64((len(c.free) - keep) * a.sizes[class])
	a.updateRoom()
	a.mu.Unlock()
	c.free = c.free[:keep]
}

// refill gives an empty cache a batch of freed blocks, or else of new ones. It fails if there are none.
func (a *Arena) refill(c *cache, class int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.updateRoom()
	size := a.sizes[class]
	count := max(1, int(min(batchBytes, a.held/16))/size)
	if class < len(a.free) && len(a.free[class]) > 0 {
		keep := max(0, len(a.free[class])-count)
		c.free = append(c.free, a.free[class][keep:]...)
		a.free[class] = a.free[class][:keep]
		a.freeBytes -= int64(len(c.free) * size)
		return true
	}
	for a.remaining < size {
		if a.exhausted() {
			return false
		}
		a.grow(size)
	}
	count = min(count, a.remaining/size)
	c.next, c.step = a.next, Addr(size/a.unit)
	c.end = c.next + Addr(count)*c.step
	// Batches start on a cache line, so that small nodes never straddle two.
	a.skip((count*size + lineBytes - 1) &^ (lineBytes - 1))
	return true
}

func (a *Arena) exhausted() bool {
	// An arena of words ends at a quarter of the limit, a lowered one too.
	return len(a.starts) == a.maxChunks || a.unit < Unit && a.held >= a.limit/4
}

// grow adds a chunk of an eighth to a quarter of the arena's size, up to a full one.
func (a *Arena) grow(need int) {
	size := 1 << bits.Len64(uint64(min(chunkBytes-1, max(firstChunk-1, int64(need-1), a.held/8))))
	a.next, a.remaining = Addr(a.add(size)*(chunkBytes/a.unit)), size
	a.held += int64(size)
	a.large.Store(a.held > 1<<20)
	if a.next == 0 {
		a.skip(lineBytes)
	}
}

func (a *Arena) skip(bytes int) {
	a.next += Addr(bytes / a.unit)
	a.remaining -= bytes
}
