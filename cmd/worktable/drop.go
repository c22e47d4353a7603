package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/fieldwalk"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

var dropCommand = command{
	name: "drop", args: "DIR TABLE", summary: "delete a table and its rows, or one field",
	details: "Deletes TABLE and its rows for good. A program that still declares it gets an empty one.\n" +
		"With Table.Field in place of TABLE, it deletes that field from every row, and the indexes on it.\n" +
		"That may be a field that the store is carrying for another release.",
	setup: withoutFlags(func(ctx context.Context, t *terminal, args []string) error {
		dir, name := args[0], args[1]
		if strings.Contains(name, ".") {
			var plans []*keyplan.Plan
			err := t.reading(ctx, dir, func(store *persist.Store) error {
				plans = store.Tables()
				return nil
			})
			if err != nil {
				return err
			}
			if table, path := splitField(plans, name); table != nil {
				return t.dropField(ctx, dir, table.Whole(), path)
			}
		}
		return t.changeNames(ctx, dir, func(store *persist.Store) error {
			if err := store.DropTable(name); err != nil {
				return err
			}
			return t.printf("dropped table %s\n", name)
		})
	}),
}

// splitField returns nil unless a name is that of a table and then a path. A table's own name can have
// dots, so the longest wins, and one that matches whole means the table.
func splitField(plans []*keyplan.Plan, name string) (table *schema.Table, path []string) {
	for _, plan := range plans {
		if plan.Table.Name == name {
			return nil, nil
		}
		if rest, ok := strings.CutPrefix(name, plan.Table.Name+"."); ok && (table == nil || len(plan.Table.Name) > len(table.Name)) {
			table, path = plan.Table, strings.Split(rest, ".")
		}
	}
	return table, path
}

// dropField opens the store as a program without the field would, and so is that program's migration.
func (t *terminal) dropField(ctx context.Context, dir string, stored *schema.Table, path []string) error {
	name := stored.Name + "." + strings.Join(path, ".")
	plan, indexes, err := withoutField(stored, path)
	if err != nil {
		return fmt.Errorf("cannot drop %s: %w", printable(name), err)
	}
	opts := t.options()
	// The new description says what goes. Allowing all spares spelling the field as the store does.
	for _, f := range stored.Resolve(stored.Row).Fields {
		opts.AllowDrop = append(opts.AllowDrop, stored.Name+"."+f.Name)
	}
	dropsHistory := stored.History > plan.Table.History
	if dropsHistory {
		opts.AllowDrop = append(opts.AllowDrop, stored.Name+".history")
	}
	store, err := persist.Open(ctx, dir, []persist.Table{{Plan: plan}}, opts)
	if err != nil {
		return err
	}
	report := "dropped field " + printable(name) + "\n"
	for _, index := range indexes {
		report += "dropped index " + printable(index) + ", which used it\n"
	}
	if dropsHistory {
		report += "dropped the history, which needs the revision\n"
	}
	return errors.Join(t.printf("%s", report), store.Close())
}

// withoutField returns a table's plan without a field, and the names of the indexes that go with it.
func withoutField(stored *schema.Table, path []string) (plan *keyplan.Plan, indexes []string, err error) {
	description, err := json.Marshal(stored)
	if err != nil {
		return nil, nil, err
	}
	table, err := keyplan.Parse(description) // a copy to change
	if err != nil {
		return nil, nil, err
	}
	field, err := droppableField(table, path)
	if err != nil {
		return nil, nil, err
	}
	dropped := map[*schema.Field]bool{field: true}
	// The program's next open computes method keys again, but a primary key cannot wait for that.
	if primary := table.Indexes[0]; fieldwalk.Reads(table, primary, dropped) || primary.UsesMethod() && !field.Carried {
		return nil, nil, errors.New("the primary key needs it")
	}
	table.Indexes = slices.DeleteFunc(table.Indexes, func(x schema.Index) bool {
		goes := fieldwalk.Reads(table, x, dropped)
		if goes {
			indexes = append(indexes, x.Name)
		}
		return goes
	})
	if table.Revision != nil && fieldwalk.Touches(table, table.Revision, dropped) {
		table.Revision, table.History = nil, 0
	}
	fieldwalk.Remove(table, field)
	plan, err = keyplan.Compile(table)
	return plan, indexes, err
}

func droppableField(table *schema.Table, path []string) (*schema.Field, error) {
	var names []string
	for path, f := range fieldwalk.All(table, table.Row) {
		if !f.IsMethod() {
			names = append(names, strings.Join(path, "."))
		}
	}
	switch fields := fieldwalk.At(table, path); len(fields) {
	case 0:
		return nil, fmt.Errorf("the field is %w; the table has %s", errs.ErrNotFound, printable(strings.Join(names, ", ")))
	case 1:
		return fields[0], nil
	}
	return nil, errors.New("several fields have that name; give the embedded struct's name before it")
}
