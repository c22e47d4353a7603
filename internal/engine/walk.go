package engine

import "slices"

// A Walk is one run of a query. The zero value is ready for Start.
type Walk struct {
	query      Query
	cursor     *Cursor
	skip, left int      // of the offset and the limit
	pending    []string // from the cursor, and not handed out yet

	decoded  any     // the row that Where looks at
	sorted   []match // with OrderBy, the rows that are left
	isSorted bool

	noted *notedSpan // in Await's view
	last  string     // with noted, the last row that was looked at
	atEnd bool
}

type match struct {
	encoded []string // just the one row
	decoded any
}

// Start begins a run. The caller must Close it.
func (w *Walk) Start(q *Query) {
	if err := q.afterError(); err != nil {
		panic(err)
	}
	w.query, w.skip, w.left = *q, q.offset, q.limit
	r, span, want := q.refined(), q.span(), 0
	if r.keep == nil && r.compare == nil && q.limit != Unlimited {
		want = w.end()
	}
	w.cursor = q.handle.Open(&span, q.desc, want)
	if r.after != nil && r.compare == nil {
		w.cursor.StartAfter(r.after.key)
	}
	if view := q.handle.view; view != nil && view.reads != nil {
		w.noted = view.reads.noteQuery(q)
	}
}

// end returns how many rows the query needs, skipped ones included.
func (w *Walk) end() int { return w.query.offset + min(w.query.limit, Unlimited-w.query.offset) }

// Close ends the run.
func (w *Walk) Close() {
	if w.noted != nil && !w.atEnd {
		w.noted.stopAt(&w.cursor.scratch, w.last)
	}
	w.cursor.Close()
}

// Next returns some more encoded rows, or none at the end. The slice is good until the next call.
//
// A row that was decoded for Where or OrderBy is never handed out, since those functions may have changed it.
func (w *Walk) Next() []string {
	for w.left > 0 {
		rows := w.nextMatches()
		if len(rows) == 0 {
			break
		}
		skipped := min(w.skip, len(rows))
		rows = rows[skipped:][:min(w.left, len(rows)-skipped)]
		w.skip, w.left = w.skip-skipped, w.left-len(rows)
		if len(rows) > 0 {
			return rows
		}
	}
	return nil
}

func (w *Walk) nextMatches() []string {
	switch r := w.query.rare; {
	case r != nil && r.compare != nil:
		return w.nextSorted()
	case r != nil && r.keep != nil:
		return w.nextKept()
	case w.noted != nil: // it has to know at which row the loop stops
		return w.nextRow()
	}
	return w.cursor.Next()
}

// nextRow returns one row, or none.
func (w *Walk) nextRow() []string {
	if len(w.pending) == 0 {
		w.pending = w.cursor.Next()
	}
	if len(w.pending) == 0 {
		w.atEnd = true
		return nil
	}
	one := w.pending[:1]
	w.pending, w.last = w.pending[1:], one[0]
	return one
}

func (w *Walk) nextKept() (one []string) {
	if w.decoded == nil {
		w.decoded = w.query.Table().Codec.New()
	}
	for one = w.nextRow(); one != nil; one = w.nextRow() {
		if w.query.passes(one[0], w.decoded) {
			return one
		}
	}
	return nil
}

func (w *Walk) nextSorted() []string {
	if !w.isSorted {
		w.isSorted = true
		w.sort()
	}
	if len(w.sorted) == 0 {
		return nil
	}
	first := w.sorted[0]
	w.sorted = w.sorted[1:]
	return first.encoded
}

// sort finds the rows up to the query's end, and holds at most about twice that many at a time.
func (w *Walk) sort() {
	q, r, end := &w.query, w.query.rare, w.end()
	compare := func(a, b match) int {
		if q.desc {
			a, b = b, a
		}
		return r.compare(a.decoded, b.decoded)
	}
	// Rows that fall out are decoded into again, so a query with a limit allocates in proportion to it.
	var spare []match
	trim := func() {
		slices.SortStableFunc(w.sorted, compare) // the walk's order breaks ties
		kept := min(end, len(w.sorted))
		spare, w.sorted = append(spare, w.sorted[kept:]...), w.sorted[:kept]
	}
	var after match
	var tie *position
	if r.afterRow != "" {
		after.decoded = q.Table().Codec.New()
		q.Table().Codec.Decode(r.afterRow, after.decoded)
		tie, _ = q.positionOf(r.afterRow, true) // After has found it a place
	}
	for one := w.nextKept(); one != nil; one = w.nextKept() {
		decoded := w.decoded
		q.Table().Codec.Decode(one[0], decoded)
		if r.afterRow != "" && !w.follows(one[0], tie, compare(match{decoded: decoded}, after)) {
			continue
		}
		var slot match
		if n := len(spare) - 1; n >= 0 {
			slot, spare = spare[n], spare[:n]
		}
		w.decoded = slot.decoded
		w.sorted = append(w.sorted, match{append(slot.encoded[:0], one[0]), decoded})
		if len(w.sorted)/2 > end {
			trim()
		}
	}
	trim()
}

// follows reports whether a row comes behind that of After, given how OrderBy compares the two.
func (w *Walk) follows(row string, tie *position, order int) bool {
	if order != 0 || tie == nil {
		return order >= 0
	}
	c := w.cursor
	key, _ := w.query.Table().placeOf(&c.scratch, &c.span, row)
	return w.query.precedes(&c.span, tie.key, key)
}

// passes reports whether Where keeps a row, which it may decode into the pointer.
func (q *Query) passes(row string, into any) bool {
	keep := q.refined().keep
	if keep == nil {
		return true
	}
	q.Table().Codec.Decode(row, into)
	return keep(into)
}
