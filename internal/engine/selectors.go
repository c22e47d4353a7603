package engine

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
)

// setOf returns the rows of a query as a set.
func (e *evaluation) setOf(q *Query) *rowSet {
	if q.isWindow() {
		return e.newSet(q.Table(), &windowSelector{query: q})
	}
	r, f := q.refined(), e.filterOf(q, filter{})
	// An origin keeps to the query's span itself.
	if q.start() != nil || r.origin == nil && (len(f.all) == 0 || !q.isWholeTable()) {
		own := e.newSet(q.Table(), nil)
		own.span, own.selector = spanSelector{query: q, span: q.span()}, &own.span
		if f.passesAll() && r.keep == nil {
			return own
		}
		f.all = append(f.all, own)
	}
	if len(f.all) == 1 && len(f.none) == 0 && r.keep == nil {
		return f.all[0]
	}
	return e.newSet(q.Table(), &andSelector{query: q, filter: f})
}

// filterOf fills an empty filter with what a query asks of a row beside its span and Where. Its origin comes first.
func (e *evaluation) filterOf(q *Query, f filter) filter {
	r := q.refined()
	switch o := r.origin; {
	case o == nil:
	case o.parents != nil:
		f.all = append(f.all, e.newSet(q.Table(), &ofSelector{query: q, span: q.span(), parents: e.setOf(o.parents)}))
	case o.children != nil:
		f.all = append(f.all, e.newSet(q.Table(), &targetsSelector{via: o.via, span: o.via.span(), children: e.setOf(o.children)}))
	default:
		f.all = append(f.all, e.newSet(q.Table(), &orSelector{e.appendSets(nil, o.anyOf), make([]int, len(o.anyOf))}))
	}
	for _, operand := range r.all {
		// An And inside an And joins the race of the outer one.
		s := e.setOf(operand)
		if inner, ok := s.selector.(*andSelector); ok && inner.query.refined().keep == nil {
			f.all, f.none = append(f.all, inner.all...), append(f.none, inner.none...)
		} else {
			f.all = append(f.all, s)
		}
	}
	f.all, f.none = slices.DeleteFunc(f.all, (*rowSet).isWholeTable), e.appendSets(f.none, r.none)
	return f
}

func (s *rowSet) isWholeTable() bool {
	span, ok := s.selector.(*spanSelector)
	return ok && span.query.isWholeTable() && span.query.start() == nil
}

func (e *evaluation) appendSets(sets []*rowSet, queries []*Query) []*rowSet {
	for _, q := range queries {
		sets = append(sets, e.setOf(q))
	}
	return sets
}

// entries returns the keys of a row in an index, good until the set's next call.
func (s *rowSet) entries(x *keyplan.IndexPlan, row string) *keyplan.Entries {
	if x.Entries(&s.keys, row) != nil { // it was given to Replace, which will refuse it
		s.keys.Reset()
	}
	s.work += entriesWork(x, &s.keys)
	return &s.keys
}

func entriesWork(x *keyplan.IndexPlan, entries *keyplan.Entries) int {
	if x.Multi {
		return keyWork * (2 + entries.Len())
	}
	return keyWork
}

// A spanSelector has the rows in a query's span, behind its After.
type spanSelector struct {
	query  *Query
	span   Span
	cursor *Cursor
}

func (p *spanSelector) step(s *rowSet, work int) bool {
	if p.cursor == nil && !p.query.canWalk() {
		s.work += work // the rows have to come from another operand
		return false
	}
	if p.cursor == nil {
		after := p.query.start()
		p.cursor = s.open(s.rows, &p.span, after != nil && p.query.desc)
		if after != nil {
			p.cursor.startBehind(*after)
		} else {
			p.cursor.allowRepeats()
		}
	}
	if p.cursor.listed(p.span.Index) != nil && work > leastWork {
		work = min(work, maxBatch) * listedPerWork
	}
	s.members.addAll(s.next(s.rows, p.cursor, work))
	return p.cursor.exhausted()
}

func (p *spanSelector) test(s *rowSet, _ uint32, row string) bool {
	q := p.query
	after := q.start()
	if after == nil && q.isWholeTable() {
		return true
	}
	if after == nil {
		found := q.Index().AnyEntry(&s.keys, row, p.span.contains)
		s.work += entriesWork(q.Index(), &s.keys)
		return found
	}
	key, ok := p.span.place(s.entries(q.Index(), row))
	return ok && q.isBehind(&s.scratch, &p.span, after, key, row)
}

