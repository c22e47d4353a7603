package engine

import (
	"fmt"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
)

// In an index on a slice or map, a row can have many entries in a span, and comes at the first of them. Working
// that place out takes all of the row's keys. This file has the ways in which a cursor avoids it.

// sliceState is what a cursor knows of such rows.
type sliceState struct {
	// repeats lets a row come at each of its entries, for a caller that only makes a set.
	repeats bool

	// An ascending walk of a snapshot notes each link that it meets. Once that includes the links from before
	// the walk's start, a link that is new is at its first entry.
	notesLinks, hasAllLinks bool
	met                     idSet
	startedAfter            string
	behind                  *Cursor // goes back from there

	known    map[*version]*knownRow
	walks    int    // the number of restarts
	spanName string // for the gaps that hold only for this span; made when needed
	repeated int    // entries that were a row's, but not its first

	survey   survey
	surveyed []byte // room for the place of a row
}

// manyEntries is the number of entries from which a cursor remembers what it has worked out of a row.
const manyEntries = 16

type knownRow struct {
	entries keyplan.Entries // empty unless they are asked for one by one
	place   string
	inSpan  bool
	walk    int // for which the place holds
}

func (c *Cursor) restartSlices() {
	c.closeBehind()
	c.met.reset()
	c.repeats, c.spanName, c.repeated, c.survey = false, "", 0, survey{}
	c.walks++
	c.notesLinks = c.index.Multi && !c.desc && c.hasLinks() && (c.span.Parts != nil || !c.index.OnePerRow(&c.span.Bounds))
	c.hasAllLinks = c.notesLinks
}

func (c *Cursor) closeBehind() {
	if c.behind != nil {
		c.behind.Close()
		c.behind = nil
	}
}

// eachSource yields every hold that the cursor has.
func (c *Cursor) eachSource(yield func(*source)) {
	for ; c != nil; c = c.behind {
		yield(&c.source)
	}
}

// allowRepeats must come before Next.
func (c *Cursor) allowRepeats() {
	c.repeats, c.notesLinks, c.hasAllLinks = c.hasLinks(), false, false
}

// atEveryEntry reports whether a row comes at whichever of its entries the cursor meets.
func (c *Cursor) atEveryEntry() bool {
	return !c.index.Multi || c.repeats || c.span.Parts == nil && c.index.OnePerRow(&c.part)
}

// comesAt reports whether key is the place of v, which may be nil, in the walk.
func (c *Cursor) comesAt(v *version, key string) bool {
	if v == nil || c.atEveryEntry() {
		return c.holds(v, key)
	}
	if known := c.known[v]; known != nil && known.walk == c.walks {
		return known.inSpan && known.place == key
	}
	if comes, sure := c.comesAtByFewKeys(v, key); sure {
		return comes
	}
	place, inSpan := c.contents.table.placeOf(&c.scratch, &c.span, v.row())
	if known := c.remember(v, &c.scratch.probe.Entries); known != nil {
		known.place, known.inSpan, known.walk = strings.Clone(place), inSpan, c.walks
	}
	return inSpan && place == key
}

// quickRow is the size up to which it costs little to find a row's fields again at each of its entries.
const quickRow = 2048

// comesAtByFewKeys is comesAt that stops at the first entry which comes earlier. Late in a walk that is mostly the
// first of all. It gives up on a row that is worth remembering.
func (c *Cursor) comesAtByFewKeys(v *version, key string) (comes, sure bool) {
	if v.size > quickRow {
		return false, false
	}
	built, holds := 0, false
	stopped := c.index.AnyEntry(&c.scratch.probe.Entries, v.row(), func(entry string) bool {
		built++
		order := c.span.compare(entry, key)
		holds = holds || order == 0
		return built == manyEntries || order < 0 && c.span.contains(entry)
	})
	c.work += keyWork * built
	return holds && !stopped, built < manyEntries
}

// holds reports whether v, which may be nil, has an entry with this key.
func (c *Cursor) holds(v *version, key string) bool {
	x := c.index
	// A first walk of one element meets no row twice.
	if v == nil || !x.Multi || c.walks == 1 && c.span.Parts == nil && x.OnePerRow(&c.part) {
		c.work += keyWork
		return x.holds(&c.scratch, v, key)
	}
	if known := c.known[v]; known != nil && known.entries.Len() > 0 {
		return known.entries.Has(key)
	}
	entries := &c.scratch.probe.Entries
	_ = x.Entries(entries, v.row()) // a stored row's keys are valid
	held := entries.Has(key)
	if known := c.remember(v, entries); known != nil {
		known.entries, *entries = *entries, keyplan.Entries{}
	}
	return held
}

// remember follows the working out of a row's entries. It returns nil unless they are many.
func (c *Cursor) remember(v *version, entries *keyplan.Entries) *knownRow {
	c.work += entriesWork(c.index.IndexPlan, entries)
	if entries.Len() < manyEntries {
		return nil
	}
	if c.known == nil {
		c.known = map[*version]*knownRow{}
	}
	if c.known[v] == nil {
		c.known[v] = new(knownRow)
	}
	return c.known[v]
}

// worthCatchingUp is the work of a walk below which it has no hope to catch up. A page mostly ends before that.
const worthCatchingUp = 1 << 14

// catchUp spends some work on the links from before the walk's start. It is given what passing over later entries
// of rows has cost, so a page that meets few of those pays little, and one that meets many soon needs no keys.
func (c *Cursor) catchUp(work int) {
	if c.work < worthCatchingUp {
		return
	}
	if c.behind == nil {
		c.behind = c.share().open(&c.span, true, maxBatch)
		c.behind.allowRepeats()
		c.behind.startBehind(position{key: justAfter(c.startedAfter)})
	}
	for goal := c.behind.work + work; c.behind.work < goal && !c.behind.exhausted(); {
		c.met.addAll(c.behind.nextLinks())
	}
	if c.hasAllLinks = c.behind.exhausted(); c.hasAllLinks {
		c.closeBehind()
	}
}

func (c *Cursor) nameOfSpan() string {
	if c.spanName == "" {
		name := fmt.Append(nil, c.span.Index)
		for i := range c.span.partCount() {
			part := c.span.part(i)
			name = fmt.Appendf(name, "%q%q", part.Low, part.High)
		}
		c.spanName = string(name)
	}
	return c.spanName
}
