package evolve

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/verify"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/orphans"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// retarget makes every reference to one table lead to another, or takes it away if that is "". No entry
// depends on a reference, so no file but the manifest changes.
func retarget(m *format.Manifest, from, to string) (err error) {
	for _, stored := range m.Tables {
		if !slices.ContainsFunc(stored.Schema.Indexes, func(x schema.Index) bool { return x.Ref == from }) {
			continue
		}
		t, description := stored.Clone(), *stored.Schema
		description.Indexes = slices.Clone(description.Indexes)
		for i := range description.Indexes {
			switch x := &description.Indexes[i]; {
			case x.Ref != from:
			case to == "":
				x.Ref, x.Cascade, x.RefFields, x.RefName, x.RefDesc, x.RefKinds = "", false, 0, "", nil, nil
			default:
				x.Ref = to
			}
		}
		t.Schema = &description
		if t.Plan, err = keyplan.Compile(t.Schema); err != nil {
			return err
		}
		m.Put(t)
	}
	return nil
}

// fitReferences lets the references of another release lead to keys that a rollback has made narrow again.
func (e evolution) fitReferences(m *format.Manifest) (err error) {
	for _, stored := range m.Tables {
		t, description := stored, *stored.Schema
		description.Indexes = slices.Clone(description.Indexes)
		for i, x := range stored.Plan.Indexes {
			to := m.Table(x.Ref)
			if c := e.changeOf(to); to == nil || !x.Carried && x.RefKinds == nil && (c == nil || !c.Returns) {
				continue
			}
			if kinds := x.RefKindsFor(to.Plan.Indexes[0]); !slices.Equal(kinds, x.RefKinds) {
				t, description.Indexes[i].RefKinds = stored.Clone(), kinds
			}
		}
		if t == stored {
			continue
		}
		t.Schema = &description
		if t.Plan, err = keyplan.Compile(t.Schema); err != nil {
			return err
		}
		m.Put(t)
	}
	return nil
}

// checkReferences refuses a manifest in which the evolution has made a reference dangle, also one from a
// table that the program does not declare. A reference that it leaves as it was is not looked at: commits
// keep it whole, and orphans from a salvage or from an earlier WorkTable must not lock a program out.
func (o *opening) checkReferences(ctx context.Context, e evolution, next *format.Manifest) error {
	for _, from := range next.Tables {
		for index, x := range from.Schema.Indexes {
			to := next.Table(x.Ref)
			if to == nil || e.keepsReference(from, index) && e.keepsPrimaryKeys(to) {
				continue
			}
			err := verify.Reference(ctx, o.store, o.store.Tail, from, index, to)
			switch {
			case err == nil:
			case !errors.Is(err, errs.ErrReference):
				return err
			case o.Declares(from.Schema.Name):
				return fmt.Errorf("%w; nothing was changed: %s", err, orphans.Advice(from.Schema.Name, x.Name))
			default:
				return fmt.Errorf("%w; nothing was changed: declare table %s and convert its keys too, or drop it", err, from.Schema.Name)
			}
		}
	}
	return nil
}

// keepsReference reports whether an index refers to just the keys that it referred to before.
func (e evolution) keepsReference(table *format.Table, index int) bool {
	c := e.changeOf(table)
	return c == nil || c.FormerTarget(index) == c.To.Indexes[index].Ref
}

func (e evolution) keepsPrimaryKeys(table *format.Table) bool {
	if c := e.changeOf(table); c != nil {
		return c.Same[0] == 0
	}
	return !slices.ContainsFunc(e.created, func(p *keyplan.Plan) bool { return p.Table.Name == table.Schema.Name })
}
