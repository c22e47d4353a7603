package convert

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// Rename gives a stored table a new name.
type Rename struct{ From, To string }

// Names is what a program says of the names of stored tables and fields. A store and a replica's
// snapshot follow it alike.
type Names struct {
	Declared  []string // tables
	Renames   []Rename // in order
	AllowDrop []string // fields as Table.Field, and for a replica whole tables
}

// A Catalog is a set of stored tables.
type Catalog interface {
	Has(table string) bool
	// Made reports whether the tables have been through the i-th rename. One that has its old name is then
	// a newer table, which keeps it.
	Made(i int) bool
	Rename(Rename) error
}

// Follow makes the renames that are still to be made, and returns them.
func (n Names) Follow(tables Catalog) (made []Rename, err error) {
	for i, r := range n.Renames {
		if r.From == r.To || !tables.Has(r.From) || tables.Made(i) {
			continue
		}
		if err := tables.Rename(r); err != nil {
			return nil, err
		}
		made = append(made, r)
	}
	return made, nil
}

// Declares reports whether the program has a table.
func (n Names) Declares(table string) bool { return slices.Contains(n.Declared, table) }

// MayDropTable reports whether AllowDrop names a whole table.
func (n Names) MayDropTable(table string) bool {
	return slices.ContainsFunc(n.AllowDrop, func(allowed string) bool { return strings.TrimSpace(allowed) == table })
}

// Droppable returns Rules.AllowDrop once some renames are made. A table's former name also names its
// fields, unless a new table has taken it.
func (n Names) Droppable(made []Rename) []string {
	fields := slices.Clone(n.AllowDrop)
	for _, r := range made {
		for _, name := range fields {
			if field, ok := strings.CutPrefix(strings.TrimSpace(name), r.From+"."); ok && !n.Declares(r.From) {
				fields = append(fields, r.To+"."+field)
			}
		}
	}
	return fields
}

// SharedFields counts the field names that two tables have in common, to guess which has become which.
func SharedFields(a, b *schema.Table) (n int) {
	for _, f := range a.Resolve(a.Row).Fields {
		if slices.ContainsFunc(b.Resolve(b.Row).Fields, func(g schema.Field) bool { return g.Name == f.Name }) {
			n++
		}
	}
	return n
}
