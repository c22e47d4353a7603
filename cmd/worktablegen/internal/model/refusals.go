package model

import (
	"fmt"
	"go/token"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// This file finds what cannot be stored as it is declared, and says how to mend it.

// unstorable reports whether t itself, leaving its parts aside, cannot be stored.
func (b *builder) unstorable(t *Type) bool { return b.problemOf(t) != "" }

func (b *builder) problemOf(t *Type) string {
	switch {
	case t.problem != "":
		return t.problem
	case len(t.unreachable) > 0:
		return fmt.Sprintf("has unexported fields that generated code cannot reach (%s)", strings.Join(t.unreachable, ", "))
	case t.Kind == schema.Map && keyHolds(t.Key, dropsFields):
		return "has keys with fields that are not stored, so different keys could merge"
	case t.Kind == schema.Map && keyHolds(t.Key, func(part *Type) bool { return part.Kind == schema.Any }):
		return "has keys of type any"
	case t.IsOpaque():
	case t.Named() && !CanName(b.pkg.Types, t.Go):
		return "is unexported or internal to its package, so generated code cannot reach it"
	}
	return ""
}

// keyHolds reports whether a map's key, or a value that it holds directly, matches.
func keyHolds(key *Type, matches func(*Type) bool) bool {
	return matches(key) || key.Kind == schema.Array && keyHolds(key.Elem, matches) ||
		slices.ContainsFunc(key.Fields, func(f *Field) bool { return keyHolds(f.Type, matches) })
}

func dropsFields(t *Type) bool {
	return slices.ContainsFunc(t.unstored, func(f *Field) bool { return f.Var.Name() != "_" && !hasNoSize(f.Var.Type(), 0) })
}

// A refusal is a type that cannot be stored, or that needs store=, and the way to it from a field or a row.
type refusal struct {
	culprit *Type
	path    []string
	// owner is the last struct on the way that a rule can name, and field is its field that leads on.
	// Only another package's struct counts, since the user can tag their own.
	owner *Type
	field string
}

// refusals returns those inside t. It stops at the package's own structs, which are checked by themselves.
func (b *builder) refusals(t *Type) (found []refusal) {
	seen := map[*Type]bool{}
	var visit func(t *Type, way refusal)
	visit = func(t *Type, way refusal) {
		way.culprit = t
		// Each field that holds a mutex, say, takes a skip of its own.
		if b.unstorable(t) && !b.maySkipInside(t) {
			found = append(found, way)
			return
		}
		if seen[t] {
			return
		}
		seen[t] = true
		if t.undecided || b.unstorable(t) {
			found = append(found, way)
		}
		if b.isLocal(t) {
			return
		}
		for _, f := range t.Fields {
			inner := way
			inner.path = append(slices.Clip(way.path), f.Var.Name())
			if t.Named() {
				inner.owner, inner.field = t, f.Var.Name()
			}
			visit(f.Type, inner)
		}
		for _, part := range []*Type{t.Key, t.Elem} {
			if part != nil {
				visit(part, way)
			}
		}
	}
	visit(t, refusal{})
	return found
}

// maySkipInside reports whether t is a struct of which something is left once its unexported fields are skipped.
func (b *builder) maySkipInside(t *Type) bool {
	return t.problem == "" && len(t.unreachable) > 0 && len(t.Fields) > 0 && t.Named() && CanName(b.pkg.Types, t.Go)
}

// isLocal reports whether t is a struct whose fields are declared in the package.
func (b *builder) isLocal(t *Type) bool {
	return t.problem == "" && len(t.Fields) > 0 && t.Fields[0].Var.Pkg() == b.pkg.Types
}

// ruleFor returns the advice for a refusal that a rule mends, and otherwise "".
func (b *builder) ruleFor(r refusal) string {
	rule := func(t *Type, option string) string {
		return fmt.Sprintf("the rule _ %s `wt:\"type,%s\"`", b.spell(t.Go), option)
	}
	const place = " to a struct of this package, such as type rules struct{…}"
	skip := func(t *Type, fields ...string) string {
		return "to leave that out, add " + rule(t, "skip="+strings.Join(fields, "+")) + place + ", or give it codec= in place of skip="
	}
	switch undecided := !b.unstorable(r.culprit); {
	case undecided:
		return "add " + rule(r.culprit, "store=marshaler") + place + ", or give it store=plain"
	case b.maySkipInside(r.culprit):
		return skip(r.culprit, r.culprit.unreachable...)
	case r.owner != nil:
		return skip(r.owner, r.field)
	}
	return ""
}

// subject names the culprit of a refusal, and says what is wrong with it.
func (b *builder) subject(r refusal) string {
	problem, where := b.problemOf(r.culprit), ""
	if problem == problemNesting {
		return "its type " + problem
	}
	if problem == "" {
		problem = "has marshalers, which may encrypt it or only format it"
	}
	if len(r.path) > 0 {
		where = fmt.Sprintf(", in its field %s,", strings.Join(r.path, "."))
	}
	return "type " + b.spell(r.culprit.Go) + where + " " + problem
}

// checkForeignRow is for a table that is defined over another package's struct.
func (b *builder) checkForeignRow(table *Table) {
	for _, r := range b.refusals(table.Row) {
		advice := b.ruleFor(r)
		if advice == "" {
			advice = "make it a field of a struct of your own, and give that a codec="
		}
		b.mistakes.Add(table.Pos, "table %s: %s; %s", table.Struct.Name(), b.subject(r), advice)
	}
}

func (b *builder) checkField(f *Field) {
	for _, r := range b.refusals(f.Type) {
		b.refuse(b.position(f.Var.Pos()), f, r)
	}
}

func (b *builder) refuse(pos token.Position, f *Field, r refusal) {
	name := f.Var.Name()
	switch problem, rule := b.problemOf(r.culprit), b.ruleFor(r); {
	case problem == problemInvalid:
		b.mistakes.Add(pos, "field %s: its type %s (%s); mend that first, and mind that a stored field cannot have a generated type",
			name, problem, b.pkg.TypeError(f.Var))
	case f.Tag.Codec != "":
		b.mistakes.Add(pos, "field %s: %s", name, problem)
	case problem == "" && len(r.path) == 0:
		b.mistakes.Add(pos, `field %s: %s; tag the field wt:"store=marshaler" to store what they give, or wt:"store=plain" to store it as it is; for every such field, %s`,
			name, b.subject(r), rule)
	case rule != "" && problem != problemNesting:
		b.mistakes.Add(pos, "field %s: %s; %s", name, b.subject(r), rule)
	default:
		b.mistakes.Add(pos, `field %s: %s; tag the field wt:"-", or declare a package-level wt.Codec[%s] and name it with wt:"codec=..."`,
			name, b.subject(r), b.spell(f.Var.Type()))
	}
}
