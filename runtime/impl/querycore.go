package impl

import (
	"context"
	"reflect"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/schema"
	wt "github.com/worktable/worktable/runtime"
)

// An unexported name keeps the seal out of users' sight.
type seal = engine.Seal

// A queryCore is a Query without its type parameter. Its helpers are functions, since each method would
// be compiled again for every type that embeds it. Nor are they inlined, for the same reason.
type queryCore struct {
	seal
	row *rowType
}

func inner(q *queryCore) *engine.Query { return engine.Unseal(&q.seal) }

// Count returns the number of rows.
//
//go:noinline
func (q queryCore) Count() int { return inner(&q).Count() }

// Delete removes the rows in one transaction.
//
//go:noinline
func (q queryCore) Delete() (int, error) { return inner(&q).Delete() }

//go:noinline
func narrow(q *queryCore, relation schema.Relation, a Arg) { inner(q).Narrow(relation, a) }

func after(q *queryCore, last any) {
	w := borrowWorkspace()
	defer w.giveBack()
	if row, err := q.row.encoded(w, last, false); err != nil {
		inner(q).Fail(err)
	} else {
		inner(q).After(row)
	}
}

func modify(q *queryCore, change func(row any) error) (int, error) {
	w := borrowWorkspace()
	defer w.giveBack()
	return inner(q).Modify(q.row.changer(w, inner(q).Table().Replicated(), change))
}

// first decodes the query's first row into a pointer, if it has one.
func first(q *queryCore, into any) (ok bool) {
	inner(q).First(func(row string) {
		q.row.codec.Decode(row, into)
		ok = true
	})
	return ok
}

// A changeSink is the typed end of a watch: the two rows to decode into, and what to do with the rest.
type changeSink struct {
	old, new any
	yield    func(kind wt.ChangeKind, revision uint64, last bool, err error) bool
}

// watch runs Watch, or WatchFrom if it is given a revision.
func watch(ctx context.Context, q *queryCore, from *uint64, sink changeSink) {
	yield := func(c engine.Change) bool {
		kind, revision, last := q.row.decodeChange(c, sink.old, sink.new)
		return sink.yield(kind, revision, last, nil)
	}
	var err error
	if from == nil {
		err = inner(q).Watch(ctx, false, yield)
	} else {
		err = inner(q).WatchFrom(ctx, *from, yield)
	}
	if err != nil {
		q.row.decodeChange(engine.Change{}, sink.old, sink.new)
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
