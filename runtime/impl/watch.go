package impl

import (
	"context"
	"iter"
	"reflect"
	"time"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// Watch follows a query, from a revision if it is given one.
//
//go:noinline
func Watch[R any](ctx context.Context, q *Query, from *uint64) iter.Seq2[wt.Change[R], error] {
	query := engine.Unseal(q)
	return changes[R](query.Table(), watching(ctx, query, from))
}

// History streams a row's kept changes, oldest first.
//
//go:noinline
func History[R any](t *Table, key ...Arg) iter.Seq2[wt.Change[R], error] {
	return changes[R](t.handle.Table(), t.history(key))
}

// A changeSource yields encoded changes, and returns the error that ends them.
type changeSource func(yield func(engine.Change) bool) error

//go:noinline
func watching(ctx context.Context, q *engine.Query, from *uint64) changeSource {
	return func(yield func(engine.Change) bool) error {
		if from == nil {
			return q.Watch(ctx, false, yield)
		}
		return q.WatchFrom(ctx, *from, yield)
	}
}

//go:noinline
func (t *Table) history(key []Arg) changeSource {
	return func(yield func(engine.Change) bool) error { return t.handle.History(context.Background(), key, yield) }
}

// changes is the typed end of a source.
//
//go:noinline
func changes[R any](t *engine.Table, source changeSource) iter.Seq2[wt.Change[R], error] {
	return func(yield func(wt.Change[R], error) bool) {
		var change wt.Change[R]
		row := rowTypeOf(t)
		err := source(func(c engine.Change) bool {
			change.Kind, change.Revision, change.Last = row.decodeChange(c, &change.Old, &change.New)
			change.Time = commitTime(c.Time)
			return yield(change, nil)
		})
		if err != nil {
			yield(wt.Change[R]{}, err)
		}
	}
}

func commitTime(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds).UTC()
}

// decodeChange decodes the rows of a change into two pointers, and returns its other fields.
func (r *rowType) decodeChange(c engine.Change, old, new any) (kind wt.ChangeKind, revision uint64, last bool) {
	r.decodeOrZero(c.Old, old)
	r.decodeOrZero(c.New, new)
	return wt.ChangeKind(c.Kind), c.Revision, c.Last
}

func (r *rowType) decodeOrZero(encoded string, into any) {
	if encoded == "" {
		reflect.ValueOf(into).Elem().SetZero()
	} else {
		r.codec.Decode(encoded, into)
	}
}
