package impl

import (
	"runtime"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/internal/prefetch"
)

// A Run is one pass over the encoded rows of a query. The zero value is ready for Start.
type Run struct {
	walk    engine.Walk
	pending []string
}

// Start begins the run. The caller must Close it.
func (r *Run) Start(q *Query) { r.walk.Start(engine.Unseal(q)) }

// Next returns up to n more rows, or nil at the end.
func (r *Run) Next(n int) (rows []string) {
	if len(r.pending) == 0 {
		r.pending = r.walk.Next()
	}
	n = min(n, len(r.pending))
	rows, r.pending = r.pending[:n], r.pending[n:]
	return rows
}

// Some returns some more rows for a loop, or nil at the end.
//
// Long rows come a few at a time, so that the next few are fetched while those are decoded.
func (r *Run) Some() (rows []string) {
	const few = 2
	if len(r.pending) == 0 {
		if rows = r.walk.Next(); len(rows) == 0 || len(rows[0]) < prefetch.LongText {
			return rows
		}
		r.pending = rows
		fetch(r.pending, few)
	}
	rows = r.Next(few)
	fetch(r.pending, few)
	return rows
}

func fetch(rows []string, most int) {
	for _, row := range rows[:min(most, len(rows))] {
		prefetch.Whole(row)
	}
}

// Batch returns all the rows that are at hand, or nil at the end. A run that uses it uses neither Next nor Some.
func (r *Run) Batch() []string { return r.walk.Next() }

// Close ends the run.
func (r *Run) Close() { r.walk.Close() }

// A Cursor is a Run that the program may drop without closing it.
type Cursor struct {
	run     *Run // nil once it has ended
	cleanup runtime.Cleanup
}

// OpenCursor starts a Cursor.
func OpenCursor(q *Query) *Cursor {
	c := &Cursor{run: new(Run)}
	c.run.Start(q)
	c.cleanup = runtime.AddCleanup(c, (*engine.Walk).Abandon, &c.run.walk)
	return c
}

// Next returns the next encoded row. The cursor closes itself at the end.
func (c *Cursor) Next() (row string, ok bool) {
	if c.run == nil {
		return "", false
	}
	rows := c.run.Next(1)
	if len(rows) == 0 {
		c.Close()
		return "", false
	}
	row = rows[0]
	runtime.KeepAlive(c)
	return row, true
}

// Close ends the cursor. Later calls do nothing.
func (c *Cursor) Close() {
	if run := c.run; run != nil {
		c.cleanup.Stop()
		c.run = nil
		run.Close()
	}
}
