package snapshot

import (
	"slices"

	"github.com/worktable/worktable/persist/convert"
)

// seemsRenamed judges a snapshot of format 1, which has no list of renames, that has tables of both
// names of the i-th rename.
func (c *catalog) seemsRenamed(i int) bool {
	r := c.Renames[i]
	from, to := c.named(r.From), c.named(r.To)
	if !c.Declares(r.From) {
		return c.usesOldName(i) || from.isEmpty() && !c.MayDropTable(r.To)
	}
	if !to.isEmpty() && !c.MayDropTable(r.To) {
		return true
	}
	return c.Declares(r.To) && c.likeness(from, r.From) > c.likeness(from, r.To)
}

// likeness counts the fields of a source that a declared table has too, less those that it adds.
func (c *catalog) likeness(s *source, table string) int {
	declared := c.target.DB.Tables()[slices.Index(c.Declared, table)].Plan().Table
	return 2*convert.SharedFields(declared, s.Schema) - len(declared.Row.Fields)
}
