package engine

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/worktable/worktable/internal/prefetch"
)

// A criterion orders rows, by one of its two functions. Each any is a pointer to a row.
type criterion struct {
	compare func(a, b any) int
	// appendKey appends bytes that sort as the row does, and that start no other row's.
	appendKey func(key []byte, row any) []byte
}

// OrderBy sorts the rows, or breaks the ties of an earlier order.
func (q *Query) OrderBy(compare func(a, b any) int) { q.orderBy(criterion{compare: compare}) }

// SortBy is OrderBy for a key that is computed once for each row.
func (q *Query) SortBy(appendKey func(key []byte, row any) []byte) {
	q.orderBy(criterion{appendKey: appendKey})
}

func (q *Query) orderBy(c criterion) {
	r := q.refine()
	r.order = append(slices.Clip(r.order), c)
}

// compares reports whether any criterion needs whole rows, which a page token cannot hold.
func (r *refinements) compares() bool {
	return slices.ContainsFunc(r.order, func(c criterion) bool { return c.compare != nil })
}

// A sorter holds the rows of a walk that has an order of its own.
type sorter struct {
	isSorted bool
	matches  []*match
	rows     []string // that have not been handed out
}

// A match is a row with what it is sorted by.
type match struct {
	row     string
	number  int // in the walk, which breaks ties
	decoded any // only if a criterion compares
	key     []byte
	ends    []int // where each criterion's part of the key does, if one compares
}

// A sortMark is a place in a sorted walk, behind which it starts.
type sortMark struct {
	match
	tie *position // among the rows that sort alike; nil is before them all
}

// prepare fills in a match, and reuses its memory. spare is a row to decode into, or nil.
func (q *Query) prepare(m *match, row string, spare *any) {
	r := q.rare
	compares := r.compares()
	if compares {
		spare = &m.decoded
	}
	decoded := q.Table().decode(row, spare)
	m.row, m.key, m.ends = row, m.key[:0], m.ends[:0]
	for _, c := range r.order {
		if c.appendKey != nil {
			m.key = c.appendKey(m.key, decoded)
		}
		if compares && len(r.order) > 1 {
			m.ends = append(m.ends, len(m.key))
		}
	}
}

// compareMatches leaves out the order of the walk.
func (q *Query) compareMatches(a, b *match) int {
	if q.desc {
		a, b = b, a
	}
	if a.decoded == nil {
		return bytes.Compare(a.key, b.key)
	}
	for i, c := range q.rare.order {
		var order int
		if c.compare != nil {
			order = c.compare(a.decoded, b.decoded)
		} else {
			order = bytes.Compare(a.key[:a.ends[i]], b.key[:b.ends[i]])
		}
		if order != 0 {
			return order
		}
	}
	return 0
}

func (w *Walk) nextSorted() (rows []string) {
	s := w.sorter
	if !s.isSorted {
		s.isSorted = true
		w.sort()
	}
	rows, s.rows = s.rows, nil
	return rows
}

// sort finds the rows up to the query's end, and holds at most about twice that many at a time.
func (w *Walk) sort() {
	q, s, end, span := &w.query, w.sorter, w.end(), w.query.span()
	marks := q.sortMarks(&w.decoded)
	scratch := borrowScratch()
	defer scratch.giveBack()
	// Matches that fall out are used again, so a query with a limit allocates in proportion to it.
	var spare []*match
	var worst *match // of those that were kept, once there are enough
	trim := func() {
		slices.SortFunc(s.matches, func(a, b *match) int { return cmp.Or(q.compareMatches(a, b), a.number-b.number) })
		if len(s.matches) > end {
			spare, s.matches, worst = append(spare, s.matches[end:]...), s.matches[:end], s.matches[end-1]
		}
	}
	m, number := new(match), 0
	for one := w.nextKept(); one != nil; one = w.nextKept() {
		if len(w.pending) > rowsAhead && len(w.pending[rowsAhead]) > fetched {
			prefetch.Text(w.pending[rowsAhead][fetched:])
		}
		q.prepare(m, one[0], &w.decoded)
		m.number, number = number, number+1
		precedesMark := func(mark *sortMark) bool { return !q.follows(scratch, &span, m, mark) }
		if worst != nil && q.compareMatches(m, worst) >= 0 || slices.ContainsFunc(marks, precedesMark) {
			continue
		}
		if s.matches = append(s.matches, m); len(s.matches)/2 > end {
			trim()
		}
		if n := len(spare) - 1; n >= 0 {
			m, spare = spare[n], spare[:n]
		} else {
			m = new(match)
		}
	}
	trim()
	s.rows = make([]string, len(s.matches))
	for i, m := range s.matches {
		s.rows[i] = m.row
	}
}

const (
	rowsAhead = 2   // are decoded in the time of a cache miss
	fetched   = 120 // bytes at the start of a row that its stream has loaded, about
)

// sortMarks returns the places of After and of a page's token.
func (q *Query) sortMarks(spare *any) (marks []*sortMark) {
	r := q.rare
	if r.afterRow != "" {
		mark := new(sortMark)
		q.prepare(&mark.match, r.afterRow, spare)
		mark.tie, _ = q.positionOf(r.afterRow, true) // After has found it a place
		marks = append(marks, mark)
	}
	if r.pageMark != nil {
		marks = append(marks, r.pageMark)
	}
	return marks
}

// follows reports whether a match comes behind a mark.
func (q *Query) follows(s *Scratch, span *Span, m *match, mark *sortMark) bool {
	if order := q.compareMatches(m, &mark.match); order != 0 || mark.tie == nil {
		return order >= 0
	}
	key, _ := q.Table().placeOf(s, span, m.row)
	return q.isBehind(s, span, mark.tie, key, m.row)
}
