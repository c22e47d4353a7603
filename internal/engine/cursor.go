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
	work     int // in the units of rowset.go

	amongSharers *position // at whose key the walk starts, until it has passed that; see sharers.go

	scratch   Scratch
	batch     artfork.Batch
	versions  []*version
	rows      []string
	spareRows []string // for merging an overlay's rows into those
	byLink    bool     // the rows are wanted in links instead
	links     []uint32
	dead      []deadEntry
	sliceState
	listingState
}

var cursorPool = sync.Pool{New: func() any { return new(Cursor) }}

// Open starts a walk that the caller must Close. want is how many rows it expects to use, or 0.
func (h *Handle) Open(span *Span, desc bool, want int) *Cursor {
	return h.source().open(span, desc, want)
}

// open hands the source over to a cursor.
func (s source) open(span *Span, desc bool, want int) *Cursor {
	c := cursorPool.Get().(*Cursor)
	c.source, c.passed, c.work, c.walks = s, 0, 0, 0
	c.restart(span, desc, want)
	return c
}

// restart begins another walk of the same source.
func (c *Cursor) restart(span *Span, desc bool, want int) {
	if c.span.Index != span.Index {
		c.known = nil
	}
	c.index, c.span, c.desc = c.contents.indexes[span.Index], *span, desc
	c.inPart, c.hasLast, c.nextPart, c.fromListing, c.amongSharers = false, false, 0, nil, nil
	c.restartSlices()
	if desc {
		c.nextPart = span.partCount() - 1
	}
	c.size = min(want, maxBatch)
	if want <= 0 {
		c.size = firstBatch
	}
}

// Close ends the walk.
func (c *Cursor) Close() {
	c.closeBehind()
	c.release()
	c.forgetRows()
	// The keys of a span may lie in its query's memory, and would keep that query's view from being collected.
	c.span, c.part, c.rest, c.listingState = Span{}, keyplan.Bounds{}, artfork.Range{}, listingState{}
	c.source, c.index, c.startedAfter = source{}, nil, ""
	cursorPool.Put(c)
}

// forgetRows keeps a cursor that is put aside from holding on to versions.
func (c *Cursor) forgetRows() {
	clear(c.versions)
	clear(c.rows)
	c.versions, c.rows, c.known = c.versions[:0], c.rows[:0], nil
	c.scratch.Forget()
}

// enterPart moves on to the next part, if there is one.
func (c *Cursor) enterPart() bool {
	if c.nextPart < 0 || c.nextPart >= c.span.partCount() {
		return false
	}
	c.part = c.span.part(c.nextPart)
	c.rest, c.inPart = artfork.Range{Low: c.part.Low, High: c.part.High, Desc: c.desc}, true
	if c.desc {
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
	if c.snapshot != nil {
		var one [1]deadEntry
		if dead := c.snapshot.appendDead(one[:0], c.index.number, r, 1); len(dead) > 0 && (!ok || (dead[0].Key < key) != r.Desc) {
			key, ok = dead[0].Key, true
		}
	}
	return c.seekPrivate(c.overlaid, r, key, ok)
}

// startBehind skips a position, and all that comes before it in the walk. It must come before Next.
func (c *Cursor) startBehind(p position) {
	key := p.key
	c.hasAllLinks, c.startedAfter = false, key
	if c.span.Parts != nil {
		var inside bool
		if c.nextPart, inside = c.span.find(key); !inside {
			if c.desc {
				c.nextPart--
			}
			return
		}
	}
	switch {
	case !c.enterPart():
	case !p.shared:
		c.skipThrough(key)
	case c.desc:
		c.amongSharers = new(p)
		c.skipThrough(justAfter(key))
	default:
		c.amongSharers, c.rest.Low = new(p), max(c.rest.Low, key)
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
	c.read(false)
	return c.rows
}

// nextLinks is Next for the links of the rows, in a source that has them. Mostly it touches no row. One walk
// cannot use both.
func (c *Cursor) nextLinks() []uint32 {
	c.read(true)
	return c.links
}

// exhausted reports whether the walk is known to be at its end.
func (c *Cursor) exhausted() bool {
	return !c.inPart && (c.nextPart < 0 || c.nextPart >= c.span.partCount())
}

// take adds a row to those that the cursor is about to return.
func (c *Cursor) take(link uint32, v *version) {
	if c.notesLinks {
		c.met.add(link)
	}
	if c.byLink {
		c.links = append(c.links, link)
	} else {
		c.rows = append(c.rows, v.row())
	}
}

func (c *Cursor) taken() int { return len(c.rows) + len(c.links) }

func (c *Cursor) read(byLink bool) {
	clear(c.rows)
	c.rows, c.links, c.byLink = c.rows[:0], c.links[:0], byLink
	if c.owner != nil {
		c.enter()
		defer c.leave()
	}
	for c.taken() == 0 {
		// Most walks end with their first batch, and never need this copy of its last key.
		if c.hasLast {
			c.hasLast = false
			c.skipThrough(borrow.String(c.last))
		}
		if !c.inPart && c.span.Parts != nil && !c.desc && c.overlaid == nil {
			c.leapParts()
		}
		if !c.inPart && !c.enterPart() {
			break
		}
		if key, ok := c.index.Single(&c.part); ok {
			c.readOne(key)
		} else if c.overlaid != nil {
			c.readOverlaid(c.overlaid, c.step)
		} else if len(c.fromListing) > 0 || c.findListed() {
			c.readListed()
		} else {
			c.readBatch()
			c.noteBatch()
		}
		if c.amongSharers != nil {
			c.dropPassedSharers()
		}
	}
}

func (c *Cursor) readOne(key string) {
	c.inPart = false
	if key < c.rest.Low || key >= upperEnd(c.rest.High) {
		return
	}
	var link uint32
	var v *version
	if c.work += lookupWork; c.hasLinks() {
		link, v = c.snapshot.find(&c.scratch, c.index.number, key)
	} else {
		v = c.lookup(&c.scratch, c.index, key)
	}
	if v != nil && (c.atEveryEntry() || c.comesAt(v, key)) {
		c.take(link, v)
	}
	if c.overlaid != nil && c.index.number != 0 {
		c.takeSharers(key, v)
	}
}

// count returns the number of rows that are left, and may stop once it has counted enough.
func (c *Cursor) count(enough int) (n int) {
	for n < enough && !c.exhausted() {
		c.read(c.hasLinks())
		n += c.taken()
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
