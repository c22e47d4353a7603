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
	for more := !q.bounds.Empty; more; {
		key, ok := c.seek(rest)
		if !ok {
			return
		}
		// The entry may be one that the reader does not see, and then its value has no rows.
		value, within := q.Index().NextValue(&q.bounds, key)
		c.restart(&Span{Index: span.Index, Bounds: within}, false, 0)
		if rows := c.count(); rows > 0 && !yield(value, rows) {
			noted.stopBelow(within.High)
			return
		}
		rest.Low, more = within.High, within.High != "" && within.High < upperEnd(rest.High)
	}
}
