package engine

import (
	"github.com/worktable/worktable/persist/keyplan"
	"iter"
	"slices"
)

// A move is what one write does to one secondary index.
type move struct {
	index         int
	before, after keyplan.Entries
	stripes       uint64 // that a single-row write holds for it
}

// gained yields the keys that only the new version has.
func (m *move) gained() iter.Seq[string] { return only(&m.after, &m.before) }

// lost yields the keys that only the old version has.
func (m *move) lost() iter.Seq[string] { return only(&m.before, &m.after) }

func only(a, notIn *keyplan.Entries) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range a.Len() {
			if key := a.At(i); !notIn.Has(key) && !yield(key) {
				return
			}
		}
	}
}

// planMoves fills s.moves with the secondary indexes in which two versions of a row differ. Either
// version may be nil. An error means that a key of after is invalid.
func (s *Scratch) planMoves(c *contents, before, after *version) error {
	s.moves = s.moves[:0]
	for _, x := range c.indexes[1:] {
		if before != nil && after != nil && x.sameFields(before.row(), after.row()) {
			continue
		}
		// Reslicing keeps the buffers that an earlier write left in the element.
		s.moves = slices.Grow(s.moves, 1)[:len(s.moves)+1]
		m := &s.moves[len(s.moves)-1]
		m.index = x.number
		m.before.Reset()
		m.after.Reset()
		if after != nil {
			if err := x.Entries(&m.after, after.row()); err != nil {
				return err
			}
		}
		if before != nil {
			_ = x.Entries(&m.before, before.row()) // it was valid when it was written
		}
	}
	return nil
}

// An entry is a key of an index, and the link that it leads to.
type entry struct {
	index int
	key   string
	link  uint32
}

// addEntries puts in the entries that the planned moves gain. Unique keys that have an entry already
// are left as they are, and listed in s.taken. On an error it has added nothing.
func (s *Scratch) addEntries(c *contents, link uint32) error {
	s.added, s.taken = s.added[:0], s.taken[:0]
	for i := range s.moves {
		m := &s.moves[i]
		x := c.indexes[m.index]
		for key := range m.gained() {
			// A transaction that takes a write back needs only entries that are there, and must not fail.
			if !x.hasRoom() {
				if _, there := x.entries.Get(key); !there {
					s.removeAdded(c)
					return c.table.indexFull(x)
				}
			}
			held, existed := c.addEntry(s, x, key, link)
			switch {
			case !existed:
				s.added = append(s.added, entry{x.number, key, link})
			case x.Unique:
				s.taken = append(s.taken, entry{x.number, key, held})
			}
		}
	}
	return nil
}

// removeAdded undoes addEntries.
func (s *Scratch) removeAdded(c *contents) {
	for _, e := range s.added {
		c.indexes[e.index].removeEntry(e.key, e.link)
	}
}

// removeLost takes out the entries that the planned moves lose. If shared, some may be another row's.
func (s *Scratch) removeLost(c *contents, link uint32, shared bool) {
	for i := range s.moves {
		m := &s.moves[i]
		x := c.indexes[m.index]
		for key := range m.lost() {
			if shared && x.Unique {
				x.removeOwnEntry(key, link)
			} else {
				x.removeEntry(key, link)
			}
		}
	}
}

// addPrimary puts in the entry of a new row, and returns the link that it has taken for it. If the key
// has an entry already, that is a duplicate.
func (c *contents) addPrimary(s *Scratch, key string) (uint32, error) {
	primary := c.indexes[0]
	if !primary.entries.HasRoom() {
		return 0, c.table.indexFull(primary)
	}
	link, err := c.takeLink(key)
	if err != nil {
		return 0, err
	}
	if _, existed := c.addEntry(s, primary, key, link); existed {
		c.links.give(link)
		return 0, c.table.duplicate(&primary.keyPlan, key)
	}
	return link, nil
}

// removePrimary comes after the row's other entries have gone, since its link can be reused at once.
func (c *contents) removePrimary(key string, link uint32) {
	c.indexes[0].removeEntry(key, link)
	c.links.give(link)
}
