package engine

import (
	"errors"
	"fmt"
	"slices"
)

// This file builds combined queries, and says what they depend on. rowset.go explains how they are run.
// An operand is a Query that no one changes any more.

// An origin is the operands that a query's rows come from, if not simply from its span.
type origin struct {
	anyOf    []*Query // for Or
	parents  *Query   // for Of
	children *Query   // for Targets,
	via      *Query   // and the step on their reference that it was called on
}

// traits is what has to be known of a query's operands, at any depth, before it is run.
type traits struct {
	tables   []*Table // that Of and Targets reach
	windowed bool     // one has an Offset or Limit, or After with an order
	userCode bool
}

// adopt checks an operand, and takes over its traits and its error.
func (q *Query) adopt(call string, operand *Query) {
	if operand == nil {
		panic(fmt.Sprintf("worktable: %s was given a nil query", call))
	}
	if a, b := q.handle, operand.handle; a.table.db != b.table.db || a.view != b.view || a.tx != b.tx {
		panic(fmt.Sprintf("worktable: %s was given a query from a different database, view or transaction; "+
			"take all of its operands from the same one", call))
	}
	r, other := q.rare, operand.refined()
	for _, t := range other.tables {
		r.reach(t)
	}
	r.windowed = r.windowed || other.windowed || operand.isWindow()
	r.userCode = r.userCode || operand.runsUserCode()
	if r.err == nil {
		r.err = other.err
	}
	if r.invalid == nil {
		r.invalid = other.invalid
	}
}

func (t *traits) reach(table *Table) {
	if !slices.Contains(t.tables, table) {
		t.tables = append(slices.Clip(t.tables), table)
	}
}

// isWindow reports whether the query's order decides which rows it has.
func (q *Query) isWindow() bool {
	r := q.refined()
	return q.offset != 0 || q.limit != Unlimited || r.order != nil && r.afterRow != ""
}

func (q *Query) runsUserCode() bool {
	r := q.refined()
	return r.keep != nil || r.order != nil || r.userCode
}

func (q *Query) isCombined() bool {
	r := q.rare
	return r != nil && (r.origin != nil || r.all != nil || r.none != nil)
}

// setOperands returns those of And, Except and Or.
func (q *Query) setOperands() []*Query {
	r := q.refined()
	if r.origin == nil {
		return slices.Concat(r.all, r.none)
	}
	return slices.Concat(r.all, r.none, r.origin.anyOf)
}

// And keeps the rows that are in all of the others.
func (q *Query) And(others ...*Query) {
	r := q.filterBy("And", others)
	r.all = append(slices.Clip(r.all), others...)
}

// Except keeps the rows that are in none of the others.
func (q *Query) Except(others ...*Query) {
	r := q.filterBy("Except", others)
	r.none = append(slices.Clip(r.none), others...)
}

func (q *Query) filterBy(call string, others []*Query) *refinements {
	before := *q
	r := q.refine()
	// An Offset or Limit so far applies before the others do. So the query becomes an operand, and leaves its order.
	if len(others) > 0 && (q.offset != 0 || q.limit != Unlimited) {
		q.offset, q.limit = 0, Unlimited
		r.keep, r.origin, r.all, r.none = nil, nil, []*Query{new(before)}, nil
		r.afterRow, r.after = "", nil
		q.adopt(call, r.all[0])
	}
	for _, other := range others {
		q.adopt(call, other)
	}
	return r
}

// startOver makes q every row of a table, in the order of the primary key, and returns what it was.
func (q *Query) startOver(h *Handle) (before *Query) {
	before = new(*q)
	*q = h.By(0)
	q.block = before.block
	q.refine()
	return before
}

// Or makes q the rows that it has or any of the others has, in the order of the primary key.
func (q *Query) Or(others ...*Query) {
	first := q.startOver(q.handle)
	operands := []*Query{first}
	if first.isPlainOr() { // so that a long chain of calls is one level deep
		operands = slices.Clip(first.rare.origin.anyOf)
	}
	q.adopt("Or", first)
	for _, other := range others {
		q.adopt("Or", other)
	}
	q.rare.origin = &origin{anyOf: append(operands, others...)}
}

