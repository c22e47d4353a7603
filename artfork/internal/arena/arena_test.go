package arena

import (
	"strings"
	"testing"
)

func newArena(sizes ...int) *Arena {
	a := new(Arena)
	a.Init(sizes)
	return a
}

func TestBlocksDoNotOverlap(t *testing.T) {
	sizes := []int{1, 9, 129, 1400}
	a := newArena(sizes...)
	var addrs []Addr
	for i := 0; a.Bytes() < 12<<20; i++ {
		addr := a.Alloc(i % len(sizes))
		for word := range sizes[i%len(sizes)] * Unit / 8 {
			a.At(addr).Word(word).Store(uint64(i))
		}
		addrs = append(addrs, addr)
	}
	for i, addr := range addrs {
		for word := range sizes[i%len(sizes)] * Unit / 8 {
			if got := a.At(addr).Word(word).Load(); got != uint64(i) || addr == 0 {
				t.Fatalf("block %d, at %#x, holds a word of block %d", i, addr, got)
			}
		}
	}
}

func TestRetiredBlockOutlastsEarlierReaders(t *testing.T) {
	a := newArena(1)
	// reuses reports whether a block comes back while many others are retired after it.
	reuses := func(addr Addr) bool {
		for range 100 * retireBatch {
			next := a.Alloc(0)
			if next == addr {
				return true
			}
			a.Retire(0, next)
		}
		return false
	}
	for range 4 { // readers of both parities
		advance()
		addr, guard := a.Alloc(0), Enter()
		a.Retire(0, addr)
		if reuses(addr) {
			t.Fatal("a block was reused under a reader")
		}
		guard.Leave()
		before := a.Bytes()
		for range 20 {
			reuses(0)
		}
		if after := a.Bytes(); after > 2*before {
			t.Fatalf("the arena grew from %d to %d bytes with no reader", before, after)
		}
	}
}

func TestExhaustionPanics(t *testing.T) {
	a := newArena(firstChunk)
	for range maxChunks - 1 {
		a.add(1)
	}
	if addr := a.Alloc(0); addr>>chunkBits != maxChunks-1 || addr>>AddrBits != 0 {
		t.Fatalf("the last chunk gave address %#x", addr)
	}
	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "16 GiB") {
			t.Errorf("allocating past the limit gave %q", message)
		}
	}()
	a.Alloc(0)
}
