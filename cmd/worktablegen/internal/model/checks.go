package model

import (
	"go/types"
	"slices"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
)

// addChecks finds the methods that check= names, and the nonzero clauses that no write could meet.
func (b *builder) addChecks(table *Table) {
	row := table.Struct.Type()
	walkEmbedded(table.Row, nil, func(_ *Type, prefix []*Field, f *Field) {
		pos, path := b.tagPosition(f.Var, 0), append(slices.Clip(prefix), f)
		isAuto := table.Schema.Auto && len(table.Indexes[0].Keys) > 0 && samePath(path, table.Indexes[0].Keys[0].Path)
		if f.Tag.NonZero && (f.Tag.Revision || isAuto) {
			b.mistakes.Add(pos, "the table fills in %s itself; remove nonzero", f.Var.Name())
		}
		for _, name := range f.Tag.Checks {
			switch m := b.method(row, name); {
			case m == nil:
				b.mistakes.Add(pos, "%s has no method %s to check its rows; %s", table.Struct.Name(), name,
					diag.Suggest(name+"()", methodNames(row), "write func (r *"+table.Struct.Name()+") "+name+"() error"))
			case !types.Identical(m.Func.Type(), signature(nil, errorType)):
				b.mistakes.Add(pos, "method %s does not fit check=; let it take nothing, and return an error", name)
			case !slices.Contains(table.Schema.Checks, name):
				table.Checks, table.Schema.Checks = append(table.Checks, m), append(table.Schema.Checks, name)
			}
		}
	})
}

// checkOpaque reports a nonzero clause in a struct that is stored whole, whose fields no generated code visits.
func (b *builder) checkOpaque(t *Type) {
	s := structOf(structBehind(b.open(t.Go, 0)).Go)
	for i := 0; s != nil && i < s.NumFields(); i++ {
		if f := s.Field(i); f.Pkg() == b.pkg.Types && tag.Parse(s.Tag(i)).NonZero {
			b.mistakes.Add(b.tagPosition(f, 0), "nonzero has no effect in %s, which a marshaler or a codec stores; test it in a check= method of the row", b.spell(t.Go))
		}
	}
}
