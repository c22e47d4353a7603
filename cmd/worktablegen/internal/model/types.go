package model

import (
	"go/types"
	"slices"

	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

// maxNesting stops the walk over a generic type that expands for ever, which the compiler refuses
// but the type checker still hands over.
const maxNesting = 300

const (
	problemInvalid = "does not compile"
	problemKind    = "cannot be stored"
	problemNesting = "nests too deeply"
)

var basicKinds = map[types.BasicKind]schema.Kind{
	types.Bool: schema.Bool, types.String: schema.String,
	types.Int8: schema.Int8, types.Int16: schema.Int16, types.Int32: schema.Int32,
	types.Int64: schema.Int64, types.Int: schema.Int64,
	types.Uint8: schema.Uint8, types.Uint16: schema.Uint16, types.Uint32: schema.Uint32,
	types.Uint64: schema.Uint64, types.Uint: schema.Uint64, types.Uintptr: schema.Uint64,
	types.Float32: schema.Float32, types.Float64: schema.Float64,
}

// describe returns the node for a Go type. What cannot be stored is marked, not reported: a
// marshaler further out may yet stand in for it.
func (b *builder) describe(goType types.Type) *Type {
	plain := types.Unalias(goType)
	t, _ := b.named.At(plain).(*Type)
	if t == nil {
		t = &Type{Go: plain}
		b.depth++
		b.endless = b.endless || b.depth > maxNesting
		if named, ok := plain.(*types.Named); b.endless {
			t.problem = problemNesting
		} else if ok {
			b.named.Set(plain, t)
			t.Go = b.aliasFor(named)
			b.fillNamed(t, named)
		} else {
			b.fill(t, plain)
		}
		b.depth--
	}
	if alias, ok := goType.(*types.Alias); ok && !slices.Contains(t.Aliases, alias) {
		t.Aliases = append(t.Aliases, alias)
		if !CanName(b.pkg.Types, t.Go) && CanName(b.pkg.Types, alias) {
			t.Go = alias
		}
	}
	return t
}

// aliasFor returns an alias by which the package can name a type that it cannot name directly, or
// else the type. A struct that is offered through an alias often has fields that are too.
func (b *builder) aliasFor(named *types.Named) types.Type {
	if CanName(b.pkg.Types, named) {
		return named
	}
	packages := []*types.Package{b.pkg.Types}
	for i := 0; i < len(packages); i++ {
		scope := packages[i].Scope()
		for _, name := range scope.Names() {
			alias, ok := scope.Lookup(name).Type().(*types.Alias)
			if ok && alias.Obj() == scope.Lookup(name) && types.Identical(alias, named) && Visible(b.pkg.Types, alias.Obj()) {
				return alias
			}
		}
		for _, imported := range packages[i].Imports() {
			if !slices.Contains(packages, imported) {
				packages = append(packages, imported)
			}
		}
	}
	return named
}

func (b *builder) fillNamed(t *Type, named *types.Named) {
	s, isStruct := named.Underlying().(*types.Struct)
	switch {
	case isStruct && startsWith(s, "time", "wall"):
		t.Kind = schema.Time
		return
	case isStruct && startsWith(s, "net/netip", "addr"):
		t.Kind = schema.Addr
		return
	}
	marshaler := marshalerOf(named)
	if marshaler == "" && isMessage(named) {
		t.Kind = schema.Proto
		return
	}
	fallback := marshaler
	if marshaler == "" && declaresPair(named, "JSON") {
		fallback = schema.JSON
	}
	// Tags need the fields, so a struct that has some is stored by them if it can be.
	byFields := marshaler == "" || !isStruct || declaresIndex(s)
	// Text is often for display, and the binary form of a null is often unreadable.
	reformed := !byFields && (marshaler == schema.Text || isNullable(s)) && !reachesItself(named)
	if byFields || reformed {
		b.fill(t, named.Underlying())
	}
	// Format 1 could not store messages and JSON, so a marshaler around them has stood in, and stays.
	blocks := func(part *Type) bool {
		return b.unstorable(part) || marshaler != "" && !isStruct && (part.Kind == schema.Proto || part.Kind == schema.JSON)
	}
	switch {
	case byFields && (fallback == "" || !slices.ContainsFunc(Reachable(t), blocks)):
	case reformed && !slices.ContainsFunc(Reachable(t), b.needsMarshaler):
		t.Former = marshaler
	default:
		*t = Type{Kind: fallback, Go: t.Go, Aliases: t.Aliases}
	}
}

func (b *builder) fill(t *Type, underlying types.Type) {
	switch u := underlying.(type) {
	case *types.Basic:
		t.Kind = basicKinds[u.Kind()]
		if u.Kind() == types.Invalid {
			t.problem = problemInvalid
		} else if t.Kind == "" {
			t.problem = problemKind
		}
	case *types.Pointer:
		t.Kind, t.Elem = schema.Pointer, b.describe(u.Elem())
	case *types.Array:
		t.Kind, t.Len, t.Elem = schema.Array, int(min(u.Len(), schema.MaxRow+1)), b.describe(u.Elem())
		if u.Len() < 0 {
			t.problem = problemInvalid
		}
	case *types.Slice:
		t.Kind = schema.Bytes
		if !isByte(u.Elem()) {
			t.Kind, t.Elem = schema.Slice, b.describe(u.Elem())
		}
	case *types.Map:
		t.Kind, t.Key, t.Elem = schema.Map, b.describe(u.Key()), b.describe(u.Elem())
	case *types.Struct:
		t.Kind = schema.Struct
		for i := range u.NumFields() {
			f := &Field{Var: u.Field(i), Tag: tag.Parse(u.Tag(i))}
			switch {
			case f.Tag.Skip || f.Var.Name() == "_":
				t.unstored = append(t.unstored, f)
			case !f.Var.Exported() && f.Var.Pkg() != b.pkg.Types:
				t.problem = "has the unexported field " + f.Var.Name() + ", which generated code cannot reach"
				return
			default:
				f.Type = b.describeField(f)
				t.Fields = append(t.Fields, f)
			}
		}
	default:
		t.problem = problemKind
	}
}

// startsWith recognizes time.Time and netip.Addr by an unexported field, which also finds the
// types that are defined over them.
func startsWith(s *types.Struct, path, field string) bool {
	return s.NumFields() > 0 && s.Field(0).Name() == field && s.Field(0).Pkg().Path() == path
}

func isRecursive(t *Type) bool {
	return t.Named() && slices.Contains(Reachable(slices.Collect(t.Parts())...), t)
}
