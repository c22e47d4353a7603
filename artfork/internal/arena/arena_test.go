package arena

import (
	"strings"
	"testing"

	"github.com/worktable/worktable/artfork/capacity"
)

func newArena(sizes ...int) *Arena {
	a := new(Arena)
	a.Init(sizes)
	return a
}

func TestBlocksDoNotOverlap(t *testing.T) {
	sizes := []int{32, 160, 2080, 22400}
	a := newArena(sizes...)
	var addrs []Addr
	for i := 0; a.Bytes() < 12<<20; i++ {
		addr := a.Alloc(i % len(sizes))
		for word := range sizes[i%len(sizes)] / 8 {
			a.At(addr).Word(word).Store(uint64(i))
		}
		addrs = append(addrs, addr)
	}
	for i, addr := range addrs {
		for word := range sizes[i%len(sizes)] / 8 {
			if got := a.At(addr).Word(word).Load(); got != uint64(i) || addr == 0 {
				t.Fatalf("block %d, at %#x, holds a word of block %d", i, addr, got)
			}
		}
	}
}

func TestRetiredBlockOutlastsEarlierReaders(t *testing.T) {
	a := newArena(Unit)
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
	a := newArena(chunkBytes)
	for range a.maxChunks - 1 {
		a.add(8)
	}
	if addr := a.Alloc(0); addr != 1<<AddrBits-chunkBytes/Unit {
		t.Fatalf("the last chunk gave address %#x", addr)
	}
	defer func() {
		if message, _ := recover().(string); !strings.Contains(message, "16 GiB") {
			t.Errorf("allocating past the limit gave %q", message)
		}
	}()
	a.Alloc(0)
}

func TestFullArenaCanMoveEveryBlockToAnotherClass(t *testing.T) {
	const limit = 4 << 20
	defer capacity.Lower(limit)()
	a := newArena(256, 224)
	var addrs []Addr
	for a.HasRoom() {
		addrs = append(addrs, a.Alloc(0))
	}
	if used := len(addrs) * 256; used < limit*9/10 || used > limit {
		t.Fatalf("the arena is full at %d bytes, with a limit of %d", used, limit)
	}
	for i, addr := range addrs {
		addrs[i] = a.Alloc(1)
		a.Free(0, addr)
	}
	if carved := a.held - int64(a.remaining); carved > 2*limit || a.HasRoom() {
		t.Fatalf("%d bytes were handed out; room: %v", carved, a.HasRoom())
	}
	for _, addr := range addrs {
		a.Free(1, addr)
	}
	if !a.HasRoom() {
		t.Error("an empty arena has no room")
	}
}

func TestArenaOfWordsEndsWithinItsAddresses(t *testing.T) {
	var a Arena
	a.InitWords([]int{chunkBytes})
	for range a.maxChunks - 1 {
		a.add(8)
	}
	last := a.TryAlloc(0)
	if last != 1<<WordAddrBits-chunkBytes/8 || a.TryAlloc(0) != 0 {
		t.Fatalf("the last block is at %#x, or there is one more", last)
	}
	a.Free(0, last)
	if got := a.TryAlloc(0); got != last {
		t.Errorf("a freed block was not used again: got %#x", got)
	}
}
