package engine

import "sync/atomic"

// A sequence finds links with no hash table. Integer primary keys that are given one after another, as
// automatic ones are, get their links one after another too. So a key less the first key is its link,
// which spares a read one of its three cache misses.
//
// A row keeps its link for life, so deletes and reused links do not disturb the rows that are left.
type sequence struct {
	first atomic.Uint64 // the key of link 0
	// end is above the links that are worth trying. Readers load it, so it changes only twice: when the
	// sequence starts, and if too many rows stray from it.
	end atomic.Uint64
}

// link returns false for a key outside the sequence.
func (q *sequence) link(key uint64) (uint32, bool) {
	link := key - q.first.Load()
	return uint32(link), link < q.end.Load()
}

// extendSequence notes the key of a link that is given for the first time. Concurrent inserts swap a few
// links, so it ends the sequence only when more than one in sixteen has strayed.
func (c *contents) extendSequence(key string, link uint32) {
	q, primary := &c.sequence, c.indexes[0]
	if primary.form != integerKey {
		return
	}
	value := primary.valueOf(key)
	switch expected, ok := q.link(value); {
	case link == 0:
		q.first.Store(value)
		q.end.Store(maxLinks)
	case q.end.Load() != maxLinks || ok && expected == link:
	case c.links.strays.Add(1) > 16+link/16:
		q.end.Store(uint64(link))
	}
}

// findSequence looks for one in contents that were filled in directly, by a sample of their rows.
func (c *contents) findSequence() {
	const samples = 64
	primary, links := c.indexes[0], uint64(c.links.end())
	if primary.form != integerKey {
		return
	}
	votes, rows := map[uint64]int{}, 0
	for i := range uint64(samples) {
		link := i * links / samples
		if v := c.current.load(uint32(link)); v != nil {
			votes[primary.integer(v.row())-link]++
			rows++
		}
	}
	for first, count := range votes {
		if 4*count >= 3*rows {
			c.sequence.first.Store(first)
			c.sequence.end.Store(maxLinks)
		}
	}
}
