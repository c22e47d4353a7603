package snapshot

import (
	"fmt"
	"slices"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/persist/convert"
	"github.com/worktable/worktable/wal/errs"
)

// A catalog is the tables of a snapshot, or the one of a log entry, on their way to the names that they
// have in this program.
type catalog struct {
	convert.Names
	target  *Target
	sources []source
	noted   []bool // for each of the program's renames, whether the writer had it too
	format  uint32
}

// newCatalog takes the renames that the writer of the sources had.
func (t *Target) newCatalog(sources []source, done [][2]string, format uint32) *catalog {
	c := &catalog{Names: convert.Names{Renames: t.Renames, AllowDrop: t.AllowDrop}, target: t, sources: sources, format: format}
	for _, table := range t.DB.Tables() {
		c.Declared = append(c.Declared, table.Plan().Table.Name)
	}
	done = slices.Clone(done)
	for _, r := range t.Renames {
		at := slices.Index(done, [2]string{r.From, r.To})
		if c.noted = append(c.noted, at >= 0); at >= 0 {
			done = slices.Delete(done, at, at+1)
		}
	}
	return c
}

func (c *catalog) named(name string) *source {
	if i := slices.IndexFunc(c.sources, func(s source) bool { return s.name == name }); i >= 0 {
		return &c.sources[i]
	}
	return nil
}

func (c *catalog) Has(table string) bool { return c.named(table) != nil }

// Made does not go by the writer's list alone, since it may have had the option before it used the new name.
func (c *catalog) Made(i int) bool {
	r := c.Renames[i]
	if c.format == 1 {
		return c.Has(r.To) && c.seemsRenamed(i)
	}
	return c.noted[i] && (c.usesOldName(i) || c.Has(r.To) && !c.MayDropTable(r.To))
}

func (c *catalog) Rename(r convert.Rename) error {
	if to := c.named(r.To); to != nil {
		if !to.isEmpty() && !c.MayDropTable(r.To) {
			return fmt.Errorf("%w: cannot rename table %s to %s, which the snapshot has too: put wt.AllowDrop(%[3]q) in "+
				"Config.Options to discard that one", errs.ErrSchema, r.From, r.To)
		}
		to.name = ""
	}
	c.named(r.From).name = r.To
	return nil
}

// usesOldName reports whether the program declares, drops or later renames a table that has the old
// name of its i-th rename.
func (c *catalog) usesOldName(i int) bool {
	name := c.Renames[i].From
	return c.Declares(name) || c.MayDropTable(name) ||
		slices.ContainsFunc(c.Renames[i+1:], func(r convert.Rename) bool { return r.From == name })
}

// Successor returns the declared table that a log entry means by a name, if its proposer had been through
// the renames in done. If there is none, it reports whether the program allows that.
func (t *Target) Successor(name string, done [][2]string) (table *engine.Table, discarded bool) {
	c := t.newCatalog([]source{{name: name}}, done, version)
	_, _ = c.Follow(c) // a single table meets no other
	if i := slices.Index(c.Declared, c.sources[0].name); i != dropped {
		return t.DB.Tables()[i], false
	}
	return nil, c.MayDropTable(c.sources[0].name)
}

// Pairs returns renames as snapshots and log entries note them.
func Pairs(renames []convert.Rename) (pairs [][2]string) {
	for _, r := range renames {
		pairs = append(pairs, [2]string{r.From, r.To})
	}
	return pairs
}