// An andSelector has the rows that pass a filter and a query's Where.
type andSelector struct {
	query *Query
	filter
	smallest *rowSet // whose rows are put to the rest
	taken    int     // of those
	batch    []uint32
	decoded  any
}

func (a *andSelector) step(s *rowSet, work int) bool {
	if a.smallest == nil {
		if a.smallest = a.race(min(work, leastWork+s.work/4)); a.smallest != nil {
			a.expect(a.smallest.size())
		} else if len(a.all) == 1 { // with nothing to choose, its rows can be used as they come
			a.smallest = a.all[0]
		} else {
			return false
		}
	}
	if a.taken == a.smallest.size() {
		a.smallest.collect(min(work, maxBatch))
	}
	ids := a.smallest.members.list[a.taken:]
	a.batch = append(a.batch[:0], ids[:min(len(ids), maxBatch, max(work, leastWork))]...)
	a.taken, s.work = a.taken+len(a.batch), s.work+len(a.batch)/listedPerWork
	ids = a.apply(s.rows, a.batch, a.smallest)
	if a.query.refined().keep != nil {
		ids = slices.DeleteFunc(ids, func(id uint32) bool { return !a.keeps(s, id, "") })
	}
	s.members.addAll(ids)
	return a.smallest.complete && a.taken == a.smallest.size()
}

func (a *andSelector) test(s *rowSet, id uint32, row string) bool {
	return a.passes(id, row) && a.keeps(s, id, row)
}

func (a *andSelector) keeps(s *rowSet, id uint32, row string) bool {
	if a.query.refined().keep == nil {
		return true
	}
	if row == "" {
		row = s.rows.row(id)
	}
	s.work += decodeWork
	return a.query.passes(row, &a.decoded)
}

// An orSelector has the rows that any of its operands has.
type orSelector struct {
	operands []*rowSet
	taken    []int // of the members of each
}

func (o *orSelector) step(s *rowSet, work int) bool {
	complete := true
	for i, operand := range o.operands {
		complete = operand.collect(max(work/len(o.operands), leastWork)) && complete
		s.members.addAll(operand.members.list[o.taken[i]:])
		o.taken[i] = operand.size()
	}
	s.work += len(o.operands)
	return complete
}

func (o *orSelector) test(s *rowSet, id uint32, row string) bool {
	s.work += len(o.operands)
	return slices.ContainsFunc(o.operands, func(operand *rowSet) bool { return operand.has(id, row) })
}

// nextOf returns the next few members of another set, which it collects as far as needed. There may be none yet.
func nextOf(other *rowSet, taken *int, work int) []uint32 {
	if *taken == other.size() {
		other.collect(min(work, maxBatch))
	}
	ids := other.members.list[*taken:]
	ids = ids[:min(len(ids), firstBatch, 1+work/lookupWork)]
	*taken += len(ids)
	other.rows.warm(ids)
	return ids
}

// referrersOf returns the keys by which rows refer to a parent, unless they lie outside a span of that index.
func (e *evaluation) referrersOf(x *keyplan.IndexPlan, span *Span, parents *Table, parent string) keyplan.Bounds {
	key, _ := e.scratch.primaryKey(parents, parent)
	bounds := x.Referrers(key)
	bounds.Empty = bounds.Empty || !span.contains(bounds.Low)
	e.work += seekWork
	return bounds
}

// referrers returns the span of an Of whose parents are complete.
func (e *evaluation) referrers(q *Query, parents *rowSet) Span {
	span, parts := q.span(), make(partList, 0, parents.size())
	for _, id := range parents.members.list {
		if part := e.referrersOf(q.Index(), &span, parents.rows.table, parents.rows.row(id)); hasKeys(&part) {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b keyplan.Bounds) int { return strings.Compare(a.Low, b.Low) })
	span.Parts = parts
	return span
}

// reopen points a cursor, which may be nil, at other bounds, for a set of rows.
func (e *evaluation) reopen(c *Cursor, rows *rowIDs, index int, bounds keyplan.Bounds) *Cursor {
	span := Span{Index: index, Bounds: bounds}
	if c == nil {
		c = e.open(rows, &span, false)
	} else {
		c.restart(&span, false, 0)
	}
	c.allowRepeats()
	return c
}

