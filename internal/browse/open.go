package browse

import (
	"context"
	"slices"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
)

// FindPlan returns the plan of the table with a name.
func FindPlan(plans []*keyplan.Plan, name string) (*keyplan.Plan, error) {
	names := make([]string, len(plans))
	for i, plan := range plans {
		names[i] = plan.Table.Name
	}
	i, err := Find("stored table", name, names)
	if err != nil {
		return nil, err
	}
	return plans[i], nil
}

// Load opens a store without its program, and loads one table, which gets the number 0. The tables that
// it refers to come with it, from among the stored ones, since the engine needs those. The caller may not
// delete rows.
func Load(ctx context.Context, dir string, plan *keyplan.Plan, stored []*keyplan.Plan, opts persist.Options) (*engine.DB, error) {
	tables := []persist.Table{{Plan: plan, KeepsRows: true}}
	for i := 0; i < len(tables); i++ {
		for _, x := range tables[i].Plan.Indexes {
			if x.Ref == "" || slices.ContainsFunc(tables, func(t persist.Table) bool { return t.Plan.Table.Name == x.Ref }) {
				continue
			}
			target, err := FindPlan(stored, x.Ref)
			if err != nil {
				return nil, err
			}
			tables = append(tables, persist.Table{Plan: target, KeepsRows: true})
		}
	}
	return engine.Open(ctx, dir, tables, nil, opts)
}
