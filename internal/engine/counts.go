package engine

import (
	"maps"
	"slices"
	"strings"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
)

// Counts yields each value of the field that the query would narrow next, with its number of rows. It reads one
// snapshot, and decodes no row but for a Where of an operand.
func (q Query) Counts(yield func(value keyplan.Arg, rows int) bool) {
	q.mustBeValid()
	e := q.evaluate()
	defer e.close()
	k := counter{evaluation: e, rows: e.rowsOf(q.Table()), span: q.span(), yield: yield}
	var noted *notedSpan
	switch reads := q.handle.reads(); {
	case reads == nil:
	case q.isCombined():
		e.noteReads(reads, &q)
	default:
		noted = reads.noteQuery(&q)
	}
	k.filter = e.filterOf(&q, filter{})
	switch {
	case k.span.partCount() == 0:
	case k.span.Parts != nil: // after In, one value can lie in many parts
		k.countRows(&q, e.setOf(&q))
	case k.findFewRows(&q):
		k.countRows(&q, k.smallest)
	default:
		if high, stopped := k.countEntries(); stopped {
			noted.stopBelow(high)
		}
	}
}

// A counter is one run of Counts.
type counter struct {
	*evaluation
	rows *rowIDs
	span Span
	filter
	smallest *rowSet
	yield    func(value keyplan.Arg, rows int) bool
}

// findFewRows reports whether one of the filters has so few rows that working out their keys is less work than
// reading the span.
func (k *counter) findFewRows(q *Query) bool {
	if len(k.all) == 0 {
		return false
	}
	price := keyWork / 2 // an entry with its key costs several without
	if q.Index().Multi {
		price *= 4
	}
	c, entries := k.open(k.rows, &k.span, false), 0
	for c.allowRepeats(); ; {
		if k.smallest == nil {
			k.smallest = k.race(leastWork + c.work/4)
		}
		if k.smallest != nil && k.smallest.size()*price <= c.work {
			return true
		}
		if c.exhausted() {
			k.expect(entries)
			k.smallest = k.race(0)
			return k.smallest != nil && k.smallest.size()*price <= c.work
		}
		for goal := c.work + leastWork + c.work/4; c.work < goal && !c.exhausted(); {
			entries += len(k.next(k.rows, c, max(goal-c.work, entries/4)))
		}
	}
}

// countRows counts the values of those rows of a set that pass the filter.
func (k *counter) countRows(q *Query, set *rowSet) {
	set.collect(Unlimited)
	k.expect(set.size())
	type tally struct {
		rows int
		last uint32 // the row that was counted last, which may have the value again
	}
	x, first, tallies := q.Index(), k.span.part(0), map[string]*tally{}
	var ids []uint32
	var entries keyplan.Entries
	for chunk := range slices.Chunk(set.members.list, maxBatch) {
		ids = k.apply(k.rows, append(ids[:0], chunk...), set)
		k.rows.warm(ids)
		for _, id := range ids {
			_ = x.Entries(&entries, k.rows.row(id)) // a stored row's keys are valid
			for i := range entries.Len() {
				part, inSpan := k.span.partOf(entries.At(i))
				if !inSpan {
					continue
				}
				start, end := x.ValueIn(&part, entries.At(i))
				value := entries.At(i)[start:end]
				if t := tallies[value]; t == nil {
					tallies[strings.Clone(value)] = &tally{1, id}
				} else if t.last != id {
					t.rows, t.last = t.rows+1, id
				}
			}
		}
	}
	for _, value := range slices.Sorted(maps.Keys(tallies)) {
		if !k.yield(x.DecodeValue(&first, value), tallies[value].rows) {
			return
		}
	}
}

// shortRun is the number of rows to a value below which reading keys is quicker than seeking each value.
const shortRun = 48