// An ofSelector has the rows in a query's span that refer to one of some parents.
type ofSelector struct {
	query   *Query
	span    Span
	parents *rowSet
	taken   int      // of those
	waiting []uint32 // that have been taken and not used
	cursor  *Cursor  // on the rows that refer to the last one used
}

func (o *ofSelector) step(s *rowSet, work int) bool {
	if o.cursor == nil || o.cursor.exhausted() {
		if len(o.waiting) == 0 {
			o.waiting = nextOf(o.parents, &o.taken, work)
		}
		if len(o.waiting) == 0 {
			return o.parents.complete
		}
		parents := o.parents.rows
		o.cursor = s.reopen(o.cursor, s.rows, o.span.Index, s.referrersOf(o.query.Index(), &o.span, parents.table, parents.row(o.waiting[0])))
		o.waiting = o.waiting[1:]
	}
	s.members.addAll(s.next(s.rows, o.cursor, work))
	return o.cursor.exhausted() && len(o.waiting) == 0 && o.parents.complete && o.taken == o.parents.size()
}

func (o *ofSelector) test(s *rowSet, _ uint32, row string) bool {
	return s.anyTarget(o.query.Index(), &o.span, row, func(key string) bool {
		id, parent := o.parents.rows.find(&s.scratch, key)
		return parent != "" && o.parents.has(id, parent)
	})
}

// anyTarget reports whether found is true of any primary key that a row refers to by its entries in a span. Until
// a transaction commits, no row may have that key.
func (s *rowSet) anyTarget(x *keyplan.IndexPlan, span *Span, row string, found func(key string) bool) bool {
	entries := s.entries(x, row)
	for i := range entries.Len() {
		if key, refers := x.Target(entries.At(i)); refers && span.contains(entries.At(i)) {
			if s.work += lookupWork; found(key) {
				return true
			}
		}
	}
	return false
}

// A targetsSelector has the rows that some children refer to.
type targetsSelector struct {
	via      *Query
	span     Span
	children *rowSet
	taken    int           // of those
	keys     artfork.Batch // of the targets of one step
	cursor   *Cursor
}

func (t *targetsSelector) step(s *rowSet, work int) bool {
	t.keys.Reset()
	for _, child := range nextOf(t.children, &t.taken, work) {
		s.anyTarget(t.via.Index(), &t.span, t.children.rows.row(child), func(key string) bool {
			t.keys.Add(key, noLink)
			return false
		})
	}
	s.rows.warmKeys(&t.keys)
	for i := range t.keys.Links {
		if id, row := s.rows.find(&s.scratch, borrow.String(t.keys.Key(i))); row != "" {
			s.members.add(id)
		}
	}
	return t.children.complete && t.taken == t.children.size()
}

func (t *targetsSelector) test(s *rowSet, id uint32, row string) bool {
	children := t.children
	parents := t.via.Table().referenceBy(t.span.Index).to
	t.cursor = s.reopen(t.cursor, children.rows, t.span.Index, s.referrersOf(t.via.Index(), &t.span, parents, row))
	for want := leastWork; !t.cursor.exhausted(); want *= 2 {
		// One row may have more children than the operand has rows, so this cannot wait for the test's end.
		if want > maxBatch && id != noID {
			if want = maxBatch; s.collect(maxBatch) {
				return s.members.has(id)
			}
		}
		for _, child := range s.next(children.rows, t.cursor, want) {
			if children.has(child, "") {
				return true
			}
		}
		want = min(want, maxBatch)
	}
	return false
}

// A windowSelector has the rows of a query with an Offset or Limit, which only its walk can tell.
type windowSelector struct {
	query *Query
	walk  *Walk
}

func (w *windowSelector) step(s *rowSet, _ int) bool {
	if w.walk == nil {
		w.walk = new(Walk)
		w.walk.startIn(s.evaluation, w.query)
	}
	rows := w.walk.Next()
	for _, row := range rows {
		key, _ := s.scratch.primaryKey(w.query.Table(), row)
		id, _ := s.rows.find(&s.scratch, key)
		s.members.add(id)
	}
	s.work += lookupWork * len(rows)
	return len(rows) == 0 || w.walk.left == 0
}

func (w *windowSelector) test(s *rowSet, id uint32, _ string) bool {
	before := s.work
	s.collect(Unlimited)
	s.work = before // it is paid once, and no other way would have been cheaper
	return s.members.has(id)
}
