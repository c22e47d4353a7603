package engine

import (
	"cmp"
	"math/bits"
	"sync/atomic"

	"github.com/worktable/worktable/internal/prefetch"
)

// guesses leads from the hash of a unique key to its row's link in one cache miss, where a tree takes
// one for each level. It may give a wrong link or none: whoever asks checks the row, and turns to the
// tree. So it needs no lock, keeps no keys, and may drop an entry that it has no room for.
type guesses struct {
	table atomic.Pointer[guessTable]
	// next is a larger table that inserts fill a few rows at a time, so that none waits for all of them.
	next atomic.Pointer[guessTable]
	used bool
}

// A guessTable has more slots than the table has links. So a slot's low bits can hold a link plus one,
// and the bits that are left over hold some of the hash. An entry is within a window of slots that
// starts at a place given by other bits of the hash. Zero is a free slot.
type guessTable struct {
	slots  []uint32 // mask+1 places, and room for the last one's window
	mask   uint32
	filled uint32 // the links below it are in; guarded by the index's growing lock
}

const (
	guessWindow   = 16 // one or two cache lines
	fewestGuesses = 16
	mostGuesses   = 1 << 31
	fillStep      = 32 // rows that go into the next table for each that is inserted
)

// noGuesses serves every index that has none. Its mask leaves no room for a link, so it stays empty.
var noGuesses = &guessTable{slots: make([]uint32, guessWindow)}

func (g *guesses) init(used bool) {
	g.used = used
	g.table.Store(noGuesses)
}

// newGuessTable returns a table that so many links fill to five eighths at most.
func newGuessTable(links uint32) *guessTable {
	places := min(max(uint64(1)<<bits.Len64(uint64(links)*8/5), fewestGuesses), mostGuesses)
	return &guessTable{slots: make([]uint32, places+guessWindow), mask: uint32(places - 1)}
}

func (g *guessTable) crowded(links uint32) bool {
	return uint64(links)*8/5 > uint64(g.mask) && g.mask < mostGuesses-1
}

func (g *guessTable) window(hash uint64) *[guessWindow]uint32 {
	return (*[guessWindow]uint32)(g.slots[uint32(hash>>32)&g.mask:])
}

func (g *guessTable) entry(hash uint64, link uint32) uint32 { return uint32(hash)&^g.mask | (link + 1) }

// find returns the first link whose bits of the hash match, or else noLink.
func (g *guessTable) find(hash uint64) uint32 {
	window, tag := g.window(hash), uint32(hash)&^g.mask
	for i := range window {
		// Any other tag leaves high bits, and a free slot wraps around.
		if link := atomic.LoadUint32(&window[i]) ^ tag - 1; link < g.mask {
			return link
		}
	}
	return noLink
}

func (g *guessTable) add(hash uint64, link uint32) {
	if link >= g.mask {
		return
	}
	window, entry := g.window(hash), g.entry(hash, link)
	for i := range window {
		slot := atomic.LoadUint32(&window[i])
		if slot == entry || slot == 0 && atomic.CompareAndSwapUint32(&window[i], 0, entry) {
			return
		}
	}
}

func (g *guessTable) remove(hash uint64, link uint32) {
	window, entry := g.window(hash), g.entry(hash, link)
	for i := range window {
		if atomic.LoadUint32(&window[i]) == entry {
			atomic.CompareAndSwapUint32(&window[i], entry, 0)
		}
	}
}

func (g *guesses) bytes() (n int64) {
	for _, table := range [...]*guessTable{g.table.Load(), g.next.Load()} {
		if table != nil && table != noGuesses {
			n += 4 * int64(len(table.slots))
		}
	}
	return n
}

func (g *guesses) find(hash uint64) uint32 { return g.table.Load().find(hash) }

// expect fetches the place of a hash that is about to be used, so that the wait overlaps other work.
func (g *guesses) expect(hash uint64) {
	if next := g.next.Load(); next != nil {
		prefetch.Object(next.window(hash))
	}
	prefetch.Object(g.table.Load().window(hash))
}

// add follows the row's publication, and looks at next first. So whichever table is in use afterwards
// gets the entry, either here or when it is filled from the rows.
func (g *guesses) add(hash uint64, link uint32) {
	if next := g.next.Load(); next != nil {
		next.add(hash, link)
	}
	g.table.Load().add(hash, link)
}

func (g *guesses) remove(hash uint64, link uint32) {
	if next := g.next.Load(); next != nil {
		next.remove(hash, link)
	}
	g.table.Load().remove(hash, link)
}

// growGuesses does the share of growing that some inserted rows owe.
func (c *contents) growGuesses(s *Scratch, inserted int) {
	links := c.links.end()
	for _, x := range c.indexes {
		g := &x.guesses
		if !g.used || !g.table.Load().crowded(links) {
			continue
		}
		// One row's share can be left to later inserts, but after a batch there may be none.
		if inserted > 1 {
			x.growing.Lock()
		} else if !x.growing.TryLock() {
			continue
		}
		next := g.next.Load()
		if cmp.Or(next, g.table.Load()).crowded(links) { // a batch can outgrow the next table too
			next = newGuessTable(links)
			g.next.Store(next)
		}
		if next != nil && c.fillGuesses(s, x, next, inserted*fillStep) {
			g.table.Store(next)
			g.next.Store(nil)
		}
		x.growing.Unlock()
	}
}

// fillGuesses adds the rows of some more links, and reports whether that was all of them.
func (c *contents) fillGuesses(s *Scratch, x *tableIndex, g *guessTable, links int) (done bool) {
	var some [fillStep]uint32
	for ; links > 0 && g.filled < c.links.end(); links -= fillStep {
		n := min(fillStep, c.links.end()-g.filled)
		for i := range n {
			some[i] = g.filled + i
		}
		c.addGuesses(s, x, g, some[:n])
		g.filled += n
	}
	return g.filled >= c.links.end()
}

// addGuesses adds the rows of up to fillStep links.
func (c *contents) addGuesses(s *Scratch, x *tableIndex, g *guessTable, links []uint32) {
	var hashes [fillStep]uint64
	var found [fillStep]uint32
	n := 0
	for _, link := range links {
		v := c.current.load(link)
		if v == nil {
			continue
		}
		if key, ok, _ := x.onlyKey(&s.probe, v.row()); ok {
			hashes[n], found[n] = x.hash(key), link
			n++
		}
	}
	// Loading every window first lets their cache misses overlap.
	for _, hash := range hashes[:n] {
		atomic.LoadUint32(&g.window(hash)[0])
	}
	for i, hash := range hashes[:n] {
		g.add(hash, found[i])
	}
}

// guessInserted adds the guesses of up to fillStep rows that have been published. Like add, it looks at
// next first.
func (c *contents) guessInserted(s *Scratch, links []uint32) {
	for _, x := range c.indexes {
		if !x.guesses.used {
			continue
		}
		if next := x.guesses.next.Load(); next != nil {
			c.addGuesses(s, x, next, links)
		}
		c.addGuesses(s, x, x.guesses.table.Load(), links)
	}
}

// buildGuesses is for contents that no one else can see yet.
func (c *contents) buildGuesses(x *tableIndex) {
	if links := c.links.end(); x.guesses.used && links > 0 {
		table := newGuessTable(links)
		c.fillGuesses(new(Scratch), x, table, int(links))
		x.guesses.table.Store(table)
	}
}
