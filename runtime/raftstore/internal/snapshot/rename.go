package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/wal/errs"
)

// rename gives the sources the names that they have in this program. The snapshot has been through
// the renames in done: a table under such a former name is a newer one, and keeps it.
func (t *Target) rename(sources []source, done [][2]string, format uint32) error {
	named := func(name string) *source {
		if i := slices.IndexFunc(sources, func(s source) bool { return s.name == name }); i >= 0 {
			return &sources[i]
		}
		return nil
	}
	for _, r := range t.Renames {
		from, to := named(r.From), named(r.To)
		reused := t.number(r.From) != dropped
		if i := slices.Index(done, [2]string{r.From, r.To}); i >= 0 {
			if done = slices.Delete(done, i, i+1); reused {
				continue
			}
		}
		switch {
		case from == nil || from == to:
			continue
		case to == nil:
		case format == 1 && reused && t.seemsRenamed(r, from, to):
			continue
		case to.isEmpty() || t.mayDrop(r.To):
			to.name = ""
		default:
			return fmt.Errorf("%w: cannot rename table %s to %s, which the snapshot has too: put wt.AllowDrop(%[3]q) in "+
				"Config.Options to discard that one", errs.ErrSchema, r.From, r.To)
		}
		from.name = r.To
	}
	return nil
}

// seemsRenamed judges a snapshot of format 1, which has no list of renames, that has tables of both names.
func (t *Target) seemsRenamed(r persist.Rename, from, to *source) bool {
	if !to.isEmpty() && !t.mayDrop(r.To) {
		return true
	}
	return t.number(r.To) != dropped && t.sharedFields(from, r.From) > t.sharedFields(from, r.To)
}

// sharedFields counts the fields of a source that a declared table has too, less those that it adds.
func (t *Target) sharedFields(s *source, table string) (n int) {
	stored := map[string]bool{}
	for _, f := range s.Schema.Row.Fields {
		stored[f.Name] = true
	}
	for _, f := range t.DB.Tables()[t.number(table)].Plan().Table.Row.Fields {
		if stored[f.Name] {
			n++
		} else {
			n--
		}
	}
	return n
}

// Successors returns the declared tables that a log entry may mean by a name: the one that has it,
// and those that renames have taken it to.
func (t *Target) Successors(name string) (tables []*engine.Table) {
	for _, name := range t.laterNames(name) {
		if i := t.number(name); i != dropped {
			tables = append(tables, t.DB.Tables()[i])
		}
	}
	return tables
}

// Discards reports whether the program has dropped the table that had a name.
func (t *Target) Discards(name string) bool {
	return slices.ContainsFunc(t.laterNames(name), t.mayDrop)
}

func (t *Target) laterNames(name string) []string {
	names := []string{name}
	for _, r := range t.Renames {
		if r.From == names[len(names)-1] {
			names = append(names, r.To)
		}
	}
	return names
}

func (t *Target) mayDrop(table string) bool {
	return slices.ContainsFunc(t.AllowDrop, func(allowed string) bool { return strings.TrimSpace(allowed) == table })
}

// droppableFields lets a table's name in the snapshot stand for its present one, unless a new table has taken it.
func (t *Target) droppableFields(s *source) []string {
	fields := slices.Clone(t.AllowDrop)
	for _, allowed := range t.AllowDrop {
		if field, ok := strings.CutPrefix(allowed, s.Schema.Name+"."); ok && t.number(s.Schema.Name) == dropped {
			fields = append(fields, s.name+"."+field)
		}
	}
	return fields
}
