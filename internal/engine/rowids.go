package engine

import (
	"math"
	"math/bits"
	"slices"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/wal/borrow"
)

// rowIDs gives small numbers to the rows of one table, as one source sees them, so that a set of rows can be a
// bitmap. In a snapshot a row's ID is its link, which an index gives without touching the row. Transactions and
// overlays have links of their own, so there each row gets the next number when it is first met.
type rowIDs struct {
	source
	table    *Table
	numbered rowNumbers
	versions []*version
}

// noID stands for a row that is not in the source, such as one from a watch's feed.
const noID = math.MaxUint32

func (r *rowIDs) row(id uint32) string {
	if r.hasLinks() {
		return r.snapshot.versionAt(id).row()
	}
	return r.numbered.rows[id]
}

// warm lets the cache misses of some rows overlap, before they are used.
func (r *rowIDs) warm(ids []uint32) {
	if r.hasLinks() && len(ids) > 1 {
		r.versions = slices.Grow(r.versions, len(ids))[:len(ids)]
		r.contents.current.loadAll(r.versions, ids)
		prefetch.Objects(r.versions)
		clear(r.versions)
		r.versions = r.versions[:0]
	}
}

// warmKeys is warm for the rows that have some primary keys. It overwrites the batch's links.
func (r *rowIDs) warmKeys(keys *artfork.Batch) {
	if primary := r.contents.indexes[0]; r.hasLinks() {
		for i := range keys.Links {
			keys.Links[i] = primary.hashed.First(primary.hash(borrow.String(keys.Key(i))))
		}
		r.warm(keys.Links)
	}
}

// appendRows adds the rows of some IDs to out.
func (r *rowIDs) appendRows(out []string, ids []uint32) []string {
	r.warm(ids)
	for _, id := range ids {
		out = append(out, r.row(id))
	}
	return out
}

// next is Cursor.Next for IDs. The caller may change the slice, which is good until the cursor is used again.
func (r *rowIDs) next(c *Cursor) []uint32 {
	if r.hasLinks() {
		return c.nextLinks()
	}
	c.links = c.links[:0]
	for _, row := range c.Next() {
		c.links = append(c.links, r.numbered.number(row))
	}
	return c.links
}

// find returns the row with a primary key, or "".
func (r *rowIDs) find(s *Scratch, key string) (id uint32, row string) {
	if r.hasLinks() {
		link, v := r.snapshot.find(s, 0, key)
		return link, v.row()
	}
	v := r.lookupPrimary(s, key)
	if v == nil {
		return noID, ""
	}
	return r.numbered.number(v.row()), v.row()
}

// rowNumbers numbers rows from 0 in the order in which they are met. It knows them by their addresses.
type rowNumbers struct {
	rows  []string
	slots []uint32 // a hash table of numbers plus one, at most half full
}

func (n *rowNumbers) number(row string) uint32 {
	n.reserve(1)
	slot := n.slotOf(row)
	if *slot == 0 {
		n.rows = append(n.rows, row)
		*slot = uint32(len(n.rows))
	}
	return *slot - 1
}

// reserve makes room in the hash table for more rows.
func (n *rowNumbers) reserve(more int) {
	if rows := len(n.rows) + more; 2*rows > len(n.slots) {
		n.slots = make([]uint32, 2<<bits.Len(uint(max(rows, 16))))
		for i, row := range n.rows {
			*n.slotOf(row) = uint32(i + 1)
		}
	}
}

func (n *rowNumbers) slotOf(row string) *uint32 {
	address := addressOf(row)
	for i := address.hash(); ; i++ {
		slot := &n.slots[i&uint64(len(n.slots)-1)]
		if *slot == 0 || addressOf(n.rows[*slot-1]) == address {
			return slot
		}
	}
}

// An idSet is a set of IDs that keeps the order in which they were added. Emptying it costs what filling it
// did, so its bitmap is worth reusing even for a few rows of a large table.
type idSet struct {
	list   []uint32
	bitmap []uint64
}

func (s *idSet) has(id uint32) bool { return s.bit(id) != 0 }

// add reports whether the ID is new.
func (s *idSet) add(id uint32) bool {
	if s.has(id) {
		return false
	}
	if word := int(id / 64); word >= len(s.bitmap) {
		s.bitmap = append(s.bitmap, make([]uint64, word+1-len(s.bitmap))...)
	}
	s.bitmap[id/64] |= 1 << (id % 64)
	s.list = append(s.list, id)
	return true
}

func (s *idSet) addAll(ids []uint32) {
	n, bitmap := len(s.list), s.bitmap
	list := slices.Grow(s.list, len(ids))[:n+len(ids)]
	for _, id := range ids {
		if int(id/64) >= len(bitmap) {
			bitmap = append(bitmap, make([]uint64, int(id/64)+1-len(bitmap))...)
		}
		// Here and in keep, an ID is written and then perhaps not counted, which spares a branch that is hard to predict.
		word := bitmap[id/64]
		list[n], bitmap[id/64] = id, word|1<<(id%64)
		n += int(^word >> (id % 64) & 1)
	}
	s.list, s.bitmap = list[:n], bitmap
}

// bit returns 1 if the set has an ID, and otherwise 0.
func (s *idSet) bit(id uint32) int {
	if int(id/64) >= len(s.bitmap) {
		return 0
	}
	return int(s.bitmap[id/64] >> (id % 64) & 1)
}

// keep filters ids in place, and leaves those that are inside the set, or else those that are outside.
func (s *idSet) keep(ids []uint32, inside bool) []uint32 {
	n, flip := 0, 1
	if inside {
		flip = 0
	}
	for _, id := range ids {
		ids[n] = id
		n += s.bit(id) ^ flip
	}
	return ids[:n]
}

func (s *idSet) count(ids []uint32) (n int) {
	for _, id := range ids {
		n += s.bit(id)
	}
	return n
}

func (s *idSet) reset() {
	if len(s.list) > len(s.bitmap)/4 {
		clear(s.bitmap)
	} else {
		for _, id := range s.list {
			s.bitmap[id/64] = 0
		}
	}
	s.list = s.list[:0]
}
