package impl

import (
	"iter"
	"slices"

	"github.com/worktable/worktable/internal/engine"
)

// Rows streams the rows.
func (q Query[R]) Rows() iter.Seq[R] { return q.each }

// Collect returns all the rows.
func (q Query[R]) Collect() (rows []R) {
	q.each(func(row R) bool {
		rows = append(rows, row)
		return true
	})
	return rows
}

// First returns the first row.
func (q Query[R]) First() (first R, ok bool) {
	q.limit = min(q.limit, 1)
	q.each(func(row R) bool {
		first, ok = row, true
		return false
	})
	return first, ok
}

// Count returns the number of rows.
func (q Query[R]) Count() (n int) {
	if q.after == nil {
		q.compare = nil // the order cannot change the count
		if q.keep == nil && q.span == (engine.Span{}) {
			return min(max(q.handle.Len()-q.offset, 0), q.limit)
		}
	}
	q.batches(func(rows []string) bool {
		n += len(rows)
		return true
	})
	return n
}

func (q *Query[R]) each(yield func(R) bool) {
	if q.keep != nil || q.compare != nil {
		q.matches(func(m match[R]) bool { return yield(m.row) })
		return
	}
	codec, row := q.codec, new(R)
	q.slice(func(rows []string) bool {
		for _, encoded := range rows {
			if codec.decodeOver(encoded, row); !yield(*row) {
				return false
			}
		}
		return true
	})
}

// batches yields the query's encoded rows, and decodes only what Where and OrderBy need.
func (q *Query[R]) batches(yield func(rows []string) bool) {
	if q.keep == nil && q.compare == nil {
		q.slice(yield)
		return
	}
	var one [1]string
	q.matches(func(m match[R]) bool {
		one[0] = m.encoded
		return yield(one[:])
	})
}

func (q *Query[R]) open(want int) *engine.Cursor {
	c := q.handle.Open(&q.span, q.desc, want)
	if q.after != nil && q.compare == nil {
		c.SkipThrough(q.after.key)
	}
	return c
}

// slice runs a query that is just a run of its index.
func (q *Query[R]) slice(yield func(rows []string) bool) {
	want := 0
	if q.limit != unlimited {
		want = q.end()
	}
	c := q.open(want)
	defer c.Close()
	for skip, left := q.offset, q.limit; left > 0; {
		rows := c.Next()
		if len(rows) == 0 {
			return
		}
		skipped := min(skip, len(rows))
		rows = rows[skipped:][:min(left, len(rows)-skipped)]
		skip, left = skip-skipped, left-len(rows)
		if !yield(rows) {
			return
		}
	}
}

type match[R any] struct {
	row     R
	encoded string
}

// matches runs a query that has to look at its rows.
func (q *Query[R]) matches(yield func(match[R]) bool) {
	seen, end := 0, q.end()
	window := func(m match[R]) bool {
		seen++
		return seen <= q.offset || yield(m) && seen < end
	}
	switch {
	case q.limit == 0:
		q.open(0).Close() // an ended view is a mistake all the same
	case q.compare == nil:
		q.filter(window)
	default:
		slices.Values(q.sorted())(window)
	}
}

func (q *Query[R]) filter(yield func(match[R]) bool) {
	c := q.open(0)
	defer c.Close()
	row := new(R)
	for rows := c.Next(); len(rows) > 0; rows = c.Next() {
		for _, encoded := range rows {
			if q.codec.decodeOver(encoded, row); (q.keep == nil || q.keep(*row)) && !yield(match[R]{*row, encoded}) {
				return
			}
		}
	}
}

// sorted returns the rows up to the query's end, and holds at most about twice that many at a time.
func (q *Query[R]) sorted() (best []match[R]) {
	compare := func(a, b match[R]) int {
		if q.desc {
			return q.compare(b.row, a.row)
		}
		return q.compare(a.row, b.row)
	}
	// The walk's order breaks ties, since the sort is stable.
	end := q.end()
	trim := func() {
		slices.SortStableFunc(best, compare)
		best = best[:min(end, len(best))]
	}
	var last match[R]
	if q.after != nil {
		last.row = *q.codec.decoded(q.after.row)
	}
	w := borrowWorkspace()
	defer w.giveBack()
	q.filter(func(m match[R]) bool {
		if q.after != nil {
			if order := compare(m, last); order < 0 || order == 0 && !q.follows(&w.scratch, m.encoded) {
				return true
			}
		}
		if best = append(best, m); len(best)/2 > end {
			trim()
		}
		return true
	})
	trim()
	return best
}