func (q *Query) isPlainOr() bool {
	r := q.refined()
	return r.origin != nil && r.origin.anyOf != nil && r.all == nil && r.none == nil && r.keep == nil && r.afterRow == "" && !q.isWindow()
}

// Of keeps the rows that refer, by the query's index, to a row of parents.
func (q *Query) Of(parents *Query) {
	r := q.refine()
	q.adopt("Of", parents)
	r.reach(parents.Table())
	r.origin = &origin{parents: parents}
}

// Targets makes q the rows that children refer to by its index, in the order of their primary key.
func (q *Query) Targets(children *Query) {
	t, parents := q.Table(), *q.handle
	parents.table = t.referenceBy(int(q.index)).to
	via := q.startOver(&parents)
	q.adopt("Targets", via)
	q.adopt("Targets", children)
	q.rare.reach(t)
	q.rare.origin = &origin{children: children, via: via}
}

// referenceBy returns the reference of one of the table's indexes, which must have one.
func (t *Table) referenceBy(index int) reference {
	return t.references[slices.IndexFunc(t.references, func(ref reference) bool { return ref.index == index })]
}

// otherRowsDecide reports whether it takes more than a row's own fields to tell whether it is in the query.
func (q *Query) otherRowsDecide() bool {
	r := q.refined()
	return r.tables != nil || r.windowed || q.isWindow()
}

func (q *Query) checkWatchable(call string) error {
	switch r := q.refined(); {
	case r.order != nil || q.offset != 0 || q.limit != Unlimited:
		return q.Table().Errorf("%w: %s cannot follow OrderBy, SortBy, Offset or Limit", errors.ErrUnsupported, call)
	case slices.ContainsFunc(r.tables, func(t *Table) bool { return t != q.Table() }):
		return q.Table().Errorf("%w: %s cannot follow a query that spans tables; use Await", errors.ErrUnsupported, call)
	}
	return q.Err()
}

// cover returns spans of the query's table that together hold all of its rows, the narrowest that it can
// tell. So a commit that touches none of them neither adds, changes nor removes a row, except through
// an operand that looks at other rows.
func (e *evaluation) cover(q *Query) (spans []Span) {
	r := q.refined()
	switch o := r.origin; {
	case o == nil && q.canWalk():
		spans = []Span{q.span()}
	case o != nil && o.anyOf != nil:
		for _, operand := range o.anyOf {
			spans = append(spans, e.cover(operand)...)
		}
	default:
		spans = []Span{{}}
		if o != nil && o.parents != nil {
			if parents := e.setOf(o.parents); parents.collect(fewParentsWork) {
				spans[0] = e.referrers(q, parents)
			}
		}
	}
	for _, operand := range r.all {
		if other := e.cover(operand); openEnds(other) < openEnds(spans) {
			spans = other
		}
	}
	return spans
}

// fewParentsWork is what cover spends to find the parents of Of, before it settles for the whole table.
const fewParentsWork = 1 << 14

// openEnds counts the missing bounds of the least bounded span.
func openEnds(spans []Span) (most int) {
	for _, span := range spans {
		open := 0
		for _, end := range [...]string{span.Bounds.Low, span.Bounds.High} {
			if end == "" && span.Parts == nil && !span.Bounds.Empty {
				open++
			}
		}
		most = max(most, open)
	}
	return most
}

// noteReads has Await wake at every commit that may change the rows of a combined query.
func (e *evaluation) noteReads(reads *readSet, q *Query) {
	for _, span := range e.cover(q) {
		reads.note(spanReads(q.Table(), &span)...)
	}
	e.noteOtherRows(reads, q)
}

// noteOtherRows notes the operands that make one row's membership depend on other rows.
func (e *evaluation) noteOtherRows(reads *readSet, q *Query) {
	switch o := q.refined().origin; {
	case o == nil:
	case o.parents != nil:
		e.noteReads(reads, o.parents)
	case o.children != nil:
		e.noteReads(reads, o.children)
	}
	for _, operand := range q.setOperands() {
		if operand.isWindow() {
			e.noteReads(reads, operand)
		} else {
			e.noteOtherRows(reads, operand)
		}
	}
}
