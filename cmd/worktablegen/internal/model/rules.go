package model

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
)

// rules holds what the package's type clauses say.
type rules struct {
	holders []*types.TypeName // the structs that have the clauses
	// skipped goes by the field, so that it also holds in a type that is defined over the rule's. Equal instances of
	// a generic struct need not share their fields, so it has the structs in which the declared field is skipped.
	skipped map[*types.Var][]types.Type
	codecs  typeutil.Map // to a *Type
	stores  typeutil.Map // to a tag.Store
}

func (r *rules) skips(s *types.Struct, f *types.Var) bool {
	return slices.ContainsFunc(r.skipped[f.Origin()], func(t types.Type) bool { return types.Identical(t, s) })
}

func (b *builder) readRules() {
	b.rules.skipped = map[*types.Var][]types.Type{}
	scope := b.pkg.Types.Scope()
	for _, name := range scope.Names() {
		holder, ok := scope.Lookup(name).(*types.TypeName)
		if !ok || structOf(holder.Type()) == nil || isGeneric(holder) {
			continue
		}
		s := structOf(holder.Type())
		for i := range s.NumFields() {
			field, rule := s.Field(i), tag.Parse(s.Tag(i)).Rule
			if rule == nil || field.Pkg() != b.pkg.Types || b.ruleFields[field] {
				continue
			}
			b.ruleFields[field] = true
			b.addRule(field, rule)
			if !slices.Contains(b.rules.holders, holder) {
				b.rules.holders = append(b.rules.holders, holder)
			}
		}
	}
}

func (b *builder) addRule(field *types.Var, rule *tag.Rule) {
	pos, goType := b.tagPosition(field, rule.Offset), types.Unalias(field.Type())
	target := types.Unalias(withoutPointer(goType))
	switch {
	case field.Name() != "_":
		b.mistakes.Add(pos, "a rule stands on a blank field; rename %s to _", field.Name())
	case !CanName(b.pkg.Types, field.Type()):
		b.mistakes.Add(pos, "the rule's type %s (%s); mend that first", problemInvalid, b.pkg.TypeError(field))
	case rule.Skip != nil:
		b.addSkips(pos, target, rule.Skip)
	case b.rules.codecs.At(goType) != nil || b.rules.stores.At(target) != nil:
		b.mistakes.Add(pos, "another rule already says how %s is stored; remove one", b.spell(goType))
	case rule.Codec != "":
		t := b.codecType(field.Type(), rule.Codec, b.pkg.Types)
		if t.problem != "" {
			b.mistakes.Add(pos, "%s", t.problem)
		}
		t.problem, t.recent = "", true
		b.rules.codecs.Set(goType, t)
	case rule.Store == "": // reported with the tag
	case ownMarshaler(target) == "":
		b.mistakes.Add(pos, noMarshalers, b.spell(target), rule.Store)
	default:
		b.rules.stores.Set(target, rule.Store)
	}
}

const noMarshalers = "%s has no marshaler and unmarshaler of its own; remove store=%s, or give the unmarshaler a pointer receiver"

func (b *builder) addSkips(pos token.Position, goType types.Type, names []string) {
	s := structOf(goType)
	if s == nil {
		b.mistakes.Add(pos, "%s is not a struct, so it has no fields to skip; name the struct that holds it", b.spell(goType))
		return
	}
	fields := slices.Collect(s.Fields())
	var known []string
	for _, f := range fields {
		known = append(known, f.Name())
	}
	for _, name := range names {
		if i := slices.Index(known, name); i >= 0 {
			f := fields[i]
			b.rules.skipped[f.Origin()] = append(b.rules.skipped[f.Origin()], s)
		} else {
			b.mistakes.Add(pos, "%s has no field %s to skip; %s", b.spell(goType), name,
				diag.Suggest(name, known, "give an embedded struct a rule of its own"))
		}
	}
}

// storeRule returns what the rules say of a type that has marshalers. Only a type that is stored by its
// fields can skip some.
func (b *builder) storeRule(named *types.Named) tag.Store {
	if store, ok := b.rules.stores.At(named).(tag.Store); ok {
		return store
	}
	if s := structOf(named); s != nil && !all(s.Fields(), func(f *types.Var) bool { return !b.rules.skips(s, f) }) {
		return tag.Plain
	}
	return ""
}
