package snapshot

import (
	"fmt"
	"slices"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// A Target is a database that snapshots are restored into, and how older tables map onto it.
type Target struct {
	DB        *engine.DB
	Replica   *engine.Replica
	AllowDrop []string // fields, and whole tables
	Renames   []convert.Rename
}

// A source is a table of the snapshot, and where its rows go.
type source struct {
	tableHeader
	plan   *keyplan.Plan
	name   string                           // after the renames; empty if another table has been given it
	table  int                              // in the database, or dropped
	change *convert.Change                  // nil if the table is declared as it was
	recode func(row string) (string, error) // nil if the rows have their final bytes

	keepsHistory bool

	converter *convert.Converter
	unread    []byte // of the current frame
}

const dropped = -1

func (s *source) isEmpty() bool { return s.Rows == 0 && s.Auto == 0 }

func (t *Target) match(r *frameReader, head header) ([]source, error) {
	var sources []source
	for _, table := range head.Tables {
		plan, err := keyplan.Compile(table.Schema)
		if err != nil {
			return nil, r.corrupt("header: %v", err)
		}
		if slices.ContainsFunc(sources, func(s source) bool { return s.name == table.Schema.Name }) {
			return nil, r.corrupt("header: two tables are named %s", table.Schema.Name)
		}
		sources = append(sources, source{tableHeader: table, plan: plan, name: table.Schema.Name})
	}
	names := t.newCatalog(sources, head.Renamed, r.version)
	renames, err := names.Follow(names)
	if err != nil {
		return nil, err
	}
	for i := range sources {
		s := &sources[i]
		if err := t.place(s, names.Names, names.Droppable(renames)); err != nil {
			return nil, err
		}
		// Equal rows must have equal bytes on all nodes, whether they came from a command, from a
		// conversion, or from format 1, whose times are not marked as fixed.
		if s.table != dropped && (s.change != nil || r.version == 1) {
			s.recode = t.DB.Tables()[s.table].Codec.Recode
		}
	}
	return sources, nil
}

func (t *Target) place(s *source, names convert.Names, allowDrop []string) (err error) {
	name := s.name
	s.table = slices.Index(names.Declared, name)
	if s.table == dropped {
		if name == "" || s.isEmpty() || names.MayDropTable(name) {
			return nil
		}
		return fmt.Errorf("%w: the snapshot has table %s, which this program does not declare: put wt.RenamedTable(%[2]q, ...) "+
			"in Config.Options if it was renamed, or wt.AllowDrop(%[2]q) to discard it", errs.ErrSchema, name)
	}
	declared := t.DB.Tables()[s.table].Plan().Named()
	if was, is := s.Schema.Version, declared.Table.Version; was != is {
		return fmt.Errorf("%w: table %s has version %d in the snapshot and %d in this program; nodes would migrate at "+
			"different points of the log, so keep the version and change values with a command", errs.ErrSchema, name, was, is)
	}
	if s.Schema.Revision == nil && declared.Table.Revision != nil {
		return fmt.Errorf("%w: table %s has no revision in the snapshot; nodes would start to count at different points "+
			"of the log, so declare a new table and move the rows with a command", errs.ErrSchema, name)
	}
	if s.Schema.Revision != nil && declared.Table.Revision == nil && hasField(declared.Table, s.Schema.Revision) {
		return fmt.Errorf("%w: table %s has kept the field of its revision without the tag; nodes would stop counting at "+
			"different points of the log, so keep the tag, or remove the field too", errs.ErrSchema, name)
	}
	if s.change, err = convert.Compare(s.plan, declared, convert.Rules{AllowDrop: allowDrop, Unicode: keyplan.UnicodeVersion}); err != nil {
		return fmt.Errorf("%w\n(a replica takes wt.AllowDrop in Config.Options; in place of wt.Migrate, add a field and fill it with a command. "+
			"It carries no fields for another release, so if this is a rollback, run the release that wrote the snapshot)", err)
	}
	// Under another primary key, a change's two rows are not one row's.
	s.keepsHistory = declared.Table.History != 0 && (s.change == nil || s.change.KeepsCounter)
	if s.Commits > 0 && !s.keepsHistory && !convert.MayDropHistory(allowDrop, name) {
		return fmt.Errorf("%w: table %s has history in the snapshot, which is lost without history= or under another primary key: "+
			"to discard it, put wt.AllowDrop(%q) in Config.Options", errs.ErrSchema, name, name+".history")
	}
	if !declared.Table.Auto || s.change != nil && !s.change.KeepsCounter {
		s.Auto = 0
	}
	return nil
}

// hasField reports whether a table has the field that an older one had at a path.
func hasField(table *schema.Table, path []string) bool {
	typ := table.Row
	for _, name := range path {
		fields := table.Resolve(typ).Fields
		i := slices.IndexFunc(fields, func(f schema.Field) bool { return f.Name == name || f.Was == name })
		if i < 0 {
			return false
		}
		typ = fields[i].Type
	}
	return true
}
