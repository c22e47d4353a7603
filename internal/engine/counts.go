package engine

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
)

// Counts yields each value of the field that the query would narrow next, with its number of rows. It
// reads one snapshot, and decodes no row.
func (q Query) Counts(yield func(value keyplan.Arg, rows int) bool) {
	span := q.span()
	c := q.handle.Open(&span, false, 0)
	defer c.Close()
	var noted *notedSpan
	if view := q.handle.view; view != nil && view.reads != nil {
		noted = view.reads.noteQuery(&q)
	}
	for i := range span.partCount() {
		if high, stopped := c.countValues(span.part(i), yield); stopped {
			noted.stopBelow(high)
			return
		}
	}
}

// countValues yields the values in one part. If yield stops it, high is where the last value's keys end.
func (c *Cursor) countValues(part keyplan.Bounds, yield func(value keyplan.Arg, rows int) bool) (high string, stopped bool) {
	rest, seek := artfork.Range{Low: part.Low, High: part.High}, c.seek
	for more := true; more; {
		key, ok := seek(rest)
		if !ok {
			break
		}
		// The entry may be one that the reader does not see, and then its value has no rows.
		value, within := c.index.NextValue(&part, key)
		c.restart(&Span{Index: c.index.number, Bounds: within}, false, 0)
		rows := c.count()
		if rows > 0 && !yield(value, rows) {
			return within.High, true
		}
		if rows == 0 && !c.index.Multi { // there may be any number of such values, which a walk can leap over
			seek = c.seekRow
		}
		rest.Low, more = within.High, within.High != "" && within.High < upperEnd(rest.High)
	}
	return "", false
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
