package engine

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
)

// Unlimited is the limit of a query that has none.
const Unlimited = math.MaxInt

// A Query is what wt.Query describes, on encoded rows. It is a value: a copy can be changed and run by
// itself. Each any is a pointer to a row of the table's Go type.
type Query struct {
	handle        *Handle
	bounds        keyplan.Bounds
	offset, limit int
	rare          *refinements // shared between copies, so never changed; may be nil
	block         *stepBlock   // where Next finds room; may be nil
	index         int32
	desc          bool
}

// refinements is what most queries lack. It lies apart, since a query is copied at each step.
type refinements struct {
	parts   Parts
	keep    func(row any) bool
	compare func(a, b any) int
	err     error // why the query has no rows

	afterRow string    // that After was given
	after    *position // behind which a walk in the order of the index starts; may be nil
	afterErr error
}

var unrefined refinements

// By returns every row of an index, in its order. The query keeps h.
func (h *Handle) By(index int) Query { return Query{handle: h, index: int32(index), limit: Unlimited} }

// Table returns the query's table.
func (q *Query) Table() *Table { return q.handle.table }

// Index returns the query's index.
func (q *Query) Index() *keyplan.IndexPlan { return q.handle.table.plan.Indexes[q.index] }

// Bounds returns how far the query has been narrowed.
func (q *Query) Bounds() keyplan.Bounds { return q.bounds }

func (q *Query) refined() *refinements {
	if q.rare == nil {
		return &unrefined
	}
	return q.rare
}

// refine returns refinements that are this query's alone.
func (q *Query) refine() *refinements {
	own := *q.refined()
	q.rare = &own
	return q.rare
}

func (q *Query) span() Span { return Span{int(q.index), q.bounds, q.refined().parts} }

// Fail leaves the query without rows. Its writes, pages and watches give err.
func (q *Query) Fail(err error) { q.refine().err, q.bounds.Empty = err, true }

// Narrow keeps the rows whose next field has the relation to a. Eq moves on to the following field.
func (q *Query) Narrow(relation keyplan.Relation, a keyplan.Arg) {
	if q.rare != nil && q.rare.parts != nil {
		q.narrowParts(relation, a)
		return
	}
	if relation == keyplan.HasPrefix {
		if mapped, ok := q.Index().IPv4Start(&q.bounds, a); ok {
			q.anyOf(relation, 2, func(i int) keyplan.Arg { return [...]keyplan.Arg{a, mapped}[i] })
			return
		}
	}
	if err := q.Index().NarrowIn(q.block.keyBuffer(), &q.bounds, relation, a); err != nil {
		q.Fail(err)
	}
}

// narrowParts follows a prefix of a net.IP, which is the only step with parts that has steps after it.
func (q *Query) narrowParts(relation keyplan.Relation, a keyplan.Arg) {
	var narrowed partList
	for i := range q.rare.parts.Len() {
		part := q.rare.parts.At(i)
		if err := q.Index().Narrow(&part, relation, a); err != nil {
			q.Fail(err)
		} else if hasKeys(&part) {
			narrowed = append(narrowed, part)
		}
	}
	q.Among(narrowed)
}

func hasKeys(b *keyplan.Bounds) bool { return !b.Empty && b.Low < upperEnd(b.High) }

// In keeps the rows whose next field is any of count values. The query cannot be narrowed after it.
func (q *Query) In(count int, value func(i int) keyplan.Arg) { q.anyOf(keyplan.Eq, count, value) }

// anyOf keeps the rows whose next field has the relation to any of the values. The ranges that they give
// must be equal or disjoint.
func (q *Query) anyOf(relation keyplan.Relation, count int, value func(i int) keyplan.Arg) {
	parts := make(partList, 0, count)
	for i := range count {
		part := q.bounds
		err := q.Index().Narrow(&part, relation, value(i))
		switch {
		case err != nil: // the other values still match, as they would with Eq
			q.refine().err = err
		case hasKeys(&part):
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b keyplan.Bounds) int { return strings.Compare(a.Low, b.Low) })
	q.Among(slices.Compact(parts))
}

// Among keeps the rows in some parts of the query's bounds.
func (q *Query) Among(parts Parts) { q.refine().parts = parts }

// Where keeps the rows that pass keep, and every earlier Where.
func (q *Query) Where(keep func(row any) bool) {
	r := q.refine()
	if earlier := r.keep; earlier != nil {
		r.keep = func(row any) bool { return earlier(row) && keep(row) }
	} else {
		r.keep = keep
	}
}

// OrderBy sorts the rows, or breaks the ties of an earlier OrderBy.
func (q *Query) OrderBy(compare func(a, b any) int) {
	r := q.refine()
	if earlier := r.compare; earlier != nil {
		r.compare = func(a, b any) int { return cmp.Or(earlier(a, b), compare(a, b)) }
	} else {
		r.compare = compare
	}
}

// Desc makes the order descending.
func (q *Query) Desc() {
	q.desc = true
	if row := q.refined().afterRow; row != "" {
		q.After(row) // its place depends on the direction
	}
}

// Offset skips n rows.
func (q *Query) Offset(n int) { q.offset = max(n, 0) }

// Limit stops after n rows.
func (q *Query) Limit(n int) { q.limit = max(n, 0) }

// checkStreams fails unless the query's rows come in the order of its index, all of them.
func (q *Query) checkStreams(call string) error {
	if q.refined().compare != nil || q.offset != 0 || q.limit != Unlimited {
		return q.Table().Errorf("%w: %s cannot follow OrderBy, Offset or Limit", errors.ErrUnsupported, call)
	}
	return q.Err()
}

// Count returns the number of rows. It decodes them only for Where, or for OrderBy with After.
func (q Query) Count() (n int) {
	if r := q.refined(); r.afterRow == "" && r.afterErr == nil {
		if span := q.span(); r.keep == nil && span.Index == 0 && span.whole() {
			return min(max(q.handle.Len()-q.offset, 0), q.limit)
		}
		if r.compare != nil {
			q.refine().compare = nil // the order cannot change the count
		}
	}
	var w Walk
	w.Start(&q)
	defer w.Close()
	for rows := w.Next(); len(rows) > 0; rows = w.Next() {
		n += len(rows)
	}
	return n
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

// Delete removes the rows in one transaction, and returns their number.
func (q Query) Delete() (int, error) {
	noUserCode := q.refined().keep == nil && q.refined().compare == nil
	return q.write(noUserCode, func(w *txTable, s *Scratch, rows []string) (int, error) { return w.deleteAll(s, rows) })
}

// Modify changes the rows in one transaction, and returns their number.
func (q Query) Modify(change Changer) (int, error) {
	return q.write(false, func(w *txTable, s *Scratch, rows []string) (int, error) {
		return len(rows), w.modifyAll(s, rows, change)
	})
}

func (q Query) write(noUserCode bool, apply func(w *txTable, s *Scratch, rows []string) (int, error)) (n int, err error) {
	err = q.handle.transact(noUserCode, func(h Handle) (err error) {
		if err := q.Err(); err != nil {
			return err
		}
		q.handle = &h
		s := borrowScratch()
		defer s.giveBack()
		n, err = apply(h.reading(), s, slices.Collect(q.Each))
		return err
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}
