package engine

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
)

// A view of the past may go back to before an index was unique. Several rows can then share a key, which has no
// primary key at its end to tell them apart. They come in the order of their primary keys all the same, and always
// in one batch. A position among them holds a primary key too.

// mayShare reports whether an index can have such rows in a view, which may be nil.
func (v *viewHold) mayShare(t *Table, index int) bool {
	return v != nil && v.past != nil && index != 0 && t.plan.Indexes[index].Unique && !v.lacks(t)
}

// isShared reports whether several rows have a key in the view of the past that the query reads. A fork's own
// writes do not count, so that deleting the rows of one page does not change what its token means.
func (q *Query) isShared(key string) bool {
	h, t := q.handle, q.Table()
	var view *viewHold
	if h.view != nil {
		view = h.view.viewHold
	} else if h.tx != nil && h.tx.isFork {
		view = h.tx.base
	}
	if h.checkOpen() != nil || !view.mayShare(t, int(q.index)) || !view.snapshots[t.number].shareIfHeld() {
		return false
	}
	rows := view.snapshots[t.number].source()
	rows.overlaid, rows.step = view.past[t.number], latestStep
	c := rows.open(&Span{Index: int(q.index), Bounds: keyplan.Bounds{Low: key, High: justAfter(key)}}, false, 0)
	defer c.Close()
	c.byLink = false
	c.enterPart()
	c.readOne(key)
	return len(c.rows) > 1
}

// positionAt returns the position of a row that comes at key.
func (q *Query) positionAt(s *Scratch, key, row string) *position {
	p := &position{key: strings.Clone(key)}
	if q.isShared(p.key) {
		primary, err := s.primaryKey(q.Table(), row)
		p.primary, p.shared = strings.Clone(primary), err == nil
	}
	return p
}

// precedesSharer reports whether a walk meets p before a stored row that comes at p's key.
func (p *position) precedesSharer(s *Scratch, t *Table, row string, desc bool) bool {
	if !p.shared {
		return false
	}
	primary, _ := s.primaryKey(t, row) // a stored row's keys are valid
	return primary != p.primary && (primary > p.primary) != desc
}

// comparePrimaries orders two stored rows by their primary keys.
func (t *Table) comparePrimaries(s *Scratch, a, b string) int {
	first, _ := s.primaryKey(t, a)
	first = strings.Clone(first)
	second, _ := s.primaryKey(t, b)
	return strings.Compare(first, second)
}

func (c *Cursor) sortSharers(rows []string) {
	if len(rows) < 2 {
		return
	}
	slices.SortFunc(rows, func(a, b string) int { return c.contents.table.comparePrimaries(&c.scratch, a, b) })
	if c.desc {
		slices.Reverse(rows)
	}
}

// sortLastSharers sorts those at the end of some rows that come at key.
func (c *Cursor) sortLastSharers(rows []string, key string) {
	first := len(rows)
	for first > 0 && c.placeOf(rows[first-1]) == key {
		first--
	}
	c.sortSharers(rows[first:])
}

// dropPassedSharers follows a batch of a walk that has started among the rows of one key.
func (c *Cursor) dropPassedSharers() {
	p, passed := c.amongSharers, 0
	if len(c.rows) > 0 {
		c.amongSharers = nil
	}
	for _, row := range c.rows {
		if c.placeOf(row) != p.key || p.precedesSharer(&c.scratch, c.contents.table, row, c.desc) {
			break
		}
		passed++
	}
	c.rows = slices.Delete(c.rows, 0, passed)
}

// takeSharers adds the rows that have a unique key beside the one that a look-up has found, which may be nil.
func (c *Cursor) takeSharers(key string, found *version) {
	var few [2]*version
	taken := append(few[:0], found)
	for w := c.overlaid; w != nil; w = w.overlay.past {
		if len(w.writes.changes) == 0 {
			continue
		}
		link, ok := w.privateIndex(c.index.number).entryOf(key)
		for others := w.duplicates.of(c.index.number, key); ok; link, others = others[0], others[1:] {
			if v := c.seenAs(w, link); !slices.Contains(taken, v) && c.comesAt(v, key) {
				taken = append(taken, v)
				c.take(noLink, v)
			}
			if len(others) == 0 {
				break
			}
		}
	}
	c.sortSharers(c.rows)
}

// seenAs returns the version that the cursor sees of a private row, which a fork over w may have written again.
func (c *Cursor) seenAs(w *txTable, link uint32) *version {
	if w == c.overlaid {
		return w.versionAt(link, c.step)
	}
	v := w.versionAt(link, latestStep)
	if v == nil {
		return nil
	}
	key, _ := c.scratch.primaryKey(w.table, v.row()) // it was valid when it was written
	return c.lookup(&c.scratch, c.contents.indexes[0], strings.Clone(key))
}
