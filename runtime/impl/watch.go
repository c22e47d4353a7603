package impl

import (
	"context"
	"iter"
	"reflect"

	"github.com/worktable/worktable/internal/engine"
	wt "github.com/worktable/worktable/runtime"
)

// Watch follows a query, from a revision if it is given one.
//
//go:noinline
func Watch[R any](ctx context.Context, q *Query, from *uint64) iter.Seq2[wt.Change[R], error] {
	return func(yield func(wt.Change[R], error) bool) {
		var change wt.Change[R]
		watch(ctx, engine.Unseal(q), from, changeSink{&change.Old, &change.New, func(kind wt.ChangeKind, revision uint64, last bool, err error) bool {
			change.Kind, change.Revision, change.Last = kind, revision, last
			return yield(change, err)
		}})
	}
}

// A changeSink is the typed end of a watch: the two rows to decode into, and what to do with the rest.
type changeSink struct {
	old, new any
	yield    func(kind wt.ChangeKind, revision uint64, last bool, err error) bool
}

// watch runs Watch, or WatchFrom if it is given a revision.
func watch(ctx context.Context, q *engine.Query, from *uint64, sink changeSink) {
	yield := func(c engine.Change) bool {
		kind, revision, last := rowTypeOf(q.Table()).decodeChange(c, sink.old, sink.new)
		return sink.yield(kind, revision, last, nil)
	}
	var err error
	if from == nil {
		err = q.Watch(ctx, false, yield)
	} else {
		err = q.WatchFrom(ctx, *from, yield)
	}
	if err != nil {
		rowTypeOf(q.Table()).decodeChange(engine.Change{}, sink.old, sink.new)
		sink.yield(0, 0, false, err)
	}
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
