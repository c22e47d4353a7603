package impl

import (
	"iter"

	"github.com/worktable/worktable/persist/keyplan"
	wt "github.com/worktable/worktable/runtime"
)

// A Range is a query that can be narrowed by the order of a field of type K.
type Range[R, K any] struct{ Query[R] }

// A Field is a Range whose field can also be fixed, which leads to the step N.
type Field[R, K, N any] struct{ Range[R, K] }

// Text is a Field of strings or bytes.
type Text[R, K, N any] struct{ Field[R, K, N] }

// Exact is a field of a hash index, which has no order.
type Exact[R, K, N any] struct{ field Field[R, K, N] }

// NewField returns the step for the next field of q's index.
func NewField[R, K, N any](q Query[R], arg func(K) Arg, next func(Query[R]) N) Field[R, K, N] {
	return Field[R, K, N]{Range[R, K]{Query[R]{withField(q.queryCore, arg, next)}}}
}

// NewText is NewField for strings and bytes.
func NewText[R, K, N any](q Query[R], arg func(K) Arg, next func(Query[R]) N) Text[R, K, N] {
	return Text[R, K, N]{Field[R, K, N]{Range[R, K]{Query[R]{withField(q.queryCore, arg, next)}}}}
}

// NewExact is NewField for a hash index.
func NewExact[R, K, N any](q Query[R], arg func(K) Arg, next func(Query[R]) N) Exact[R, K, N] {
	return Exact[R, K, N]{Field[R, K, N]{Range[R, K]{Query[R]{withField(q.queryCore, arg, next)}}}}
}

// WithValue gives the step on a struct or pointer the inverse of its arg, for Counts.
func WithValue[R, K, N any](f Field[R, K, N], value func(Arg) K) Field[R, K, N] {
	stepOf(f.queryCore).Value = value // it has just been made
	return f
}

// Last is the step after an index's last field.
func Last[R any](q Query[R]) Query[R] { return q }

// Gt keeps the rows whose field is above v.
//
//go:noinline
func (r Range[R, K]) Gt(v K) Range[R, K] {
	r.queryCore = narrowed(r.queryCore, keyplan.Gt, stepOf(r.queryCore).Arg.(func(K) Arg)(v))
	return r
}

// Ge keeps the rows whose field is v or above.
//
//go:noinline
func (r Range[R, K]) Ge(v K) Range[R, K] {
	r.queryCore = narrowed(r.queryCore, keyplan.Ge, stepOf(r.queryCore).Arg.(func(K) Arg)(v))
	return r
}

// Lt keeps the rows whose field is below v.
//
//go:noinline
func (r Range[R, K]) Lt(v K) Range[R, K] {
	r.queryCore = narrowed(r.queryCore, keyplan.Lt, stepOf(r.queryCore).Arg.(func(K) Arg)(v))
	return r
}

// Le keeps the rows whose field is v or below.
//
//go:noinline
func (r Range[R, K]) Le(v K) Range[R, K] {
	r.queryCore = narrowed(r.queryCore, keyplan.Le, stepOf(r.queryCore).Arg.(func(K) Arg)(v))
	return r
}

// Between keeps the rows whose field is from low to high, both included.
//
//go:noinline
func (r Range[R, K]) Between(low, high K) Range[R, K] { return r.Ge(low).Le(high) }

// Counts streams each value of the field, in the order of the index, with its number of rows. It decodes
// no row. A time comes in UTC, and a field that ignores letter case gives its folded form.
//
//go:noinline
func (r Range[R, K]) Counts() iter.Seq2[K, int] {
	return func(yield func(K, int) bool) {
		var v K
		step := stepOf(r.queryCore)
		value, _ := step.Value.(func(Arg) K) // the inverse of Arg, unless reflection can do without
		step.Counts(func(a Arg, rows int) bool {
			if value != nil {
				v = value(a)
			} else {
				SetValue(&v, a)
			}
			return yield(v, rows)
		})
	}
}

// Eq keeps the rows whose field is v, and moves on to the next field of the index.
//
//go:noinline
func (f Field[R, K, N]) Eq(v K) N {
	f.queryCore = narrowed(f.queryCore, keyplan.Eq, stepOf(f.queryCore).Arg.(func(K) Arg)(v))
	return stepOf(f.queryCore).Next.(func(Query[R]) N)(f.Query)
}

// In keeps the rows whose field is any of the values. Each comes once, in the order of the index.
//
//go:noinline
func (f Field[R, K, N]) In(values ...K) wt.Query[R] {
	arg := stepOf(f.queryCore).Arg.(func(K) Arg)
	return Query[R]{in(f.queryCore, len(values), func(i int) Arg { return arg(values[i]) })}
}

// Prefix keeps the rows whose field starts with prefix.
//
//go:noinline
func (t Text[R, K, N]) Prefix(prefix K) Range[R, K] {
	t.queryCore = narrowed(t.queryCore, keyplan.HasPrefix, stepOf(t.queryCore).Arg.(func(K) Arg)(prefix))
	return t.Range
}

// Eq keeps the row whose field is v, and moves on to the next field of the index.
func (e Exact[R, K, N]) Eq(v K) N { return e.field.Eq(v) }

// In keeps the rows whose field is any of the values.
func (e Exact[R, K, N]) In(values ...K) wt.Query[R] { return e.field.In(values...) }
