package engine

import (
	"slices"
	"strings"
	"sync"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/schema"
)

// A Span is a part of one index.
type Span struct {
	Index  int
	Bounds schema.Bounds
}

// Batches start small, for loops that stop early, and grow.
const (
	firstBatch = 32
	maxBatch   = 256
)

// manyEntries is the number of entries from which a cursor remembers a row's place, rather than
// working it out again at each of them.
const manyEntries = 16

// A Cursor walks a span on one snapshot, a batch at a time, and holds no lock in between.
type Cursor struct {
	table    *Table
	index    *index
	bounds   schema.Bounds // of the whole query
	rest     artfork.Range // what is still to be walked
	size     int
	done     bool
	snapshot *snapshot // or, in a transaction:
	tx       *txTable
	step     uint64

	scratch  Scratch
	batch    artfork.Batch
	versions []*version
	rows     []string
	places   map[*version]string
}

var cursorPool = sync.Pool{New: func() any { return new(Cursor) }}

// Open starts a walk that the caller must Close. want is how many rows it expects to use, or 0.
func (h *Handle) Open(span *Span, desc bool, want int) *Cursor {
	h.mustBeOpen()
	t := h.table
	c := t.newCursor(span, desc, want)
	switch {
	case h.tx != nil:
		c.tx = h.tx.mustUse(t)
		c.step = c.tx.step
		c.tx.loops = append(c.tx.loops, c.step)
	case h.view == nil:
		c.snapshot = t.acquire()
	default:
		// Its own hold lets the loop finish even if the view is closed meanwhile.
		if c.snapshot = h.view.snapshots[t.number]; !c.snapshot.shareIfHeld() {
			panic(t.ended("view"))
		}
	}
	return c
}

func (t *Table) newCursor(span *Span, desc bool, want int) *Cursor {
	c := cursorPool.Get().(*Cursor)
	c.table, c.index, c.bounds, c.done = t, t.indexes[span.Index], span.Bounds, span.Bounds.Empty
	c.rest = artfork.Range{Low: span.Bounds.Low, High: span.Bounds.High, Desc: desc}
	if c.size = min(want, maxBatch); want <= 0 {
		c.size = firstBatch
	}
	return c
}

// Close ends the walk.
func (c *Cursor) Close() {
	if c.tx != nil {
		i := slices.Index(c.tx.loops, c.step)
		c.tx.loops = slices.Delete(c.tx.loops, i, i+1)
	} else {
		c.table.release(c.snapshot)
	}
	clear(c.versions)
	clear(c.rows)
	c.versions, c.rows = c.versions[:0], c.rows[:0]
	c.scratch.Forget()
	c.table, c.index, c.snapshot, c.tx, c.places = nil, nil, nil, nil, nil
	cursorPool.Put(c)
}

// SkipThrough moves past key, and all that comes before it in the direction of the walk.
func (c *Cursor) SkipThrough(key string) {
	if !c.rest.Desc {
		c.rest.Low = max(c.rest.Low, key+"\x00")
	} else if key == "" {
		c.done = true
	} else if c.rest.High == "" || key < c.rest.High {
		c.rest.High = strings.Clone(key)
	}
}

// Next returns some more encoded rows, or none at the end. The slice is good until the next call.
func (c *Cursor) Next() []string {
	clear(c.rows)
	c.rows = c.rows[:0]
	for len(c.rows) == 0 && !c.done {
		if c.tx != nil && c.tx.tx.ended.Load() {
			panic(c.table.ended("transaction"))
		}
		if key, ok := c.index.Single(&c.bounds); ok {
			c.readOne(key)
		} else {
			c.readBatch()
		}
	}
	return c.rows
}

func (c *Cursor) readOne(key string) {
	c.done = true
	if key < c.rest.Low || c.rest.High != "" && key >= c.rest.High {
		return
	}
	var v *version
	if c.tx != nil {
		v = c.tx.lookup(&c.scratch, c.index, key, c.step)
	} else {
		v = c.table.lookupAt(&c.scratch, c.index, key, c.snapshot.epoch)
	}
	if v != nil {
		c.rows = append(c.rows, v.row())
	}
}

func (c *Cursor) readBatch() {
	t, batch := c.table, &c.batch
	if c.tx != nil && c.tx.vacated != nil && !c.tx.vacated[c.index.number].skip(&c.rest, c.step) {
		c.done = true
		return
	}
	moves := t.movesEnded.Load()
	batch.Reset()
	c.index.ordered.Scan(c.rest, c.size, batch)
	settled := c.index.number == 0 || t.movesBegun.Load() == moves

	// Two tight loops, so that the cache misses of many rows overlap.
	clear(c.versions)
	c.versions = slices.Grow(c.versions[:0], len(batch.Links))[:len(batch.Links)]
	t.current.loadAll(c.versions, batch.Links)
	if c.tx != nil {
		c.resolveInTransaction()
	} else {
		c.resolve(settled)
	}

	var last string
	exhausted := len(batch.Links) < c.size
	if !exhausted {
		last = c.key(len(batch.Links) - 1)
	}
	if c.tx == nil && t.ghosts.latest.Load() > c.snapshot.epoch {
		last, exhausted = c.mergeGhosts(last, exhausted)
	} else {
		rows := c.rows
		for _, v := range c.versions {
			if v != nil {
				rows = append(rows, v.row())
			}
		}
		c.rows = rows
	}
	if c.done = exhausted; !exhausted {
		c.SkipThrough(last)
	}
	c.size = min(4*c.size, maxBatch)
}