// countEntries yields the values by reading the span, which has one part. If yield stops it, high is where the
// last value's keys end.
func (k *counter) countEntries() (high string, stopped bool) {
	part := k.span.Bounds
	c := k.open(k.rows, &k.span, false)
	rest, seek := artfork.Range{Low: part.Low, High: part.High}, c.seek
	for more := true; more; {
		key, ok := seek(rest)
		if !ok {
			break
		}
		// The entry may be one that the reader does not see, and then its value has no rows.
		value, within := c.index.NextValue(&part, key)
		if l := c.listed(c.index.number); l != nil && c.index.OnePerRow(&within) {
			return k.countListed(l, c.index.IndexPlan, within.Low)
		}
		c.restart(&Span{Index: c.index.number, Bounds: within}, false, 0)
		rows, passed := 0, 0
		for want := firstBatch; !c.exhausted(); want = maxBatch {
			ids := k.next(k.rows, c, want)
			rows += len(ids)
			passed += len(k.apply(k.rows, ids, nil))
		}
		if passed > 0 && !k.yield(value, passed) {
			return within.High, true
		}
		if rows == 0 && !c.index.Multi { // there may be any number of such values, which a walk can leap over
			seek = c.seekRow
		}
		rest.Low, more = within.High, within.High != "" && within.High < upperEnd(rest.High)
		if more && rows > 0 && rows < shortRun && c.hasLinks() && c.index.OnePerRow(&within) {
			if last, stopped := k.countShortRuns(c, &part, &rest); stopped {
				_, within = c.index.NextValue(&part, last)
				return within.High, true
			}
		}
	}
	return "", false
}

// countListed is countEntries from a key on, where no row has one value twice.
func (k *counter) countListed(l *listing, x *keyplan.IndexPlan, low string) (high string, stopped bool) {
	part, merged := &k.span.Bounds, k.merge()
	start, isLast := x.NextField(part)
	var ids []uint32
	for i, last := l.valuesBelow(low, 0), l.valuesBelow(upperEnd(part.High), 0); i < last; {
		first, entry, rows := i, l.value(i), 0
		end := len(entry)
		if i++; !isLast {
			_, end = x.ValueIn(part, entry)
			for i < last && strings.HasPrefix(l.value(i), entry[:end]) {
				i++
			}
		}
		switch links := l.links[l.start(first):l.start(i)]; {
		case k.passesAll():
			rows = len(links)
		case merged != nil:
			rows = merged.members.count(links)
		default:
			ids = append(ids[:0], links...)
			rows = len(k.apply(k.rows, ids, nil))
		}
		if rows > 0 && !k.yield(x.DecodeValue(part, strings.Clone(entry[start:end])), rows) {
			_, within := x.NextValue(part, entry)
			return within.High, true
		}
	}
	return "", false
}

// countShortRuns yields values from batches of entries, and moves rest on, for as long as a batch holds several.
// If yield stops it, last is an entry of the last value.
func (k *counter) countShortRuns(c *Cursor, part *keyplan.Bounds, rest *artfork.Range) (last string, stopped bool) {
	x := c.index
	_, isLast := x.NextField(part)
	endsEntry := isLast && x.Unique // then a value may be the start of the next one
	for size := leastWork; ; size = min(2*size, maxBatch) {
		if !c.scanTrusted(*rest, size, true) || len(c.batch.Links) == 0 {
			return "", false
		}
		c.noteScanned(len(c.batch.Links))
		links, first, seen := c.batch.Links, 0, false
		for {
			entry := c.key(first)
			start, end := x.ValueIn(part, entry)
			next, rows := first, 0
			for ; next < len(links) && (next == first || !endsEntry && strings.HasPrefix(c.key(next), entry[:end])); next++ {
				if c.versions[next] != nil {
					rows++
				}
			}
			if next == len(links) { // the value may go on behind the batch
				break
			}
			if seen = seen || rows > 0; !k.passesAll() {
				rows = 0
				for i := first; i < next; i++ {
					if c.versions[i] != nil && k.passes(links[i], "") {
						rows++
					}
				}
			}
			if rows > 0 && !k.yield(x.DecodeValue(part, strings.Clone(entry[start:end])), rows) {
				return entry, true
			}
			first = next
		}
		if rest.Low = strings.Clone(c.key(first)); !seen || len(links) < size {
			return "", false
		}
	}
}

// seekRow is seek for the first key that is a row's.
func (c *Cursor) seekRow(r artfork.Range) (key string, ok bool) {
	c.restart(&Span{Index: c.index.number, Bounds: keyplan.Bounds{Low: r.Low, High: r.High}}, false, 1)
	rows := c.Next()
	if len(rows) == 0 {
		return "", false
	}
	return c.contents.table.placeOf(&c.scratch, &c.span, rows[0])
}
