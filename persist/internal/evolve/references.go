package evolve

import (
	"context"
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/orphans"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
)

// checkReferences refuses a manifest in which a reference dangles. Commits keep references whole, so it
// looks only at those with a table at either end that the evolution changes or creates.
func (o *opening) checkReferences(ctx context.Context, e evolution, next *format.Manifest) error {
	touched := func(name string) bool {
		return slices.ContainsFunc(e.changes, func(c tableChange) bool { return c.To.Table.Name == name }) ||
			slices.ContainsFunc(e.created, func(p *schema.Plan) bool { return p.Table.Name == name })
	}
	for _, declared := range o.Tables {
		name := declared.Plan.Table.Name
		for index, x := range declared.Plan.Indexes {
			from, to := next.Table(name), next.Table(x.Ref)
			if from == nil || to == nil || !touched(name) && !touched(x.Ref) {
				continue
			}
			if err := o.checkReference(ctx, from, index, to); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *opening) checkReference(ctx context.Context, from *format.Table, index int, to *format.Table) error {
	m := o.store.Progress.Start(ctx, "check references", from.Schema.Name, from.Rows+to.Rows)
	scan := func(t *format.Table, visit func(row string) error) error {
		return o.store.Reader(m).Scan(t, o.store.Tail.Of(t.ID), func(_ uint32, row string) error { return visit(row) })
	}
	var key schema.Entries
	keys := make(map[string]bool, to.Rows)
	err := scan(to, func(row string) error {
		if err := to.Plan.Indexes[0].Entries(&key, row); err != nil {
			return err
		}
		keys[strings.Clone(key.At(0))] = true
		return nil
	})
	search := orphans.Search{From: from.Plan, Index: index, To: to.Plan, Has: func(key string) bool { return keys[key] }}
	if err == nil {
		err = scan(from, func(row string) error {
			search.Check(row)
			return nil
		})
	}
	if err == nil {
		err = search.Err()
	}
	return m.Finish(err)
}
