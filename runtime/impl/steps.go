package impl

import (
	"iter"
	"net/netip"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/keyplan"
)

// The functions here narrow a query by the next field of its index, for the generated methods of a step.

//go:noinline
func narrowed(q *Query, relation keyplan.Relation, a Arg) *engine.Query {
	n := next(q)
	n.Narrow(relation, a)
	return n
}

// Eq keeps the rows whose field is a, and moves on to the following field.
func Eq(q *Query, a Arg) *engine.Query { return narrowed(q, keyplan.Eq, a) }

// Gt keeps the rows whose field is above a.
func Gt(q *Query, a Arg) *engine.Query { return narrowed(q, keyplan.Gt, a) }

// Ge keeps the rows whose field is a or above.
func Ge(q *Query, a Arg) *engine.Query { return narrowed(q, keyplan.Ge, a) }

// Lt keeps the rows whose field is below a.
func Lt(q *Query, a Arg) *engine.Query { return narrowed(q, keyplan.Lt, a) }

// Le keeps the rows whose field is a or below.
func Le(q *Query, a Arg) *engine.Query { return narrowed(q, keyplan.Le, a) }

// Between keeps the rows whose field is from low to high, both included.
func Between(q *Query, low, high Arg) *engine.Query {
	n := Ge(q, low)
	n.Narrow(keyplan.Le, high)
	return n
}

// HasPrefix keeps the rows whose field starts with a.
func HasPrefix(q *Query, a Arg) *engine.Query { return narrowed(q, keyplan.HasPrefix, a) }

// Within keeps the rows whose network prefix lies inside this one.
func Within(q *Query, prefix netip.Prefix) *engine.Query {
	return narrowed(q, keyplan.Within, Prefix(prefix))
}

// Containing keeps the rows whose network prefix holds the address, the longest first.
func Containing(q *Query, address netip.Addr) *engine.Query {
	n := next(q)
	n.Containing(Addr(address))
	return n
}

// In keeps the rows whose field is any of the values, and moves on to the following field.
//
//go:noinline
func In[K any](q *Query, values []K, arg func(K) Arg) *engine.Query {
	n := next(q)
	n.In(len(values), func(i int) Arg { return arg(values[i]) })
	return n
}

// Counts streams each value of the field with its number of rows in all of the filters. value makes a K of an Arg,
// and is nil where SetValue can.
//
//go:noinline
func Counts[K any](q *Query, filters []*engine.Query, value func(Arg) K) iter.Seq2[K, int] {
	filtered := And(q, filters)
	return func(yield func(K, int) bool) {
		var v K
		filtered.Counts(func(a Arg, rows int) bool {
			if value != nil {
				v = value(a)
			} else {
				SetValue(&v, a)
			}
			return yield(v, rows)
		})
	}
}
