package evolve

import (
	"context"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/verify"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// unkeptReferences returns the stored tables that the program does not declare, but that refer to one from
// which it may delete. It may leave them with orphans, so they lose those references, which are checked once they
// are declared again.
func (o *opening) unkeptReferences(m *format.Manifest) (tables []uint32) {
	for _, t := range m.Tables {
		unkept := func(x schema.Index) bool { return o.keptTarget(x.Ref) != x.Ref }
		if !o.Declares(t.Schema.Name) && slices.ContainsFunc(t.Schema.Indexes, unkept) {
			tables = append(tables, t.ID)
		}
	}
	return tables
}

// keptTarget returns the target of an undeclared table's reference, or "" if the program may delete from it.
func (p Program) keptTarget(target string) string {
	if slices.ContainsFunc(p.Tables, func(t Table) bool { return t.Deletes && t.Plan.Table.Name == target }) {
		return ""
	}
	return target
}

// redirect gives each reference of a stored table the target that to returns for it, and takes it away if
// that is "". No entry depends on a reference, so no file but the manifest changes.
func redirect(m *format.Manifest, stored *format.Table, to func(target string) string) (err error) {
	description, changed := *stored.Schema, false
	description.Indexes = slices.Clone(description.Indexes)
	for i := range description.Indexes {
		x := &description.Indexes[i]
		if x.Ref == "" || to(x.Ref) == x.Ref {
			continue
		}
		x.Ref, changed = to(x.Ref), true
		if x.Ref == "" {
			x.Cascade, x.RefDesc = false, nil
		}
	}
	if !changed {
		return nil
	}
	t := stored.Clone()
	t.Schema = &description
	if t.Plan, err = keyplan.Compile(t.Schema); err != nil {
		return err
	}
	m.Put(t)
	return nil
}

// retarget makes every reference to one table lead to another, or takes it away if that is "".
func retarget(m *format.Manifest, from, to string) error {
	for _, t := range m.Tables {
		err := redirect(m, t, func(target string) string {
			if target == from {
				return to
			}
			return target
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// checkReferences refuses a manifest in which a reference dangles. Commits keep references whole, so it
// looks only at those with a table at either end that the evolution changes or creates.
func (o *opening) checkReferences(ctx context.Context, e evolution, next *format.Manifest) error {
	touched := func(name string) bool {
		return slices.ContainsFunc(e.changes, func(c tableChange) bool { return c.To.Table.Name == name }) ||
			slices.ContainsFunc(e.created, func(p *keyplan.Plan) bool { return p.Table.Name == name })
	}
	for _, declared := range o.Tables {
		name := declared.Plan.Table.Name
		for index, x := range declared.Plan.Indexes {
			from, to := next.Table(name), next.Table(x.Ref)
			if from == nil || to == nil || !touched(name) && !touched(x.Ref) {
				continue
			}
			if err := verify.Reference(ctx, o.store, o.store.Tail, from, index, to); err != nil {
				return err
			}
		}
	}
	return nil
}
