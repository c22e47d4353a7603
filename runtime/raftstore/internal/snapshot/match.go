package snapshot

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// A Target is a database that snapshots are restored into, and how older tables map onto it.
type Target struct {
	DB        *engine.DB
	Replica   *engine.Replica
	RowTypes  []reflect.Type // by table number
	AllowDrop []string       // fields, and whole tables
	Renames   []persist.Rename
}

// RowTypes returns the row type of each table of a generated database, in the order of their
// numbers. Generated code has one exported field for each, whose Get returns the row.
func RowTypes(db engine.Holder) (types []reflect.Type) {
	outer := reflect.Indirect(reflect.ValueOf(db)).Type()
	for _, field := range reflect.VisibleFields(outer) {
		if get, ok := field.Type.MethodByName("Get"); ok && field.IsExported() && get.Type.NumOut() == 2 {
			types = append(types, get.Type.Out(0))
		}
	}
	return types
}

// A source is a table of the snapshot, and where its rows go.
type source struct {
	tableHeader
	plan   *schema.Plan
	table  int            // in the database, or dropped
	change *schema.Change // nil if the table is declared as it was
}

const dropped = -1

func (t *Target) match(r *frameReader, tables []tableHeader) ([]source, error) {
	sources := make([]source, len(tables))
	names := make([]string, len(tables))
	for i, table := range tables {
		plan, err := schema.Compile(table.Schema)
		if err != nil {
			return nil, r.corrupt("header: %v", err)
		}
		if slices.Contains(names, table.Schema.Name) {
			return nil, r.corrupt("header: two tables are named %s", table.Schema.Name)
		}
		sources[i], names[i] = source{tableHeader: table, plan: plan}, table.Schema.Name
	}
	for _, rename := range t.Renames {
		if i := slices.Index(names, rename.From); i >= 0 && !slices.Contains(names, rename.To) {
			names[i] = rename.To
		}
	}
	for i, name := range names {
		if err := t.place(&sources[i], name); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (t *Target) place(s *source, name string) (err error) {
	s.table = slices.IndexFunc(t.DB.Tables(), func(table *engine.Table) bool { return table.Plan().Table.Name == name })
	if s.table == dropped {
		if s.Rows == 0 && s.Auto == 0 || slices.ContainsFunc(t.AllowDrop, func(allowed string) bool { return strings.TrimSpace(allowed) == name }) {
			return nil
		}
		return fmt.Errorf("%w: the snapshot has table %s, which this program does not declare: put wt.RenamedTable(%[2]q, ...) "+
			"in Config.Options if it was renamed, or wt.AllowDrop(%[2]q) to discard it", errs.ErrSchema, name)
	}
	declared := t.DB.Tables()[s.table].Plan()
	if was, is := s.Schema.Version, declared.Table.Version; was != is {
		return fmt.Errorf("%w: table %s has version %d in the snapshot and %d in this program; nodes would migrate at "+
			"different points of the log, so keep the version and change values with a command", errs.ErrSchema, name, was, is)
	}
	// Compare refuses a table that a store would stop keeping. A replica keeps them all.
	kept := *declared.Table
	kept.Persist = true
	asStored := *declared
	asStored.Table = &kept
	rules := schema.Rules{AllowDrop: t.AllowDrop, Unicode: schema.UnicodeVersion}
	if len(t.RowTypes) == len(t.DB.Tables()) {
		rules.Zeros = schema.ZerosOf(declared, t.RowTypes[s.table])
	}
	if s.change, err = schema.Compare(s.plan, &asStored, rules); err != nil {
		return fmt.Errorf("%w\n(a replica takes wt.AllowDrop in Config.Options; in place of wt.Migrate, add a field and fill it with a command)", err)
	}
	if !declared.Table.Auto || s.change != nil && !s.change.KeepsCounter {
		s.Auto = 0
	}
	return nil
}
