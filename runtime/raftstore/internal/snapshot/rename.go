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
	for i, made := range t.madeAlready(done) {
		r := t.Renames[i]
		from, to := named(r.From), named(r.To)
		switch {
		case from == nil || from == to:
			continue
		case made && (t.usesOldName(i) || to != nil && !t.mayDrop(r.To)):
			continue
		case to == nil:
		case format == 1 && t.seemsRenamed(i, from, to):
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

// madeAlready reports for each of the program's renames whether it is in a writer's list.
func (t *Target) madeAlready(done [][2]string) []bool {
	done, made := slices.Clone(done), make([]bool, len(t.Renames))
	for i, r := range t.Renames {
		if at := slices.Index(done, [2]string{r.From, r.To}); at >= 0 {
			done, made[i] = slices.Delete(done, at, at+1), true
		}
	}
	return made
}

// usesOldName reports whether the program declares, drops or later renames a table that has the old
// name of its i-th rename.
func (t *Target) usesOldName(i int) bool {
	name := t.Renames[i].From
	return t.number(name) != dropped || t.mayDrop(name) ||
		slices.ContainsFunc(t.Renames[i+1:], func(r persist.Rename) bool { return r.From == name })
}

// seemsRenamed judges a snapshot of format 1, which has no list of renames, that has tables of both
// names of the i-th rename.
func (t *Target) seemsRenamed(i int, from, to *source) bool {
	r := t.Renames[i]
	if t.number(r.From) == dropped {
		return t.usesOldName(i) || from.isEmpty() && !t.mayDrop(r.To)
	}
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

// Successor returns the declared table that a log entry means by a name, if its proposer had been through
// the renames in done. If there is none, it reports whether the program allows that.
func (t *Target) Successor(name string, done [][2]string) (table *engine.Table, discarded bool) {
	for i, made := range t.madeAlready(done) {
		if r := t.Renames[i]; r.From == name && (!made || !t.usesOldName(i)) {
			name = r.To
		}
	}
	if i := t.number(name); i != dropped {
		return t.DB.Tables()[i], false
	}
	return nil, t.mayDrop(name)
}

// Pairs returns renames as snapshots and log entries note them.
func Pairs(renames []persist.Rename) (pairs [][2]string) {
	for _, r := range renames {
		pairs = append(pairs, [2]string{r.From, r.To})
	}
	return pairs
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
