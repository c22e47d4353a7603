package engine

import (
	"unsafe"

	"github.com/worktable/worktable/internal/hashtable"
	"github.com/worktable/worktable/wal/borrow"
)

// A Probe is the short way of shortread.go in steps that are small enough to be inlined. The generated getter of a
// small flat row strings them together, and compares the key itself. Its usual case then makes no call, and reads no
// description of the key. Whatever it cannot settle, it leaves to the Handle.
type Probe struct {
	handle   *Handle
	contents *contents
}

// Probe starts a point read, and reports whether the short way is open.
func (h *Handle) Probe() (Probe, bool) { return Probe{h, h.table.contents.Load()}, h.table.direct() }

// InSequence returns the likely link of an integer primary key, if it has one.
func (p Probe) InSequence(key uint64) (link uint32, ok bool) { return p.contents.sequence.link(key) }

// Place returns that of a hash in a unique index.
func (p Probe) Place(index int, hash uint64) hashtable.Place {
	return p.contents.indexes[index].hashed.Place(hash)
}

// Lacks reports whether a key is absent, given that nothing in its place matches.
func (p Probe) Lacks(index int, place hashtable.Place) bool {
	return !place.Overflows() && p.handle.lacks(p.contents, index)
}

// Current is a version that was its link's current one a moment ago.
type Current version

// Load takes any number, and returns nil if that is no row's link.
// It is directory.load again, since one more layer would keep it from being inlined.
func (p Probe) Load(link uint32) *Current {
	if chunks := p.contents.current.chunks.Load(); chunks != nil && int(link>>chunkBits) < len(*chunks) {
		if c := (*chunks)[link>>chunkBits].Load(); c != nil {
			return (*Current)(c[link%(1<<chunkBits)].Load())
		}
	}
	return nil
}

// Shows reports whether a reader outside views and transactions may have a version. It is false in those, whose
// handles leave a bit in the stamp that puts it above every epoch. That spares a branch.
func (p Probe) Shows(c *Current) bool {
	return (c.stamp|liveBit)^p.handle.live <= p.handle.table.shownEpoch.Load()
}

// SeesInScope is Shows for a view or a transaction.
func (p Probe) SeesInScope(link uint32, c *Current) bool {
	return p.handle.seesInScope(link, (*version)(c))
}

// Row returns the encoded row.
func (c *Current) Row() string { return borrow.At(unsafe.Pointer(&c.first), int(c.size)) }
