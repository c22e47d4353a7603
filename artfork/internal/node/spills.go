package node

import (
	"slices"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/artfork/internal/arena"
)

// Spills holds the key bytes that do not fit in their edges. Most are a few bytes, so short ones have
// an arena that counts in words. Once that is used up they go with the long ones.
type Spills struct{ short, long arena.Arena }

// The classes of each arena, in bytes. Past the first few, each long one is a quarter larger.
var (
	shortSizes = []int{8, 16, 24, 32, 40, 48, 56, maxShort}
	longSizes  = func() []int {
		sizes := []int{arena.Unit}
		for units := 1; units*arena.Unit < MaxSpill; {
			units += max(1, units/4)
			sizes = append(sizes, units*arena.Unit)
		}
		return sizes
	}()
)

const (
	// MaxSpill is the size of the largest block: a key and its length.
	MaxSpill = artfork.MaxKey + 2
	maxShort = 64
)

// Init must be called before use.
func (s *Spills) Init() {
	s.short.InitWords(shortSizes)
	s.long.Init(longSizes)
}

// At returns the block of a spilled edge.
func (s *Spills) At(e Edge) arena.Block {
	if e&longBit != 0 {
		return s.long.At(arena.Addr(e.Payload()))
	}
	return s.short.AtWord(arena.Addr((e &^ shortBit).Payload()))
}

// New returns a block of at least size bytes, and an edge without a target whose payload points to it.
func (s *Spills) New(size int) (Edge, arena.Block) {
	if size <= maxShort {
		if addr := s.short.TryAlloc(shortClass(size)); addr != 0 {
			return Edge(addr)<<32 | shortBit, s.short.AtWord(addr)
		}
	}
	addr := s.long.Alloc(longClass(size))
	return Edge(addr)<<32 | longBit, s.long.At(addr)
}

// NewPrivate is New without a lock, while only one goroutine can reach the tree.
func (s *Spills) NewPrivate(size int) (Edge, arena.Block) {
	if size <= maxShort {
		if addr := s.short.TryAllocPrivate(shortClass(size)); addr != 0 {
			return Edge(addr)<<32 | shortBit, s.short.AtWord(addr)
		}
	}
	return s.New(size)
}

// Free makes the block of a spilled edge available at once. The size is the one given to New.
func (s *Spills) Free(e Edge, size int) {
	home, class, addr := s.locate(e, size)
	home.Free(class, addr)
}

// Retire is Free, once no guarded reader can hold the edge.
func (s *Spills) Retire(e Edge, size int) {
	home, class, addr := s.locate(e, size)
	home.Retire(class, addr)
}

func (s *Spills) locate(e Edge, size int) (home *arena.Arena, class int, addr arena.Addr) {
	if e&longBit != 0 {
		return &s.long, longClass(size), arena.Addr(e.Payload())
	}
	return &s.short, shortClass(size), arena.Addr((e &^ shortBit).Payload())
}

func shortClass(size int) int { return (size - 1) / 8 }

func longClass(size int) int {
	class, _ := slices.BinarySearch(longSizes, size)
	return class
}

// HasRoom reports whether the tree may take another key.
func (s *Spills) HasRoom() bool { return s.long.HasRoom() }

// Bytes returns the memory held.
func (s *Spills) Bytes() int64 { return s.short.Bytes() + s.long.Bytes() }

// Live counts the blocks in use.
func (s *Spills) Live() (blocks int) {
	for class := range shortSizes {
		blocks += s.short.Live(class)
	}
	for class := range longSizes {
		blocks += s.long.Live(class)
	}
	return blocks
}
