package model

import (
	"slices"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
)

// resolveReferences replaces the struct's name in each ref= with the table's stored name.
func (b *builder) resolveReferences(tables []*Table) {
	var names []string
	for _, table := range tables {
		names = append(names, table.Struct.Name())
	}
	for _, table := range tables {
		for _, x := range table.Indexes {
			if x.Ref == "" {
				continue
			}
			if i := slices.Index(names, x.Ref); i >= 0 {
				x.Ref = tables[i].Schema.Name
			} else {
				b.mistakes.Add(x.Pos, "ref=%s names no table of this database; %s", x.Ref,
					diag.Suggest(x.Ref, names, "name the struct of one, or remove ref="))
			}
		}
	}
}
