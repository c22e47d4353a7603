package engine

import (
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
)

// A move is what one write does to one secondary index.
type move struct {
	index         int
	before, after keyplan.Entries
	gained, lost  []hashedKey // the keys that only after has, and those that only before has
	stripes       uint64      // of those keys, if the index is unique
}

// compare works out the rest of a move from before and after.
func (m *move) compare(x *keyPlan) {
	m.gained, m.lost, m.stripes = m.gained[:0], m.lost[:0], 0
	if m.after.Len() > 0 {
		m.list(&m.gained, x, &m.after, &m.before)
	}
	if m.before.Len() > 0 {
		m.list(&m.lost, x, &m.before, &m.after)
	}
}

func (m *move) list(out *[]hashedKey, x *keyPlan, keys, notIn *keyplan.Entries) {
	for i := range keys.Len() {
		k := hashedKey{key: keys.At(i)}
		if notIn.Len() > 0 && notIn.Has(k.key) {
			continue
		}
		if x.Unique {
			k.hash = x.hash(k.key)
			m.stripes |= 1 << stripeNumber(k.hash)
		}
		*out = append(*out, k)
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
		m.compare(&x.keyPlan)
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
		for _, k := range m.gained {
			// A transaction that takes a write back needs only entries that are there, and must not fail.
			if !x.hasRoom() {
				if _, there := x.entries.Get(k.key); !there {
					s.removeAdded(c)
					return c.table.indexFull(x)
				}
			}
			held, existed := c.addEntry(s, x, k, link)
			switch {
			case !existed:
				s.added = append(s.added, entry{x.number, k.key, link})
			case x.Unique:
				s.taken = append(s.taken, entry{x.number, k.key, held})
			}
		}
	}
	return nil
}

// removeAdded undoes addEntries.
func (s *Scratch) removeAdded(c *contents) {
	for _, e := range s.added {
		x := c.indexes[e.index]
		x.removeEntry(x.withHash(e.key), e.link)
	}
}

// removeLost takes out the entries that the planned moves lose. If shared, some may be another row's.
func (s *Scratch) removeLost(c *contents, link uint32, shared bool) {
	for i := range s.moves {
		m := &s.moves[i]
		x := c.indexes[m.index]
		for _, key := range m.lost {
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
func (c *contents) addPrimary(s *Scratch, k hashedKey) (uint32, error) {
	primary := c.indexes[0]
	if !primary.entries.HasRoom() {
		return 0, c.table.indexFull(primary)
	}
	link, err := c.takeLink(k.key)
	if err != nil {
		return 0, err
	}
	if _, existed := c.addEntry(s, primary, k, link); existed {
		c.links.give(link)
		return 0, c.table.duplicate(&primary.keyPlan, k.key)
	}
	return link, nil
}

// removePrimary comes after the row's other entries have gone, since its link can be reused at once.
func (c *contents) removePrimary(key hashedKey, link uint32) {
	c.indexes[0].removeEntry(key, link)
	c.links.give(link)
}
