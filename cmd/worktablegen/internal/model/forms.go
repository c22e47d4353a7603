package model

import (
	"cmp"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

// This file decides whether a named type is stored plain, as its underlying type, or through its
// marshalers. Stores outlive generators, so a type that no tag speaks of keeps the form it has had.

// fillNamed takes what a field's tag says, which comes before any rule.
func (b *builder) fillNamed(t *Type, named *types.Named, store tag.Store) {
	marshaler := ownMarshaler(named)
	// A store= on a map of times to secrets is not meant for the times, whose marshalers would lose their zones.
	if marshaler == "" || named.String() == "time.Time" {
		b.fillUnmarshaled(t, named, store)
		return
	}
	store = cmp.Or(store, b.storeRule(named))
	if store == "" && marshaler == schema.JSON && isDocument(named) {
		store = tag.Plain
	}
	switch store {
	case tag.Plain:
		t.Former = marshaler
		b.fillPlain(t, named, store)
	case tag.Marshaler:
		t.Kind = marshaler
		t.Plain = b.plainForm(t, named)
	default:
		b.fillByDefault(t, named, marshaler)
	}
}

func (b *builder) fillUnmarshaled(t *Type, named *types.Named, store tag.Store) {
	if isMessage(named) {
		t.Kind = schema.Proto
		return
	}
	b.fillPlain(t, named, store)
	if isGogoMessage(named) && slices.ContainsFunc(Reachable(t), b.unstorable) {
		*t = Type{Kind: schema.Proto, Go: t.Go, Aliases: t.Aliases, Marshaling: Marshaling{Gogo: true}, recent: true}
	}
}

func (b *builder) fillPlain(t *Type, named *types.Named, store tag.Store) {
	switch s := structOf(named); {
	case s != nil && startsWith(s, "time", "wall"):
		t.Kind = schema.Time
	case s != nil && startsWith(s, "net/netip", "addr"):
		t.Kind = schema.Addr
	default:
		b.fill(t, named.Underlying(), store)
	}
}

// startsWith recognizes time.Time and netip.Addr by an unexported field, which also finds the
// types that are defined over them.
func startsWith(s *types.Struct, path, field string) bool {
	return s.NumFields() > 0 && s.Field(0).Name() == field && s.Field(0).Pkg().Path() == path
}

// plainForm returns the form that t would have with store=plain, or nil if it has none.
func (b *builder) plainForm(t *Type, named *types.Named) *Type {
	if reachesItself(named) {
		return nil
	}
	plain := &Type{Go: t.Go}
	b.fillPlain(plain, named, "")
	if slices.ContainsFunc(Reachable(plain), b.unstorable) {
		return nil
	}
	return plain
}

func (b *builder) fillByDefault(t *Type, named *types.Named, marshaler schema.Kind) {
	s := structOf(named)
	builtIn := s != nil && (startsWith(s, "time", "wall") || startsWith(s, "net/netip", "addr"))
	if marshaler == schema.JSON && isMessage(named) {
		t.Kind = schema.Proto
		return
	}
	// Tags need the fields, so a struct that has some is stored by them if it can be.
	byFields := builtIn || marshaler == schema.JSON || s == nil || declaresIndex(s)
	// Text is often for display, and the binary form of a null is often unreadable.
	reformed := !byFields && (marshaler == schema.Text || isNullable(s)) && !reachesItself(named)
	if byFields || reformed {
		b.fillPlain(t, named, "")
	}
	// Format 1 could not store messages and JSON, so a marshaler around them has stood in, and stays.
	blocks := func(part *Type) bool {
		return b.unstorable(part) || marshaler != schema.JSON && s == nil && (part.Kind == schema.Proto || part.Kind == schema.JSON)
	}
	switch plain := (byFields || reformed) && !holdsRecent(t, map[*Type]bool{}); {
	case plain && byFields && !slices.ContainsFunc(Reachable(t), blocks):
	case plain && reformed && !slices.ContainsFunc(Reachable(t), b.needsMarshaler):
		t.Former = marshaler
	default:
		*t = Type{Kind: marshaler, Go: t.Go, Aliases: t.Aliases}
		return
	}
	// Marshalers that encrypt look like those that only format, so the user has to say.
	valid, _ := t.Nullable()
	mayBeSecret := t.Kind == schema.String || t.Kind == schema.Bytes || s != nil && valid == nil && withModifier(t) == nil
	t.undecided = mayBeSecret && marshaler != schema.JSON && !b.pkg.IsStandard(named.Obj().Pkg().Path())
}

// holdsRecent reports whether format 2 would have fallen back on the marshalers of t, or of a type around it.
func holdsRecent(t *Type, seen map[*Type]bool) bool {
	if seen[t] || t.Former != "" {
		return false
	}
	seen[t] = true
	return t.recent || !all(t.Parts(), func(part *Type) bool { return !holdsRecent(part, seen) })
}

// isDocument reports whether a struct only wraps decoded JSON, as Kubernetes' Unstructured does.
func isDocument(named *types.Named) bool {
	s := structOf(named)
	return s != nil && s.NumFields() == 1 && s.Field(0).Exported() &&
		types.Identical(s.Field(0).Type(), types.NewMap(types.Typ[types.String], types.NewInterfaceType(nil, nil)))
}

func isNullable(s *types.Struct) bool {
	return s.NumFields() == 2 && slices.ContainsFunc(slices.Collect(s.Fields()), func(f *types.Var) bool {
		return f.Name() == "Valid" && types.Identical(f.Type(), types.Typ[types.Bool])
	})
}

// needsMarshaler reports whether a struct with t in it could lose something if it were stored by its
// fields. Its unmarshaler may fill in unstored fields, and its marshaler may cope with cycles.
func (b *builder) needsMarshaler(t *Type) bool {
	return b.unstorable(t) || isRecursive(t) || slices.ContainsFunc(t.unstored, func(f *Field) bool { return f.Var.Name() != "_" })
}

// reachesItself reads the Go types, since the nodes of a cycle are incomplete while it is described.
func reachesItself(named *types.Named) bool {
	var seen typeutil.Map
	var reaches func(t types.Type, depth int) bool
	reaches = func(t types.Type, depth int) bool {
		if depth > maxNesting || depth > 0 && types.Identical(t, named) {
			return true
		}
		if seen.Set(t, true) != nil {
			return false
		}
		switch u := t.Underlying().(type) {
		case *types.Struct:
			return !all(u.Fields(), func(f *types.Var) bool { return !reaches(f.Type(), depth+1) })
		case *types.Map:
			return reaches(u.Key(), depth+1) || reaches(u.Elem(), depth+1)
		case interface{ Elem() types.Type }:
			return reaches(u.Elem(), depth+1)
		}
		return false
	}
	return reaches(named, 0)
}

// takesStore reports whether store= on a field of this type has something to act on: a type with
// marshalers, be it behind pointers or in slices, arrays and maps.
func takesStore(goType types.Type) bool {
	var seen typeutil.Map
	var takes func(t types.Type, depth int) bool
	takes = func(t types.Type, depth int) bool {
		if depth > maxNesting || seen.Set(t, true) != nil {
			return false
		}
		if ownMarshaler(t) != "" {
			return true
		}
		switch u := t.Underlying().(type) {
		case *types.Map:
			return takes(u.Key(), depth+1) || takes(u.Elem(), depth+1)
		case interface{ Elem() types.Type }:
			return takes(u.Elem(), depth+1)
		}
		return false
	}
	return takes(goType, 0)
}
