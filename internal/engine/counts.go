package engine

import (
	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/schema"
)

// Counts yields each value of the field that the query would narrow next, with its number of rows. It
// reads one snapshot, and decodes no row.
func (q Query) Counts(yield func(value schema.Arg, rows int) bool) {
	span := q.span()
	c := q.handle.Open(&span, false, 0)
	defer c.Close()
	var noted *notedSpan
	if view := q.handle.view; view != nil && view.reads != nil {
		noted = view.reads.noteQuery(&q)
	}
	rest := artfork.Range{Low: q.bounds.Low, High: q.bounds.High}
	seek := c.seek
	for more := !q.bounds.Empty; more; {
		key, ok := seek(rest)
		if !ok {
			return
		}
		// The entry may be one that the reader does not see, and then its value has no rows.
		value, within := q.Index().NextValue(&q.bounds, key)
		c.restart(&Span{Index: span.Index, Bounds: within}, false, 0)
		rows := c.count()
		if rows > 0 && !yield(value, rows) {
			noted.stopBelow(within.High)
			return
		}
		if rows == 0 && !c.index.Multi { // there may be any number of such values, which a walk can leap over
			seek = c.seekRow
		}
		rest.Low, more = within.High, within.High != "" && within.High < upperEnd(rest.High)
	}
}

// seekRow is seek for the first key that is a row's.
func (c *Cursor) seekRow(r artfork.Range) (key string, ok bool) {
	c.restart(&Span{Index: c.index.number, Bounds: schema.Bounds{Low: r.Low, High: r.High}}, false, 1)
	rows := c.Next()
	if len(rows) == 0 {
		return "", false
	}
	return c.contents.table.placeOf(&c.scratch, &c.span, rows[0])
}
