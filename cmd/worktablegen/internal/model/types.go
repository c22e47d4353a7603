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
func (b *builder) describe(goType types.Type) *Type { return b.describeAs(goType, "") }

// describeAs is describe for the type of a field that may have a store= clause.
func (b *builder) describeAs(goType types.Type, store tag.Store) *Type {
	plain := types.Unalias(goType)
	if store != "" && !takesStore(plain) {
		store = ""
	}
	if t, ok := b.rules.codecs.At(plain).(*Type); ok && store == "" {
		return t
	}
	t, _ := b.named[store].At(plain).(*Type)
	if t == nil {
		t = &Type{Go: plain}
		b.depth++
		b.endless = b.endless || b.depth > maxNesting
		if named, ok := plain.(*types.Named); b.endless {
			t.problem = problemNesting
		} else if ok {
			b.named[store].Set(plain, t)
			t.Go = b.aliasFor(named)
			b.fillNamed(t, named, store)
		} else {
			b.fill(t, plain, store)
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

// fill passes store on through pointers, slices, arrays and maps.
func (b *builder) fill(t *Type, underlying types.Type, store tag.Store) {
	switch u := underlying.(type) {
	case *types.Basic:
		t.Kind = basicKinds[u.Kind()]
		if u.Kind() == types.Invalid {
			t.problem = problemInvalid
		} else if t.Kind == "" {
			t.problem = problemKind
		}
	case *types.Pointer:
		if types.Unalias(u.Elem()).String() == "time.Location" && !t.Named() {
			t.Kind, t.Codec, t.recent = schema.Codec, zoneNames, true
		} else {
			t.Kind, t.Elem = schema.Pointer, b.describeAs(u.Elem(), store)
		}
	case *types.Array:
		t.Kind, t.Len, t.Elem = schema.Array, int(min(u.Len(), schema.MaxRow+1)), b.describeAs(u.Elem(), store)
		if u.Len() < 0 {
			t.problem = problemInvalid
		}
	case *types.Slice:
		t.Kind = schema.Bytes
		if !isByte(u.Elem()) {
			t.Kind, t.Elem = schema.Slice, b.describeAs(u.Elem(), store)
		}
	case *types.Map:
		t.Kind, t.Key, t.Elem = schema.Map, b.describeAs(u.Key(), store), b.describeAs(u.Elem(), store)
	case *types.Struct:
		b.fillStruct(t, u)
	case *types.Interface:
		if u.Empty() {
			t.Kind, t.recent = schema.Any, true
		} else {
			t.problem = problemKind
		}
	default:
		t.problem = problemKind
	}
}

func (b *builder) fillStruct(t *Type, s *types.Struct) {
	t.Kind = schema.Struct
	for i := range s.NumFields() {
		f := &Field{Var: s.Field(i), Tag: tag.Parse(s.Tag(i))}
		if f.Tag.Skip || f.Var.Name() == "_" {
			t.unstored = append(t.unstored, f)
			continue
		}
		skipped, noSize := b.rules.skips(s, f.Var), hasNoSize(f.Var.Type(), 0)
		if !skipped && (f.Var.Exported() || f.Var.Pkg() == b.pkg.Types) {
			f.Type = b.describeField(f)
		}
		switch {
		case skipped || noSize && (f.Type == nil || slices.ContainsFunc(Reachable(f.Type), b.unstorable)):
			t.unstored, t.recent = append(t.unstored, &Field{Var: f.Var, Tag: tag.Tag{Skip: true}}), true
		case f.Type == nil:
			t.unreachable = append(t.unreachable, f.Var.Name())
		default:
			t.Fields = append(t.Fields, f)
		}
	}
}

// hasNoSize reports whether a type has only one value, which takes no memory.
func hasNoSize(goType types.Type, depth int) bool {
	switch u := goType.Underlying().(type) {
	case *types.Array:
		return u.Len() == 0 || depth < maxNesting && hasNoSize(u.Elem(), depth+1)
	case *types.Struct:
		return depth < maxNesting && all(u.Fields(), func(f *types.Var) bool { return hasNoSize(f.Type(), depth+1) })
	}
	return false
}

func isRecursive(t *Type) bool {
	return t.Named() && slices.Contains(Reachable(slices.Collect(t.Parts())...), t)
}
