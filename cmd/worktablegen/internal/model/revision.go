package model

import (
	"go/types"
	"slices"
)

// addRevision finds the field that is tagged revision, and checks what depends on it.
func (b *builder) addRevision(table *Table) {
	var revision []*Field
	tagged := false
	walkEmbedded(table.Row, nil, func(_ *Type, prefix []*Field, f *Field) {
		if !f.Tag.Revision || f.Tag.Skip {
			return
		}
		tagged = true
		switch pos := b.tagPosition(f.Var, 0); {
		case f.Type == nil || !types.Identical(f.Var.Type().Underlying(), types.Typ[types.Uint64]):
			b.mistakes.Add(pos, "a revision is a named field of type uint64; declare it as Rev uint64")
		case slices.ContainsFunc(prefix, func(outer *Field) bool { return outer.Type.Elem != nil }):
			b.mistakes.Add(pos, "revision %s is behind a pointer, and every row needs one; embed its struct by value", f.Var.Name())
		case revision != nil:
			b.mistakes.Add(pos, "%s already has the revision %s; remove one", table.Struct.Name(), revision[len(revision)-1].Var.Name())
		default:
			revision = append(slices.Clip(prefix), f)
		}
	})
	if table.Schema.History > 0 && !tagged {
		b.mistakes.Add(table.Indexes[0].Pos, "history needs revisions; add the field Rev uint64 `wt:\"revision\"`")
	}
	if revision == nil {
		return
	}
	table.Revision, table.Schema.Revision = revision, pathNames(revision)
	holdsRevision := func(key Key) bool {
		return len(key.Path) <= len(revision) && samePath(key.Path, revision[:len(key.Path)])
	}
	for _, x := range table.Indexes {
		if x.Unique && slices.ContainsFunc(x.Keys, holdsRevision) {
			b.mistakes.Add(x.Pos, "every write changes the revision, and rows share it, so it cannot be in a unique key; give it an index clause of its own")
		}
	}
	field := revision[len(revision)-1].Var
	for _, m := range table.Methods {
		if b.mentions(m.Func, field, map[*types.Func]bool{}) {
			b.mistakes.Add(b.position(m.Func.Pos()), "method %s is a key, and runs before the row gets its revision; do not read %s there, and list it in the index instead",
				m.Func.Name(), field.Name())
		}
	}
}
