package engine

import (
	"slices"
	"sync"

	"github.com/worktable/worktable/persist/keyplan"
)

// How a combined query is run
//
// Each operand becomes a rowSet, which can say in two ways whether it has a row. It can test the row, by its
// keys and without decoding it. Or it can collect all its own rows, mostly as links straight from an index, and
// from then on look in a bitmap. Testing is better for a large operand and collecting for a small one, but
// no index knows how many entries a range has. So nothing is estimated:
//
//   - A set spends as much on collecting as its tests have cost so far, until it is complete.
//   - An intersection collects its operands side by side. The first to be complete is the smallest, and its rows
//     are put to the others.
//   - A query with an order walks its index in the same race, and sorts the smallest operand's rows instead
//     once that is less work (streams.go).
//
// Each of these costs a small multiple of the better choice at most, however the operands were written.

// Work is counted in entries that a scan of a tree passes. These are rough prices for the rest.
const (
	keyWork    = 8  // to build one key of a row
	lookupWork = 16 // to find a row by its primary key
	seekWork   = 64 // to start a scan
	decodeWork = 64

	// leastWork is the first share of a race, which completes an operand of a few rows.
	leastWork = 16
	// worthCollecting is the cost of tests below which a set does not start to collect.
	worthCollecting = 512
)

// An evaluation is one run of a combined query, on one instant of all its tables.
type evaluation struct {
	tables  []*rowIDs
	sets    []*rowSet // of which the first used are in use
	used    int
	cursors []*Cursor
	work    int
	scratch Scratch
	stream  orderedStream
	query   Query // room for that of a walk
}

var evaluationPool = sync.Pool{New: func() any { return new(evaluation) }}

// newEvaluation has no source yet. Its sets can test rows, but not collect them.
func newEvaluation() *evaluation { return evaluationPool.Get().(*evaluation) }

// evaluate takes hold of all that the query reads. The caller must close the evaluation.
func (q *Query) evaluate() *evaluation {
	e, h, others := newEvaluation(), q.handle, q.refined().tables
	reads := func(t *Table) bool { return t == h.table || slices.Contains(others, t) }
	held := false
	defer func() {
		if !held { // a view was closed meanwhile
			e.close()
		}
	}()
	for _, t := range h.table.group {
		if other := *h; reads(t) {
			other.table = t
			e.addSource(t, other.source())
		}
	}
	if h.isLive() && len(e.tables) > 1 && !e.isOneInstant() {
		together := h.table.db.acquireShown(reads)
		for _, rows := range e.tables {
			rows.release()
			rows.source = together[rows.table.number].source()
		}
	}
	held = true
	return e
}

// isOneInstant reports whether snapshots that were taken one by one are all still what readers are given. Mostly
// they are, which spares the locks for taking them together.
func (e *evaluation) isOneInstant() bool {
	state := e.tables[0].table.db.rounds.shown.Load()
	isShown := func(rows *rowIDs) bool { return state != nil && state.snapshots[rows.table.number] == rows.snapshot }
	return !slices.ContainsFunc(e.tables, func(rows *rowIDs) bool { return !isShown(rows) }) ||
		!slices.ContainsFunc(e.tables, func(rows *rowIDs) bool { return !rows.snapshot.fresh() })
}

// addSource takes over a hold on a source.
func (e *evaluation) addSource(t *Table, s source) {
	n := len(e.tables)
	if e.tables = slices.Grow(e.tables, 1)[:n+1]; e.tables[n] == nil {
		e.tables[n] = new(rowIDs)
	}
	e.tables[n].source, e.tables[n].table = s, t
}

// rowsOf returns nil if the evaluation has no source for the table.
func (e *evaluation) rowsOf(t *Table) *rowIDs {
	for _, rows := range e.tables {
		if rows.table == t {
			return rows
		}
	}
	return nil
}

// open starts a walk that ends with the evaluation.
func (e *evaluation) open(rows *rowIDs, span *Span, desc bool) *Cursor {
	c := rows.share().open(span, desc, leastWork)
	e.cursors = append(e.cursors, c)
	return c
}

// next reads the IDs of up to about want more rows from a cursor, and counts the work.
func (e *evaluation) next(rows *rowIDs, c *Cursor, want int) []uint32 {
	before := c.work
	most := maxBatch
	if len(c.fromListing) > 0 {
		most *= listedPerWork
	}
	c.size = min(max(want, leastWork), most)
	ids := rows.next(c)
	e.work += 1 + c.work - before
	return ids
}

// eachSource yields every hold that the evaluation has.
func (e *evaluation) eachSource(yield func(*source)) {
	for _, rows := range e.tables {
		yield(&rows.source)
	}
	for _, c := range e.cursors {
		c.eachSource(yield)
	}
}

func (e *evaluation) close() {
	for _, c := range e.cursors {
		c.Close()
	}
	for _, rows := range e.tables {
		rows.release()
		*rows = rowIDs{versions: rows.versions}
	}
	for _, s := range e.sets[:e.used] {
		s.members.reset()
		*s = rowSet{members: s.members, keys: s.keys}
	}
	clear(e.cursors)
	e.tables, e.cursors, e.used, e.work, e.query = e.tables[:0], e.cursors[:0], 0, 0, Query{}
	e.scratch.Forget()
	e.stream.reset()
	evaluationPool.Put(e)
}

// A rowSet is the rows of a query or of a part of one, in no order.
type rowSet struct {
	*evaluation
	selector selector
	rows     *rowIDs
	members  idSet // that have been collected
	complete bool
	applied  bool            // for filter.apply
	debt     int             // what tests have cost, less what collecting has
	keys     keyplan.Entries // for the selector
	span     spanSelector    // room for the most common one
}

