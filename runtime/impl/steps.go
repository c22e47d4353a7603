package impl

import "github.com/worktable/worktable/persist/schema"

// A Range is a query that can be narrowed by the order of a field of type K.
type Range[R, K any] struct {
	Query[R]
	arg func(K) Arg
}

// A Field is a Range whose field can also be fixed, which leads to the step N.
type Field[R, K, N any] struct {
	Range[R, K]
	next func(Query[R]) N
}

// Text is a Field of strings or bytes.
type Text[R, K, N any] struct{ Field[R, K, N] }

// Exact is a field of a hash index, which has no order.
type Exact[R, K, N any] struct{ field Field[R, K, N] }

// NewField returns the step for the next field of q's index.
func NewField[R, K, N any](q Query[R], arg func(K) Arg, next func(Query[R]) N) Field[R, K, N] {
	return Field[R, K, N]{Range[R, K]{q, arg}, next}
}

// NewText is NewField for strings and bytes.
func NewText[R, K, N any](q Query[R], arg func(K) Arg, next func(Query[R]) N) Text[R, K, N] {
	return Text[R, K, N]{NewField(q, arg, next)}
}

// NewExact is NewField for a hash index.
func NewExact[R, K, N any](q Query[R], arg func(K) Arg, next func(Query[R]) N) Exact[R, K, N] {
	return Exact[R, K, N]{NewField(q, arg, next)}
}

// Last is the step after an index's last field.
func Last[R any](q Query[R]) Query[R] { return q }

func (r *Range[R, K]) narrow(relation schema.Relation, v K) {
	index := r.handle.Table().Plan().Indexes[r.span.Index]
	if err := index.Narrow(&r.span.Bounds, relation, r.arg(v)); err != nil {
		r.err = err
	}
}

// Gt keeps the rows whose field is above v.
func (r Range[R, K]) Gt(v K) Range[R, K] {
	r.narrow(schema.Gt, v)
	return r
}

// Ge keeps the rows whose field is v or above.
func (r Range[R, K]) Ge(v K) Range[R, K] {
	r.narrow(schema.Ge, v)
	return r
}

// Lt keeps the rows whose field is below v.
func (r Range[R, K]) Lt(v K) Range[R, K] {
	r.narrow(schema.Lt, v)
	return r
}

// Le keeps the rows whose field is v or below.
func (r Range[R, K]) Le(v K) Range[R, K] {
	r.narrow(schema.Le, v)
	return r
}

// Between keeps the rows whose field is from low to high, both included.
func (r Range[R, K]) Between(low, high K) Range[R, K] { return r.Ge(low).Le(high) }

// Eq keeps the rows whose field is v, and moves on to the next field of the index.
func (f Field[R, K, N]) Eq(v K) N {
	f.narrow(schema.Eq, v)
	return f.next(f.Query)
}

// Prefix keeps the rows whose field starts with prefix.
func (t Text[R, K, N]) Prefix(prefix K) Range[R, K] {
	t.narrow(schema.HasPrefix, prefix)
	return t.Range
}

// Eq keeps the row whose field is v, and moves on to the next field of the index.
func (e Exact[R, K, N]) Eq(v K) N { return e.field.Eq(v) }
