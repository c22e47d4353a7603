package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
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
	seal          Seal
	index         int32
	desc          bool
}

// refinements is what most queries lack. It lies apart, since a query is copied at each step.
type refinements struct {
	parts     Parts
	keep      func(row any) bool
	order     []criterion
	unordered bool

	afterRow string    // that After was given
	after    *position // behind which a walk in the order of the index starts; may be nil
	pageMark *sortMark // behind which a page of SortBy starts

	origin    *origin
	all, none []*Query // the operands of And and Except
	traits

	err error // why the query, or an operand, has no rows
	// invalid is why it cannot be run at all. Reads that have no error to return panic with it, since any answer
	// would be a wrong one.
	invalid error
}

var unrefined refinements

// By returns every row of an index, in its order. The query keeps h.
func (h *Handle) By(index int) Query { return Query{handle: h, index: int32(index), limit: Unlimited} }

// Table returns the query's table.
func (q *Query) Table() *Table { return q.handle.table }

// Index returns the query's index.
func (q *Query) Index() *keyplan.IndexPlan { return q.handle.table.plan.Indexes[q.index] }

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

// Refuse makes the query one that cannot be run.
func (q *Query) Refuse(err error) { q.refine().invalid = err }

// Err returns the error of one of the query's steps, if there was any.
func (q *Query) Err() error { return cmp.Or(q.refined().invalid, q.refined().err) }

func (q *Query) mustBeValid() {
	if err := q.refined().invalid; err != nil {
		panic(err)
	}
}

// canWalk reports whether a cursor can read the query's span. That of an Of on a hash index is not just keys.
func (q *Query) canWalk() bool {
	_, single := q.Index().Single(&q.bounds)
	return single || q.bounds.Empty || q.refined().parts != nil || index.Named(string(q.Index().Backend)).Ordered
}

// isWholeTable reports whether the span has every row.
func (q *Query) isWholeTable() bool {
	return q.bounds == keyplan.Bounds{} && q.refined().parts == nil && q.Index().HasEveryRow()
}

func (q *Query) isOnePerRow() bool { return q.refined().parts == nil && q.Index().OnePerRow(&q.bounds) }

// Narrow keeps the rows whose next field has the relation to a. Eq moves on to the following field.
func (q *Query) Narrow(relation keyplan.Relation, a keyplan.Arg) {
	if relation == keyplan.HasPrefix && !q.isEmpty() {
		first := q.firstPart()
		if mapped, ok := q.Index().IPv4Start(&first, a); ok {
			q.anyOf(relation, 2, func(i int) keyplan.Arg { return [...]keyplan.Arg{a, mapped}[i] })
			return
		}
	}
	if q.refined().parts != nil {
		q.anyOf(relation, 1, func(int) keyplan.Arg { return a })
	} else if err := q.Index().NarrowIn(q.block.keyBuffer(), &q.bounds, relation, a); err != nil {
		q.Fail(err)
	}
}

func (q *Query) isEmpty() bool {
	span := q.span()
	return span.partCount() == 0
}

func (q *Query) firstPart() keyplan.Bounds {
	span := q.span()
	return span.part(0)
}

func hasKeys(b *keyplan.Bounds) bool { return !b.Empty && b.Low < upperEnd(b.High) }

// In keeps the rows whose next field is any of count values, and moves on to the following field.
func (q *Query) In(count int, value func(i int) keyplan.Arg) { q.anyOf(keyplan.Eq, count, value) }

// maxCombinations bounds the ranges that one In makes of those of another.
const maxCombinations = 1 << 20

// ranges returns how many ranges the query would have with count for each of its present ones.
func (q *Query) ranges(count int) int {
	span := q.span()
	parts := span.partCount()
	if parts > 1 && count > 1 && parts > maxCombinations/count {
		q.Refuse(q.Table().Errorf("the query is %w: its steps make %d times %d ranges of index %s, and the limit is %d",
			errs.ErrTooLarge, parts, count, q.Index().Name, maxCombinations))
		q.bounds.Empty = true
		return 0
	}
	return parts * count
}

// anyOf keeps the rows whose next field has the relation to any of the values. The ranges that they give
// must be equal or disjoint.
func (q *Query) anyOf(relation keyplan.Relation, count int, value func(i int) keyplan.Arg) {
	ranges := q.ranges(count)
	parts, span := make(partList, 0, ranges), q.span()
	for i := range ranges {
		part := span.part(i / count)
		err := q.Index().Narrow(&part, relation, value(i%count))
		switch {
		case err != nil: // the other values still match, as they would with Eq
			q.refine().err = err
		case hasKeys(&part):
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, func(a, b keyplan.Bounds) int { return strings.Compare(a.Low, b.Low) })
	if parts = slices.Compact(parts); len(parts) == 1 {
		q.bounds, q.refine().parts = parts[0], nil
	} else {
		q.refine().parts = parts
	}
}

// Containing keeps the rows whose next field is a network prefix that holds an address, the longest first. After
// In, that is their order under each of its values.
func (q *Query) Containing(address keyplan.Arg) {
	span := q.span()
	if span.Parts == nil {
		q.refine().parts = new(q.Index().Supernets(&q.bounds, address))
		return
	}
	each := make(supernetsOfEach, span.partCount())
	for i := range each {
		within := span.part(i)
		each[i] = q.Index().Supernets(&within, address)
	}
	q.refine().parts = each
}

// Where keeps the rows that pass keep, and every earlier Where.
func (q *Query) Where(keep func(row any) bool) {
	r := q.refine()
	if earlier := r.keep; earlier != nil {
		r.keep = func(row any) bool { return earlier(row) && keep(row) }
	} else {
		r.keep = keep
	}
}

// withoutWhere returns q, or a copy of it that has no Where.
func (q *Query) withoutWhere() *Query {
	if q.refined().keep == nil {
		return q
	}
	all := *q
	all.refine().keep = nil
	return &all
}

// Unordered lets the rows come in any order.
func (q *Query) Unordered() { q.refine().unordered = true }

// inAnyOrder reports whether that is allowed, and leaves the rows the same.
func (q *Query) inAnyOrder() bool {
	return q.rare != nil && q.rare.unordered && q.rare.afterRow == "" && !q.isWindow()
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