// A selector says which rows a set has.
type selector interface {
	// step adds some more rows to the set, for about so much work, and reports whether it has them all.
	step(s *rowSet, work int) (complete bool)
	// test reports whether the set has a row, without its members.
	test(s *rowSet, id uint32, row string) bool
}

func (e *evaluation) newSet(t *Table, by selector) *rowSet {
	if e.used == len(e.sets) {
		e.sets = append(e.sets, new(rowSet))
	}
	s := e.sets[e.used]
	e.used++
	s.evaluation, s.selector, s.rows = e, by, e.rowsOf(t)
	return s
}

func (s *rowSet) size() int { return len(s.members.list) }

// collect goes on collecting for about so much work, and reports whether the set is complete.
func (s *rowSet) collect(work int) bool {
	for start := s.work; !s.complete && s.work-start < work; s.work++ {
		s.complete = s.selector.step(s, work-(s.work-start))
	}
	return s.complete
}

// has reports whether the set has a row. The row may be "" if its ID is given, and the ID may be noID.
func (s *rowSet) has(id uint32, row string) bool {
	switch {
	case id == noID:
		return s.selector.test(s, id, row)
	case s.complete:
		return s.members.has(id)
	case row == "":
		row = s.rows.row(id)
	}
	before := s.work
	found := s.selector.test(s, id, row)
	s.pay(s.work - before)
	return found
}

// pay collects for as much work as tests have cost, or are about to. That is not counted as work of the caller,
// which would pay for it again.
func (s *rowSet) pay(work int) {
	if s.debt += work; s.debt >= worthCollecting {
		before := s.work
		s.collect(s.debt)
		s.debt, s.work = 0, before
	}
}

// expect is told that so many rows are about to be tested, and pays for that first.
func (s *rowSet) expect(rows int) {
	const follow = keyWork + lookupWork // from a row to its target; the other way takes a seek
	switch by := s.selector.(type) {
	case *ofSelector:
		s.expectAcross(rows*follow, by.parents, by.taken, seekWork)
	case *targetsSelector:
		s.expectAcross(rows*seekWork, by.children, by.taken, follow)
	case *spanSelector:
		if by.query.Index().Multi {
			rows *= 6
		}
		s.payFirst(rows * keyWork)
	default:
		s.payFirst(rows * keyWork)
	}
}

func (s *rowSet) payFirst(work int) {
	if work >= worthCollecting {
		s.pay(work)
		s.debt -= work
	}
}

// expectAcross is for a set that is collected from each row of another, at a price. The number of those rows tells
// if that would take more than the tests, and then none of it is done.
func (s *rowSet) expectAcross(work int, other *rowSet, taken, price int) {
	if s.complete || work < worthCollecting {
		return
	}
	before := s.work
	other.collect(work / keyWork)
	s.work = before
	if (other.size()-taken)*price <= work {
		s.pay(work)
	}
	s.debt -= work
}

// A filter is the sets that a row must be in, and those that it must not be in.
type filter struct{ all, none []*rowSet }

func (f *filter) passesAll() bool { return len(f.all)+len(f.none) == 0 }

func (f *filter) passes(id uint32, row string) bool {
	for _, s := range f.all {
		if !s.has(id, row) {
			return false
		}
	}
	for _, s := range f.none {
		if s.has(id, row) {
			return false
		}
	}
	return true
}

// apply removes the IDs that do not pass. They are members of source, which may be nil. Bitmaps come first, so that
// fewer rows have to be looked at.
func (f *filter) apply(rows *rowIDs, ids []uint32, source *rowSet) []uint32 {
	for i, sets := range [...][]*rowSet{f.all, f.none} {
		for _, s := range sets {
			if s.applied = s.complete || s == source; s.complete && s != source {
				ids = s.members.keep(ids, i == 0)
			}
		}
	}
	warm := false
	for i, sets := range [...][]*rowSet{f.all, f.none} {
		for _, s := range sets {
			if s.applied {
				continue
			}
			if !warm {
				rows.warm(ids)
				warm = true
			}
			kept := ids[:0]
			for _, id := range ids {
				if s.has(id, "") == (i == 0) {
					kept = append(kept, id)
				}
			}
			ids = kept
		}
	}
	return ids
}

// merge turns a filter whose sets are all complete into a single set, which it returns. Otherwise it returns nil.
func (f *filter) merge() *rowSet {
	incomplete := func(s *rowSet) bool { return !s.complete }
	if len(f.all) == 0 || slices.ContainsFunc(f.all, incomplete) || slices.ContainsFunc(f.none, incomplete) {
		return nil
	}
	if len(f.all)+len(f.none) > 1 {
		smallest := slices.MinFunc(f.all, func(a, b *rowSet) int { return a.size() - b.size() })
		merged := smallest.newSet(smallest.rows.table, nil)
		merged.members.addAll(f.apply(merged.rows, slices.Clone(smallest.members.list), smallest))
		merged.complete, *f = true, filter{all: []*rowSet{merged}}
	}
	return f.all[0]
}

// collect gives each set the same work.
func (f *filter) collect(work int) {
	for _, sets := range [...][]*rowSet{f.all, f.none} {
		for _, s := range sets {
			s.collect(work)
		}
	}
}

// race gives each set of all the same work, and returns the smallest that is complete, or nil.
func (f *filter) race(work int) (smallest *rowSet) {
	for _, s := range f.all {
		if s.collect(work) && (smallest == nil || s.size() < smallest.size()) {
			smallest = s
			work = min(work, s.size()/2) // the others are no smaller unless they need much less
		}
	}
	return smallest
}

// expect prepares the sets for so many rows.
func (f *filter) expect(rows int) {
	for _, sets := range [...][]*rowSet{f.all, f.none} {
		for _, s := range sets {
			s.expect(rows)
		}
	}
}
