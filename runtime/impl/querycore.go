package impl

import (
	"context"
	"reflect"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/keyplan"
	wt "github.com/worktable/worktable/runtime"
)

// An unexported name keeps the seal out of users' sight.
type seal = engine.Seal

// A queryCore is a Query without its type parameter.
//
// The compiler makes four wrappers of each method for every step that embeds a Query, which is most of
// what a table costs to compile. So a step is a single pointer, which keeps those wrappers tiny, and the
// helpers here are functions and not methods.
type queryCore struct{ seal }

func stepOf(q queryCore) *engine.Step { return engine.Unseal(q.seal) }

func rowTypeOf(q queryCore) *rowType { return stepOf(q).Table().Codec.Owner.(*rowType) }

// derived returns a copy of q that change has changed.
func derived(q queryCore, change func(*engine.Step)) queryCore {
	step := *stepOf(q)
	change(&step)
	return queryCore{engine.NewSeal(&step)}
}

// Count returns the number of rows.
//
//go:noinline
func (q queryCore) Count() int { return stepOf(q).Count() }

// Delete removes the rows in one transaction.
//
//go:noinline
func (q queryCore) Delete() (int, error) { return stepOf(q).Delete() }

// withField returns the step for the next field. Generated code passes a query that has just been made,
// and that one need not be copied.
//
//go:noinline
func withField(q queryCore, arg, next any) queryCore {
	if stepOf(q).Arg != nil {
		q = derived(q, func(*engine.Step) {})
	}
	step := stepOf(q)
	step.Arg, step.Value, step.Next = arg, nil, next
	return q
}

//go:noinline
func narrowed(q queryCore, relation keyplan.Relation, a Arg) queryCore {
	return derived(q, func(step *engine.Step) {
		step.Narrow(relation, a)
		if relation == keyplan.Eq {
			step.Arg = nil // the field is settled
		}
	})
}

//go:noinline
func in(q queryCore, count int, value func(i int) Arg) queryCore {
	return derived(q, func(step *engine.Step) { step.In(count, value) })
}

//go:noinline
func where(q queryCore, keep func(row any) bool) queryCore {
	return derived(q, func(step *engine.Step) { step.Where(keep) })
}

//go:noinline
func orderBy(q queryCore, compare func(a, b any) int) queryCore {
	return derived(q, func(step *engine.Step) { step.OrderBy(compare) })
}

//go:noinline
func desc(q queryCore) queryCore { return derived(q, func(step *engine.Step) { step.Desc() }) }

//go:noinline
func offset(q queryCore, n int) queryCore {
	return derived(q, func(step *engine.Step) { step.Offset(n) })
}

//go:noinline
func limit(q queryCore, n int) queryCore {
	return derived(q, func(step *engine.Step) { step.Limit(n) })
}

func after(q queryCore, last any) queryCore {
	w := borrowWorkspace()
	defer w.giveBack()
	row, err := rowTypeOf(q).encoded(w, last, false)
	return derived(q, func(step *engine.Step) {
		if err != nil {
			step.Fail(err)
		} else {
			step.After(row)
		}
	})
}

func modify(q queryCore, change func(row any) error) (int, error) {
	w := borrowWorkspace()
	defer w.giveBack()
	step := stepOf(q)
	return step.Modify(rowTypeOf(q).changer(w, step.Table().Replicated(), change))
}

// first decodes the query's first row into a pointer, if it has one.
//
//go:noinline
func first(q queryCore, into any) (ok bool) {
	stepOf(q).First(func(row string) {
		rowTypeOf(q).codec.Decode(row, into)
		ok = true
	})
	return ok
}

//go:noinline
func page(q queryCore, token string, n int) (rows []string, next string, err error) {
	return stepOf(q).Page(token, n)
}

// A changeSink is the typed end of a watch: the two rows to decode into, and what to do with the rest.
type changeSink struct {
	old, new any
	yield    func(kind wt.ChangeKind, revision uint64, last bool, err error) bool
}

// watch runs Watch, or WatchFrom if it is given a revision.
func watch(ctx context.Context, q queryCore, from *uint64, sink changeSink) {
	yield := func(c engine.Change) bool {
		kind, revision, last := rowTypeOf(q).decodeChange(c, sink.old, sink.new)
		return sink.yield(kind, revision, last, nil)
	}
	var err error
	if from == nil {
		err = stepOf(q).Watch(ctx, false, yield)
	} else {
		err = stepOf(q).WatchFrom(ctx, *from, yield)
	}
	if err != nil {
		rowTypeOf(q).decodeChange(engine.Change{}, sink.old, sink.new)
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
