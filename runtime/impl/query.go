package impl

import (
	"context"
	"iter"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// Query implements wt.Query, which says what its methods do.
//
// The compiler makes each method again for every table. So they do nothing but convert types, and are not
// inlined into the wrappers that queryCore tells of.
type Query[R any] struct{ queryCore }

// Where keeps the rows that pass keep.
//
//go:noinline
func (q Query[R]) Where(keep func(R) bool) wt.Query[R] {
	if keep != nil {
		q.queryCore = where(q.queryCore, func(row any) bool { return keep(*row.(*R)) })
	}
	return q
}

// Desc makes the order descending.
//
//go:noinline
func (q Query[R]) Desc() wt.Query[R] { return Query[R]{desc(q.queryCore)} }

// OrderBy sorts the rows.
//
//go:noinline
func (q Query[R]) OrderBy(compare func(a, b R) int) wt.Query[R] {
	if compare != nil {
		q.queryCore = orderBy(q.queryCore, func(a, b any) int { return compare(*a.(*R), *b.(*R)) })
	}
	return q
}

// After starts behind the place of last.
//
//go:noinline
func (q Query[R]) After(last R) wt.Query[R] { return Query[R]{after(q.queryCore, &last)} }

// Offset skips n rows.
//
//go:noinline
func (q Query[R]) Offset(n int) wt.Query[R] { return Query[R]{offset(q.queryCore, n)} }

// Limit stops after n rows.
//
//go:noinline
func (q Query[R]) Limit(n int) wt.Query[R] { return Query[R]{limit(q.queryCore, n)} }

// Rows streams the rows.
//
//go:noinline
func (q Query[R]) Rows() iter.Seq[R] {
	return func(yield func(R) bool) {
		var walk engine.Walk
		walk.Start(&stepOf(q.queryCore).Query)
		defer walk.Close()
		described := rowTypeOf(q.queryCore)
		decode, flat := described.typedDecode.(func(string, *R)), described.flat
		buffer := described.borrowRows().(*[]R)
		defer described.giveBackRows(buffer)
		for rows, decoded := walk.Next(); len(rows) > 0; rows, decoded = walk.Next() {
			if decoded != nil {
				if !yield(*decoded.(*R)) {
					return
				}
				continue
			}
			for len(rows) > 0 {
				group := (*buffer)[:min(len(*buffer), len(rows))]
				if !flat {
					clear(group)
				}
				for i := range group {
					decode(rows[i], &group[i])
				}
				for i := range group {
					if !yield(group[i]) {
						return
					}
				}
				rows = rows[len(group):]
			}
		}
	}
}

// Collect returns all the rows.
//
//go:noinline
func (q Query[R]) Collect() (rows []R) {
	q.Rows()(func(row R) bool {
		rows = append(rows, row)
		return true
	})
	return rows
}

// First returns the first row.
//
//go:noinline
func (q Query[R]) First() (row R, ok bool) {
	ok = first(q.queryCore, &row)
	return row, ok
}

// Page returns up to n rows that follow a token.
//
//go:noinline
func (q Query[R]) Page(token string, n int) (rows []R, next string, err error) {
	encoded, next, err := page(q.queryCore, token, n)
	if len(encoded) > 0 {
		rows = make([]R, len(encoded))
	}
	for i := range rows {
		rowTypeOf(q.queryCore).codec.Decode(encoded[i], &rows[i])
	}
	return rows, next, err
}

// Modify changes the rows in one transaction.
//
//go:noinline
func (q Query[R]) Modify(change func(*R) error) (int, error) {
	return modify(q.queryCore, func(row any) error { return change(row.(*R)) })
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
		watch(ctx, q, from, changeSink{&change.Old, &change.New, func(kind wt.ChangeKind, revision uint64, last bool, err error) bool {
			change.Kind, change.Revision, change.Last = kind, revision, last
			return yield(change, err)
		}})
	}
}
