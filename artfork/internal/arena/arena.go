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

	"github.com/worktable/worktable/internal/index/capacity"
)

// An Addr locates a block, in units. It is never zero and fits in AddrBits.
type Addr uint32

const (
	// Unit is the number of bytes that block sizes and addresses count in.
	Unit = 16
	// AddrBits bounds an arena to 16 GiB.
	AddrBits = 30

	chunkBits  = 17 // a full chunk is 2 MiB
	chunkUnits = 1 << chunkBits
	maxChunks  = 1 << (AddrBits - chunkBits)
	firstChunk = 512 / Unit
	lineUnits  = 64 / Unit

	shardCount = 16
	batchUnits = 4096 / Unit // the most that a shard takes or returns at once
)

// An Arena allocates blocks for concurrent writers. Call Init before use.
type Arena struct {
	chunkTable
	sizes  []int       // units, by class
	limit  int         // units
	full   atomic.Bool // see HasRoom
	shards [shardCount]atomic.Pointer[shard]

	mu        sync.Mutex // taken after a shard's
	free      [][]Addr   // by class
	next      Addr       // start of the newest chunk's unused part
	remaining int        // units in that part
	held      int        // units in all chunks
}

// A shard caches free blocks, so that writers seldom meet on the arena's lock.
type shard struct {
	mu      sync.Mutex
	classes []cache
	retired []retiredBlock // oldest first
	_       [8]byte        // fills the cache line
}

type cache struct {
	free []Addr
	live int // blocks taken less blocks given back through this shard
}

// Init sets the size of each class, in units.
func (a *Arena) Init(sizes []int) { a.sizes, a.limit = sizes, int(capacity.Bytes()/Unit) }

// Alloc returns a block that is zeroed or holds what its last user left.
// It panics when the arena is exhausted.
func (a *Arena) Alloc(class int) Addr {
	s := a.lockShard()
	defer s.mu.Unlock()
	return a.take(s, class)
}

// AllocPrivate is Alloc without the lock, while only one goroutine can reach the arena.
func (a *Arena) AllocPrivate(class int) Addr { return a.take(a.shard(0), class) }

func (a *Arena) take(s *shard, class int) Addr {
	c := s.cache(class)
	if len(c.free) == 0 {
		a.refill(c, class)
	}
	last := len(c.free) - 1
	addr := c.free[last]
	c.free = c.free[:last]
	c.live++
	return addr
}

// Free makes a block available at once.
func (a *Arena) Free(class int, addr Addr) {
	s := a.lockShard()
	s.cache(class).live--
	a.release(s, class, addr)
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
	return int64(a.held) * Unit
}

func (a *Arena) shard(i uint) *shard {
	if a.shards[i].Load() == nil {
		a.shards[i].CompareAndSwap(nil, new(shard))
	}
	return a.shards[i].Load()
}

func (a *Arena) lockShard() *shard {
	s := a.shard(goroutineHash() % shardCount)
	s.mu.Lock()
	return s
}

func (s *shard) cache(class int) *cache {
	for class >= len(s.classes) {
		s.classes = append(s.classes, cache{})
	}
	return &s.classes[class]
}

// release puts a block in the shard's cache, and passes a surplus on for other shards to use.
func (a *Arena) release(s *shard, class int, addr Addr) {
	c := s.cache(class)
	c.free = append(c.free, addr)
	if len(c.free)*a.sizes[class] <= 2*batchUnits {
		return
	}
	keep := len(c.free) / 2
	a.mu.Lock()
	for class >= len(a.free) {
		a.free = append(a.free, nil)
	}
	a.free[class] = append(a.free[class], c.free[keep:]...)
	a.updateRoom()
	a.mu.Unlock()
	c.free = c.free[:keep]
}

// refill gives an empty cache a batch of freed blocks, or else of new ones.
func (a *Arena) refill(c *cache, class int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	defer a.updateRoom()
	size := a.sizes[class]
	count := max(1, min(batchUnits, a.held/16)/size)
	if class < len(a.free) && len(a.free[class]) > 0 {
		keep := max(0, len(a.free[class])-count)
		c.free = append(c.free, a.free[class][keep:]...)
		a.free[class] = a.free[class][:keep]
		return
	}
	for a.remaining < size {
		a.grow(size)
	}
	count = min(count, a.remaining/size)
	for i := count - 1; i >= 0; i-- {
		c.free = append(c.free, a.next+Addr(i*size))
	}
	// Batches start on a cache line, so that small nodes never straddle two.
	taken := (count*size + lineUnits - 1) &^ (lineUnits - 1)
	a.next += Addr(taken)
	a.remaining -= taken
}

// grow adds a chunk of a quarter to a half of the arena's size, up to a full one.
func (a *Arena) grow(need int) {
	if len(a.starts) == maxChunks {
		panic("artfork: an index has outgrown its 16 GiB arena")
	}
	units := min(chunkUnits, 1<<bits.Len(uint(max(firstChunk-1, need-1, a.held/4))))
	a.next, a.remaining = a.add(units), units
	a.held += units
	if a.next == 0 {
		a.next, a.remaining = lineUnits, units-lineUnits
	}
}
