package engine

import (
	"slices"
	"strings"
)

// droppedEntries lists the entries that a transaction's private versions have had and let go of. No other
// reader needs those, so they come out while the transaction is still open. Its memory then follows the
// rows that it writes, and not how often it writes them.
type droppedEntries struct {
	list     []entry
	kept     int  // how many the last removal had to leave
	possible bool // a private version has been replaced
}

// fewestDropped is how many entries are worth a removal.
const fewestDropped = 32

// note lists the entries that the planned moves lose.
func (d *droppedEntries) note(s *Scratch, link uint32) {
	d.possible = true
	for i := range s.moves {
		m := &s.moves[i]
		for _, k := range m.lost {
			d.list = append(d.list, entry{m.index, strings.Clone(k.key), link})
		}
	}
}

// removeDropped takes out the entries that nothing can need any more, once enough have gathered to pay for
// looking at them. It runs between operations, since undoing one needs the entries of what it replaced.
func (w *txTable) removeDropped(s *Scratch) {
	d := &w.dropped
	if len(d.list) < 2*d.kept+fewestDropped {
		return
	}
	d.list = slices.DeleteFunc(d.list, func(e entry) bool {
		x, change := w.contents.indexes[e.index], &w.writes.changes[w.writes.find(e.link)]
		switch {
		case x.holds(s, change.after, e.key) || x.holds(s, change.before, e.key):
			// The entry goes or stays with that version.
		case w.loopFinds(s, x, e.key, e.link) || len(w.duplicates.of(e.index, e.key)) > 0:
			return false
		default:
			x.removeOwnEntry(x.withHash(e.key), e.link)
		}
		return true
	})
	d.kept = len(d.list)
}

// removeAllDropped is for a transaction that has ended.
func (w *txTable) removeAllDropped(s *Scratch) {
	c := w.contents
	for _, e := range w.dropped.list {
		if x := c.indexes[e.index]; !x.holds(s, c.current.load(e.link), e.key) {
			x.removeOwnEntry(x.withHash(e.key), e.link)
		}
	}
}
