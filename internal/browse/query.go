package browse

import (
	"context"
	"errors"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// Ordered reports whether an index can do more than find one key.
func Ordered(x *keyplan.IndexPlan) bool { return index.Named(string(x.Backend)).Ordered }

// Read runs work on the request's query, in the present or at the request's time.
func (r Request) Read(ctx context.Context, live *engine.Handle, work func(engine.Query) error) error {
	q, err := r.Query(live) // a mistake is found before any history is read
	if err != nil {
		return err
	}
	if r.At.IsZero() {
		return work(q)
	}
	if err := needsHistory(live); err != nil {
		return &ValueError{Parameter: "at", Err: err}
	}
	past, view, err := live.Table().ViewAtTime(ctx, r.At)
	if errors.Is(err, errs.ErrCompacted) {
		return &ValueError{Parameter: "at", Err: err}
	}
	if err != nil {
		return err
	}
	defer view.CloseView()
	if q, err = r.Query(&past); err != nil {
		return err
	}
	return work(q)
}

// History yields the kept changes of the request's rows, oldest first. It returns nil only if they are all
// there, or yield has stopped it.
func (r Request) History(ctx context.Context, h *engine.Handle, yield func(engine.Change) bool) error {
	if err := needsHistory(h); err != nil {
		return err
	}
	q, err := r.Query(h)
	if err != nil {
		return err
	}
	plan := h.Table().Plan()
	if primary := plan.Indexes[0]; q.Index() != primary || len(r.Eq) < len(primary.Fields) {
		return q.KeptChanges(ctx, r.Since, yield)
	}
	// One row's changes are found without reading the others'.
	key := make([]keyplan.Arg, len(r.Eq))
	for place, text := range r.Eq {
		key[place], _ = fieldOf(plan.Table, q.Index(), place).parse(text, r.Shown) // Query has read it
	}
	return h.History(ctx, key, func(c engine.Change) bool { return timeOf(c).Before(r.Since) || yield(c) })
}

func needsHistory(h *engine.Handle) error {
	if h.Table().Plan().Table.History == 0 {
		return h.Table().Errorf("%w: it keeps no history", errors.ErrUnsupported)
	}
	return nil
}

// Query returns the request's query on a table, whatever its time.
func (r Request) Query(h *engine.Handle) (q engine.Query, err error) {
	number, err := r.IndexNumber(h.Table().Plan())
	if err != nil {
		return q, err
	}
	q = h.By(number)
	if x := q.Index(); !Ordered(x) && len(r.Eq) < len(x.Fields) {
		err = h.Table().Errorf("%w: index %s has no order, so it needs an equal value for each of its fields", errs.ErrInvalidKey, x.Name)
		return q, &ValueError{"eq", len(r.Eq), err}
	}
	for place, text := range r.Eq {
		if err := r.narrow(&q, keyplan.Eq, place, text); err != nil {
			return q, &ValueError{"eq", place, err}
		}
	}
	for _, b := range r.bounds() {
		if *b.value == nil {
			continue
		}
		if err := r.narrow(&q, b.relation, len(r.Eq), **b.value); err != nil {
			return q, &ValueError{Parameter: b.name, Err: err}
		}
	}
	if r.Desc {
		q.Desc()
	}
	return q, nil
}

func (r Request) narrow(q *engine.Query, relation keyplan.Relation, place int, text string) error {
	f := fieldOf(q.Table().Plan().Table, q.Index(), place)
	if relation == keyplan.HasPrefix && isAddress(f.typ) {
		first, last, err := addressRange(text)
		if err != nil {
			return err
		}
		return errors.Join(r.narrow(q, keyplan.Ge, place, first), r.narrow(q, keyplan.Le, place, last))
	}
	value, err := f.parse(text, r.Shown)
	if err != nil {
		return err
	}
	q.Narrow(relation, value)
	return q.Err()
}
