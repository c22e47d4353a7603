package model

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// checkFields reports every field under a table's row that cannot be stored as it is tagged.
func (b *builder) checkFields(table *Table) {
	if !b.isLocal(table.Row) {
		b.checkForeignRow(table)
	}
	for _, t := range Reachable(table.Row) {
		if t.IsOpaque() {
			b.checkOpaque(t)
		}
		if t.Kind != schema.Struct || b.checked[t] {
			continue
		}
		b.checked[t] = true
		b.checkTags(t)
		for _, f := range t.Fields {
			if f.Var.Pkg() == b.pkg.Types {
				b.checkField(f)
			}
		}
	}
}

func (b *builder) checkTags(t *Type) {
	claimed := map[string]string{}
	for _, f := range t.Fields {
		claimed[f.Var.Name()] = "is a stored field of this struct"
	}
	for _, f := range slices.Concat(t.Fields, t.unstored) {
		for _, problem := range f.Tag.Problems {
			b.mistakes.Add(b.tagPosition(f.Var, problem.Offset), "%s", problem.Text)
		}
		b.checkStorage(f)
		if f.Tag.Was == "" || f.Tag.Skip {
			continue
		}
		if f.Type == nil {
			b.mistakes.Add(b.position(f.Var.Pos()), "a blank field is not stored; remove was=%s", f.Tag.Was)
		} else if claim := claimed[f.Tag.Was]; claim != "" {
			b.mistakes.Add(b.position(f.Var.Pos()), "field %s: was=%s is ambiguous, since %[2]s %s; remove it, or use version= and wt.Migrate",
				f.Var.Name(), f.Tag.Was, claim)
		} else {
			claimed[f.Tag.Was] = "is also the former name of " + f.Var.Name()
		}
	}
}

// checkStorage reports the clauses about a field's value that can have no effect.
func (b *builder) checkStorage(f *Field) {
	switch pos, blank := b.position(f.Var.Pos()), f.Var.Name() == "_"; {
	case blank && f.Tag.Codec != "":
		b.mistakes.Add(pos, "a blank field is not stored; remove codec=%s", f.Tag.Codec)
	case blank && f.Tag.Store != "":
		b.mistakes.Add(pos, "a blank field is not stored; write type,store=%s to make it a rule", f.Tag.Store)
	case f.Tag.NonZero && (blank || hasNoSize(f.Var.Type(), 0)):
		b.mistakes.Add(pos, "field %s is always zero; move nonzero to the field that needs a value", f.Var.Name())
	case f.Tag.Store != "" && f.Tag.Codec != "":
		b.mistakes.Add(pos, "field %s is stored by its codec; remove store=%s", f.Var.Name(), f.Tag.Store)
	case f.Tag.Store != "" && !takesStore(f.Var.Type()):
		b.mistakes.Add(pos, noMarshalers, b.spell(f.Var.Type()), f.Tag.Store)
	}
}

func (b *builder) position(pos token.Pos) token.Position { return b.pkg.Fset.Position(pos) }

// tagPosition returns where an offset in a field's tag is, or as near to it as is known.
func (b *builder) tagPosition(field *types.Var, offset int) token.Position {
	syntax := b.pkg.Syntax(field)
	switch {
	case syntax == nil || syntax.Tag == nil:
		return b.position(field.Pos())
	case strings.Contains(syntax.Tag.Value, `\`):
		return b.position(syntax.Tag.Pos())
	}
	return b.position(syntax.Tag.Pos() + token.Pos(1+offset))
}
