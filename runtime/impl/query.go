package impl

import (
	"context"
	"iter"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// Query implements wt.Query, which says what its methods do. Every method works on a copy.
//
// The compiler makes each method again for every table, and a wrapper of it for every step that embeds
// Query. So they do nothing but convert types, and are not inlined into those wrappers.
type Query[R any] struct {
	queryCore
	decode func(string, *R)
}

// Where keeps the rows that pass keep.
//
//go:noinline
func (q Query[R]) Where(keep func(R) bool) wt.Query[R] {
	if keep != nil {
		inner(&q.queryCore).Where(func(row any) bool { return keep(*row.(*R)) })
	}
	return q
}

// Desc makes the order descending.
//
//go:noinline
func (q Query[R]) Desc() wt.Query[R] {
	inner(&q.queryCore).Desc()
	return q
}

// OrderBy sorts the rows.
//
//go:noinline
func (q Query[R]) OrderBy(compare func(a, b R) int) wt.Query[R] {
	if compare != nil {
		inner(&q.queryCore).OrderBy(func(a, b any) int { return compare(*a.(*R), *b.(*R)) })
	}
	return q
}

// After starts behind the place of last.
//
//go:noinline
func (q Query[R]) After(last R) wt.Query[R] {
	after(&q.queryCore, &last)
	return q
}

// Offset skips n rows.
//
//go:noinline
func (q Query[R]) Offset(n int) wt.Query[R] {
	inner(&q.queryCore).Offset(n)
	return q
}

// Limit stops after n rows.
//
//go:noinline
func (q Query[R]) Limit(n int) wt.Query[R] {
	inner(&q.queryCore).Limit(n)
	return q
}

// Rows streams the rows.
//
//go:noinline
func (q Query[R]) Rows() iter.Seq[R] {
	return func(yield func(R) bool) { each(q, yield) }
}

//go:noinline
func each[R any](q Query[R], yield func(R) bool) {
	var walk engine.Walk
	walk.Start(inner(&q.queryCore))
	defer walk.Close()
	row, flat := new(R), q.row.flat
	for {
		rows, decoded := walk.Next()
		if len(rows) == 0 || decoded != nil && !yield(*decoded.(*R)) {
			return
		}
		for i := 0; i < len(rows) && decoded == nil; i++ {
			if !flat {
				var zero R
				*row = zero
			}
			q.decode(rows[i], row)
			if !yield(*row) {
				return
			}
		}
	}
}

// Collect returns all the rows.
//
//go:noinline
func (q Query[R]) Collect() (rows []R) {
	each(q, func(row R) bool {
		rows = append(rows, row)
		return true
	})
	return rows
}

// First returns the first row.
//
//go:noinline
func (q Query[R]) First() (row R, ok bool) {
	ok = first(&q.queryCore, &row)
	return row, ok
}

// Page returns up to n rows that follow a token.
//
//go:noinline
func (q Query[R]) Page(token string, n int) (rows []R, next string, err error) {
	encoded, next, err := inner(&q.queryCore).Page(token, n)
	if len(encoded) > 0 {
		rows = make([]R, len(encoded))
	}
	for i := range rows {
		q.decode(encoded[i], &rows[i])
	}
	return rows, next, err
}

// Modify changes the rows in one transaction.
//
//go:noinline
func (q Query[R]) Modify(change func(*R) error) (int, error) {
	return modify(&q.queryCore, func(row any) error { return change(row.(*R)) })
}

// Watch follows the query.
//
//go:noinline
func (q Query[R]) Watch(ctx context.Context) iter.Seq2[wt.Change[R], error] {
	return changes[R](ctx, q.queryCore, nil)
}

// WatchFrom follows the query from a revision.
//
//go:noinline
func (q Query[R]) WatchFrom(ctx context.Context, revision uint64) iter.Seq2[wt.Change[R], error] {
	return changes[R](ctx, q.queryCore, &revision)
}

//go:noinline
func changes[R any](ctx context.Context, q queryCore, from *uint64) iter.Seq2[wt.Change[R], error] {
	return func(yield func(wt.Change[R], error) bool) {
		var change wt.Change[R]
		watch(ctx, &q, from, changeSink{&change.Old, &change.New, func(kind wt.ChangeKind, revision uint64, last bool, err error) bool {
			change.Kind, change.Revision, change.Last = kind, revision, last
			return yield(change, err)
		}})
	}
}
