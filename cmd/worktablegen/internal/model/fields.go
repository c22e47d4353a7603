package model

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// unstorable reports whether t itself, leaving its parts aside, cannot be stored.
func (b *builder) unstorable(t *Type) bool { return b.problemOf(t) != "" }

func (b *builder) problemOf(t *Type) string {
	switch {
	case t.problem != "":
		return t.problem
	case t.Kind == schema.Map && dropsFields(t.Key):
		return "has keys with fields that are not stored, so different keys could merge"
	case t.IsOpaque():
	case t.Named() && !CanName(b.pkg.Types, t.Go):
		return "is unexported or internal to its package, so generated code cannot reach it"
	}
	return ""
}

func dropsFields(key *Type) bool {
	switch key.Kind {
	case schema.Array:
		return dropsFields(key.Elem)
	case schema.Struct:
		return slices.ContainsFunc(key.unstored, func(f *Field) bool { return f.Var.Name() != "_" }) ||
			slices.ContainsFunc(key.Fields, func(f *Field) bool { return dropsFields(f.Type) })
	}
	return false
}

// checkFields reports every field under a table's row that cannot be stored as it is tagged.
func (b *builder) checkFields(table *Table) {
	if !b.isLocal(table.Row) {
		if culprit, path := b.findProblem(table.Row, map[*Type]bool{}); culprit != nil {
			b.mistakes.Add(table.Pos, "table %s: type %s%s %s; make it a field of a struct of your own, and give that a codec=",
				table.Struct.Name(), b.spell(culprit.Go), inField(path), b.problemOf(culprit))
		}
	}
	for _, t := range Reachable(table.Row) {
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

// isLocal reports whether t is a struct whose fields are declared in the package, and so get
// messages of their own.
func (b *builder) isLocal(t *Type) bool {
	return t.problem == "" && len(t.Fields) > 0 && t.Fields[0].Var.Pkg() == b.pkg.Types
}

func (b *builder) checkField(f *Field) {
	culprit, path := b.findProblem(f.Type, map[*Type]bool{})
	if culprit == nil {
		return
	}
	pos, problem := b.position(f.Var.Pos()), b.problemOf(culprit)
	if problem == problemInvalid {
		b.mistakes.Add(pos, "field %s: its type %s (%s); mend that first, and mind that a stored field cannot have a generated type",
			f.Var.Name(), problem, b.pkg.TypeError(f.Var))
		return
	}
	if f.Tag.Codec != "" {
		b.mistakes.Add(pos, "field %s: %s", f.Var.Name(), problem)
		return
	}
	name := "its type"
	if problem != problemNesting {
		name = "type " + b.spell(culprit.Go) + inField(path)
	}
	advice := fmt.Sprintf(`declare a package-level wt.Codec[%s] and name it with wt:"codec=..."`, b.spell(f.Var.Type()))
	if b.suitsJSON(f.Type) {
		advice = `wt:"codec=json" to store it as JSON`
	}
	b.mistakes.Add(pos, `field %s: %s %s; tag the field wt:"-", or %s`, f.Var.Name(), name, problem, advice)
}

// suitsJSON reports whether all that keeps t from being stored is values of type any.
func (b *builder) suitsJSON(t *Type) bool {
	for _, part := range Reachable(t) {
		if open, ok := part.Go.Underlying().(*types.Interface); b.unstorable(part) && (!ok || !open.Empty()) {
			return false
		}
		if key := part.Key; key != nil && key.Kind != schema.String && !key.Kind.Signed() && !key.Kind.Unsigned() {
			return false
		}
	}
	return true
}

func (b *builder) findProblem(t *Type, seen map[*Type]bool) (culprit *Type, path []string) {
	if seen[t] || b.isLocal(t) {
		return nil, nil
	}
	seen[t] = true
	if b.unstorable(t) {
		return t, nil
	}
	for _, f := range t.Fields {
		if culprit, path := b.findProblem(f.Type, seen); culprit != nil {
			return culprit, append([]string{f.Var.Name()}, path...)
		}
	}
	for part := range t.Parts() {
		if culprit, path := b.findProblem(part, seen); culprit != nil {
			return culprit, path
		}
	}
	return nil, nil
}

func inField(path []string) string {
	if len(path) == 0 {
		return ""
	}
	return fmt.Sprintf(", in its field %s,", strings.Join(path, "."))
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
		if f.Tag.Codec != "" && f.Var.Name() == "_" {
			b.mistakes.Add(b.position(f.Var.Pos()), "a blank field is not stored; remove codec=%s", f.Tag.Codec)
		}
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
