package engine

// A Walk is one run of a query. The zero value is ready for Start.
type Walk struct {
	query      Query
	stream     rowStream
	cursor     *Cursor     // the stream, unless there is an evaluation
	evaluation *evaluation // that the walk has to close
	skip, left int         // of the offset and the limit
	pending    []string    // from the stream, and not handed out yet
	decoded    any         // the row that Where looks at
	sorter     *sorter     // with OrderBy or SortBy

	noted *notedSpan // in Await's view
	last  string     // with noted, the last row that was looked at
	atEnd bool
}

// Start begins a run. The caller must Close it.
func (w *Walk) Start(q *Query) {
	q.mustBeValid()
	reads := q.handle.reads()
	if !q.isCombined() && !q.inAnyOrder() {
		span := q.span()
		w.cursor = q.handle.Open(&span, q.desc, w.begin(q))
		w.streamFrom(w.cursor)
		if reads != nil {
			w.noted = reads.noteQuery(q)
		}
		return
	}
	w.startOwning(q.evaluate(), q, reads)
}

// startOwning is Start with an evaluation that the walk takes over. reads may be nil.
func (w *Walk) startOwning(e *evaluation, q *Query, reads *readSet) {
	defer func() {
		if w.evaluation == nil { // an operand's Where has panicked
			e.close()
		}
	}()
	e.query = *q // so that the caller's can stay on its stack
	own := &e.query
	if reads != nil {
		e.noteReads(reads, own)
	}
	w.start(e, own, &e.stream)
	w.evaluation = e
}

// startIn begins the run of an operand, which ends with the evaluation.
func (w *Walk) startIn(e *evaluation, q *Query) { w.start(e, q, new(orderedStream)) }

func (w *Walk) start(e *evaluation, q *Query, ordered *orderedStream) {
	want, rows, span := w.begin(q), e.rowsOf(q.Table()), q.span()
	switch anyOrder := q.inAnyOrder(); {
	case anyOrder && (q.isCombined() || q.Index().Multi):
		w.stream = &setStream{set: e.setOf(q.withoutWhere())}
	case anyOrder && q.isWholeTable() && rows.hasLinks() && rows.snapshot.rows >= int(rows.snapshot.links/sparseLinks):
		w.stream = &linkStream{snapshot: rows.snapshot}
	case q.isCombined():
		if want == 0 {
			want = Unlimited
		}
		ordered.start(e, q, want)
		w.stream = ordered
	default:
		w.streamFrom(e.open(rows, &span, q.desc))
	}
}

// sparseLinks is the number of links to a row from which a walk of the index is quicker than one of the links.
const sparseLinks = 8

// begin returns how many rows the walk needs from its stream, or 0 if it cannot tell.
func (w *Walk) begin(q *Query) (want int) {
	w.query, w.skip, w.left = *q, q.offset, q.limit
	r := q.refined()
	if r.order != nil && !q.inAnyOrder() {
		w.sorter = new(sorter)
	} else if r.keep == nil && q.limit != Unlimited {
		return w.end()
	}
	return 0
}

func (w *Walk) streamFrom(c *Cursor) {
	after := w.query.start()
	if after != nil && c.canScout() {
		if scouted := c.scoutedFrom(after.key); scouted != nil {
			w.stream = scouted
			return
		}
	}
	if after != nil {
		c.startBehind(*after)
	}
	w.stream = c
}

// end returns how many rows the query needs, skipped ones included.
func (w *Walk) end() int { return w.query.offset + min(w.query.limit, Unlimited-w.query.offset) }

// Close ends the run.
func (w *Walk) Close() {
	if w.evaluation != nil {
		w.evaluation.close()
		return
	}
	if w.noted != nil && !w.atEnd {
		w.noted.stopAt(&w.cursor.scratch, w.last)
	}
	w.cursor.Close()
}

