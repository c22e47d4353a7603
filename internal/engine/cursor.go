package engine

import (
	"strings"
	"sync"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
)

// Batches start small, for loops that stop early, and grow.
const (
	firstBatch = 32
	maxBatch   = 256
)

// A Cursor walks a span as one snapshot or transaction sees it, a batch at a time, and holds no lock in
// between.
type Cursor struct {
	source
	index *tableIndex
	span  Span
	desc  bool
	size  int // of the next batch

	nextPart int            // the number of the part after this one
	part     keyplan.Bounds // that is being walked
	rest     artfork.Range  // what is left of it
	inPart   bool           // something may be left
	last     []byte         // with hasLast, the key at which the last batch ended; rest still includes it
	hasLast  bool
	passed   int // entries that led to no row

	scratch   Scratch
	batch     artfork.Batch
	versions  []*version
	rows      []string
	spareRows []string // for merging an overlay's rows into those
	places    map[*version]knownPlace
}

var cursorPool = sync.Pool{New: func() any { return new(Cursor) }}

// Open starts a walk that the caller must Close. want is how many rows it expects to use, or 0.
func (h *Handle) Open(span *Span, desc bool, want int) *Cursor {
	return h.source().open(span, desc, want)
}

// open hands the source over to a cursor.
func (s source) open(span *Span, desc bool, want int) *Cursor {
	c := cursorPool.Get().(*Cursor)
	c.source, c.passed = s, 0
	c.restart(span, desc, want)
	return c
}

// restart begins another walk of the same source.
func (c *Cursor) restart(span *Span, desc bool, want int) {
	c.index, c.span, c.desc = c.contents.indexes[span.Index], *span, desc
	c.inPart, c.hasLast, c.nextPart, c.places = false, false, 0, nil
	if c.partsDescend() {
		c.nextPart = span.partCount() - 1
	}
	c.size = min(want, maxBatch)
	if want <= 0 {
		c.size = firstBatch
	}
}

// Close ends the walk.
func (c *Cursor) Close() {
	c.release()
	clear(c.versions)
	clear(c.rows)
	c.versions, c.rows = c.versions[:0], c.rows[:0]
	c.scratch.Forget()
	// The keys of a span may lie in its query's memory, and would keep that query's view from being collected.
	c.span, c.part, c.rest = Span{}, keyplan.Bounds{}, artfork.Range{}
	c.source, c.index, c.places = source{}, nil, nil
	cursorPool.Put(c)
}

func (c *Cursor) partsDescend() bool { return c.desc != c.span.backwards() }

// enterPart moves on to the next part, if there is one.
func (c *Cursor) enterPart() bool {
	if c.nextPart < 0 || c.nextPart >= c.span.partCount() {
		return false
	}
	c.part = c.span.part(c.nextPart)
	c.rest, c.inPart = artfork.Range{Low: c.part.Low, High: c.part.High, Desc: c.desc}, true
	if c.partsDescend() {
		c.nextPart--
	} else {
		c.nextPart++
	}
	return true
}

// seek returns the first key in r that may be a row's. No row's key lies before it. It is good until the
// cursor is used again.
func (c *Cursor) seek(r artfork.Range) (key string, ok bool) {
	if c.owner != nil {
		c.enter()
		defer c.leave()
	}
	c.batch.Reset()
	c.index.ordered.Scan(r, 1, &c.batch)
	ok = len(c.batch.Links) > 0
	if ok {
		key = c.key(0)
	}
	if c.snapshot != nil && c.snapshot.hasGhosts(c.index.number) {
		ghosts := c.snapshot.ghostsIn(c.index.number, r, 1)
		if len(ghosts) > 0 && (!ok || (ghosts[0].key < key) != r.Desc) {
			key, ok = ghosts[0].key, true
		}
	}
	return c.seekPrivate(c.overlaid, r, key, ok)
}

// StartAfter skips key, and all that comes before it in the walk. It must come before Next.
func (c *Cursor) StartAfter(key string) {
	if c.span.Parts != nil {
		c.nextPart = c.span.Parts.Below(key)
		if !c.span.contains(key) {
			if c.partsDescend() {
				c.nextPart--
			}
			return
		}
	}
	if c.enterPart() {
		c.skipThrough(key)
	}
}

func (c *Cursor) skipThrough(key string) {
	switch {
	case !c.desc:
		c.rest.Low = max(c.rest.Low, justAfter(key))
	case key == "":
		c.inPart = false
	case key < upperEnd(c.rest.High):
		c.rest.High = strings.Clone(key)
	}
}

// Next returns some more encoded rows, or none at the end. The slice is good until the next call.
func (c *Cursor) Next() []string {
	clear(c.rows)
	c.rows = c.rows[:0]
	if c.owner != nil {
		c.enter()
		defer c.leave()
	}
	for len(c.rows) == 0 {
		// Most walks end with their first batch, and never need this copy of its last key.
		if c.hasLast {
			c.hasLast = false
			c.skipThrough(borrow.String(c.last))
		}
		if !c.inPart && c.span.backwards() && !c.desc && c.overlaid == nil {
			c.leapParts()
		}
		if !c.inPart && !c.enterPart() {
			break
		}
		if key, ok := c.index.Single(&c.part); ok {
			c.readOne(key)
		} else if c.overlaid != nil {
			c.readOverlaid(c.overlaid, c.step)
		} else {
			c.readBatch()
		}
	}
	return c.rows
}

func (c *Cursor) readOne(key string) {
	c.inPart = false
	if key < c.rest.Low || key >= upperEnd(c.rest.High) {
		return
	}
	v := c.lookup(&c.scratch, c.index, key)
	if v != nil && (c.span.Parts == nil || c.comesAt(v, key)) {
		c.rows = append(c.rows, v.row())
	}
}

// manyEntries is the number of entries from which a cursor remembers a row's place, rather than
// working it out again at each of them.
const manyEntries = 16

type knownPlace struct {
	key string
	ok  bool // the row is in the span at all
}

// comesAt reports whether key is the place of v, which may be nil, in the walk.
func (c *Cursor) comesAt(v *version, key string) bool {
	if v == nil || !c.index.Multi || c.span.Parts == nil && c.index.OnePerRow(&c.part) {
		return c.index.holds(&c.scratch, v, key)
	}
	if place, ok := c.places[v]; ok {
		return place.key == key && place.ok
	}
	place, ok := c.contents.table.placeOf(&c.scratch, &c.span, v.row())
	if c.scratch.probe.Len() >= manyEntries {
		if c.places == nil {
			c.places = map[*version]knownPlace{}
		}
		c.places[v] = knownPlace{strings.Clone(place), ok}
	}
	return ok && place == key
}

// count walks to the end and returns the number of rows.
func (c *Cursor) count() (n int) {
	for rows := c.Next(); len(rows) > 0; rows = c.Next() {
		n += len(rows)
	}
	return n
}

// collect walks to the end and returns the rows.
func (c *Cursor) collect() (all []string) {
	for rows := c.Next(); len(rows) > 0; rows = c.Next() {
		all = append(all, rows...)
	}
	return all
}