func (c *Cursor) key(i int) string { return Borrow(c.batch.Key(i)) }

// resolve turns the current versions into the snapshot's, and drops those that the entry is not for.
// If no key was on the move, a version that the snapshot sees holds every entry with its link.
func (c *Cursor) resolve(settled bool) {
	epoch, trust := c.snapshot.epoch, settled && !c.index.Multi
	for i, v := range c.versions {
		if v == nil || v.stamp > epoch {
			v = c.table.versionAt(c.batch.Links[i], epoch)
		} else if trust {
			continue
		}
		if c.versions[i] = v; !c.comesAt(v, c.key(i)) {
			c.versions[i] = nil
		}
	}
}

func (c *Cursor) resolveInTransaction() {
	if len(c.tx.writes) == 0 && !c.index.Multi {
		return
	}
	vacant := 0 // at the start of the batch
	for i, link := range c.batch.Links {
		v := c.tx.holder(&c.scratch, c.index, c.key(i), link, c.step)
		if v == nil && vacant == i {
			vacant++
		}
		if c.index.Multi && !c.comesAt(v, c.key(i)) {
			v = nil
		}
		c.versions[i] = v
	}
	if vacant == 0 || c.step != c.tx.step {
		return
	}
	if c.tx.vacated == nil {
		c.tx.vacated = make([]vacated, len(c.table.indexes))
	}
	if gaps, last := &c.tx.vacated[c.index.number], c.key(vacant-1); c.rest.Desc {
		gaps.add(last, upperEnd(&c.rest), c.step)
	} else {
		gaps.add(c.rest.Low, last+"\x00", c.step)
	}
}

// comesAt reports whether key is the place of v in the walk.
func (c *Cursor) comesAt(v *version, key string) bool {
	if v == nil {
		return false
	}
	if !c.index.Multi {
		return c.index.holds(&c.scratch, v, key)
	}
	if place, ok := c.places[v]; ok {
		return place == key
	}
	place, ok := c.index.place(&c.scratch.probe, &c.bounds, v.row())
	if ok && c.scratch.probe.Len() >= manyEntries {
		if c.places == nil {
			c.places = map[*version]string{}
		}
		c.places[v] = strings.Clone(place)
	}
	return ok && place == key
}

// place returns the key at which a row comes in a walk: its least one inside the bounds. That yields
// a row with several entries once, and makes a descending walk the reverse of an ascending one.
func (x *index) place(buffer *schema.Entries, bounds *schema.Bounds, row string) (string, bool) {
	if x.Entries(buffer, row) != nil {
		return "", false
	}
	i := buffer.Search(bounds.Low)
	if i == buffer.Len() || !bounds.Contains(buffer.At(i)) {
		return "", false
	}
	return buffer.At(i), true
}

// Contains reports whether the span has an entry of row.
func (t *Table) Contains(s *Scratch, span *Span, row string) bool {
	_, ok := t.indexes[span.Index].place(&s.probe, &span.Bounds, row)
	return ok
}

// Place returns the key at which row comes in a walk of the span, or would come were it inside.
func (t *Table) Place(s *Scratch, span *Span, row string) (string, bool) {
	key, ok := t.indexes[span.Index].place(&s.probe, &span.Bounds, row)
	if !ok && s.probe.Len() > 0 {
		key, ok = s.probe.At(0), true
	}
	return strings.Clone(key), ok
}

// mergeGhosts fills c.rows from the batch and from the entries that have left the index since the
// snapshot. It returns how far the result reaches, which many ghosts can cut short.
func (c *Cursor) mergeGhosts(last string, exhausted bool) (string, bool) {
	covered := c.rest
	if !exhausted && covered.Desc {
		covered.Low = last
	} else if !exhausted {
		covered.High = last + "\x00"
	}
	ghosts := c.table.ghostsAt(c.index, covered, c.snapshot.epoch, maxBatch)
	cut := len(ghosts) == maxBatch
	if cut {
		last, exhausted = ghosts[len(ghosts)-1].key, false
	}
	takeGhost := func() {
		if g := ghosts[0]; !c.index.Multi || c.comesAt(g.version, g.key) {
			c.rows = append(c.rows, g.version.row())
		}
		ghosts = ghosts[1:]
	}
	for i, v := range c.versions {
		if v == nil {
			continue
		}
		key := c.key(i)
		for len(ghosts) > 0 && ghosts[0].key != key && (ghosts[0].key < key) != covered.Desc {
			takeGhost()
		}
		if len(ghosts) > 0 && ghosts[0].key == key {
			ghosts = ghosts[1:]
		} else if len(ghosts) == 0 && cut {
			break
		}
		c.rows = append(c.rows, v.row())
	}
	for len(ghosts) > 0 {
		takeGhost()
	}
	return last, exhausted
}