// Abandon is Close for a run that the program has dropped. It may be called on any goroutine, so it lets go of
// snapshots only, and leaves a transaction to clean up when it ends.
func (w *Walk) Abandon() {
	release := func(s *source) {
		if s.snapshot != nil {
			s.snapshot.release()
		}
	}
	if w.evaluation != nil {
		w.evaluation.eachSource(release)
	} else {
		w.cursor.eachSource(release)
	}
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
	case w.sorter != nil:
		return w.nextSorted()
	case r != nil && r.keep != nil:
		return w.nextKept()
	case w.noted != nil: // it has to know at which row the loop stops
		return w.nextRow()
	}
	return w.stream.Next()
}

// nextRow returns one row, or none.
func (w *Walk) nextRow() []string {
	if len(w.pending) == 0 {
		w.pending = w.stream.Next()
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
	for one = w.nextRow(); one != nil; one = w.nextRow() {
		if w.query.passes(one[0], &w.decoded) {
			return one
		}
	}
	return nil
}

// passes reports whether Where keeps a row. It decodes into *decoded, which it makes if that is nil.
func (q *Query) passes(row string, decoded *any) bool {
	keep := q.refined().keep
	return keep == nil || keep(q.Table().decode(row, decoded))
}

func (t *Table) decode(row string, into *any) any {
	if *into == nil {
		*into = t.Codec.New()
	}
	t.Codec.Decode(row, *into)
	return *into
}

// reads returns what Await's function has read, or nil outside its view.
func (h *Handle) reads() *readSet {
	if h.view == nil {
		return nil
	}
	return h.view.reads
}

// Count returns the number of rows. It decodes them only for Where, or for an order with After.
func (q Query) Count() int {
	q.mustBeValid()
	r, end := q.refined(), q.offset+min(q.limit, Unlimited-q.offset)
	n := 0
	switch {
	case r.keep != nil || r.afterRow != "" || q.handle.reads() != nil && q.limit != Unlimited && !q.isCombined():
		return q.countWalk()
	case q.isCombined() || q.Index().Multi && !q.isOnePerRow():
		n = q.countSet(end)
	case q.isWholeTable():
		n = q.handle.Len()
	default:
		n = q.countSpan(end)
	}
	return min(max(n-q.offset, 0), q.limit)
}

func (q Query) countWalk() (n int) {
	if r := q.refined(); r.order != nil && r.afterRow == "" {
		q.refine().order = nil // it cannot change the count
	}
	var w Walk
	w.Start(&q)
	defer w.Close()
	for rows := w.Next(); len(rows) > 0; rows = w.Next() {
		n += len(rows)
	}
	return n
}

// countSpan and countSet stop once they have counted enough.
func (q *Query) countSpan(enough int) int {
	span := q.span()
	c := q.handle.Open(&span, false, min(enough, firstBatch))
	defer c.Close()
	if reads := q.handle.reads(); reads != nil {
		reads.noteQuery(q)
	}
	return c.count(enough)
}

func (q Query) countSet(enough int) int {
	q.offset, q.limit = 0, Unlimited
	e := q.evaluate()
	defer e.close()
	if reads := q.handle.reads(); reads != nil {
		e.noteReads(reads, &q)
	}
	set := e.setOf(&q)
	if set.isWholeTable() {
		return q.handle.Len()
	}
	for set.size() < enough && !set.complete {
		set.collect(min(enough, 1<<16))
	}
	return set.size()
}

// Each yields the encoded rows.
func (q Query) Each(yield func(row string) bool) {
	var w Walk
	w.Start(&q)
	defer w.Close()
	for rows := w.Next(); len(rows) > 0; rows = w.Next() {
		for _, row := range rows {
			if !yield(row) {
				return
			}
		}
	}
}

// First returns the first encoded row, if there is one.
func (q Query) First() (row string, ok bool) {
	q.limit = min(q.limit, 1)
	var w Walk
	w.Start(&q)
	defer w.Close()
	if rows := w.Next(); len(rows) > 0 {
		return rows[0], true
	}
	return "", false
}
