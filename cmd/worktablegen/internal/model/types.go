package model

import (
	"go/token"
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
	// Tags need the fields, so a struct that has some is stored by them if it can be.
	marshaler := marshalerKind(named)
	if marshaler == "" || !isStruct || declaresIndex(s) {
		b.fill(t, named.Underlying())
		if marshaler == "" || !slices.ContainsFunc(Reachable(t), b.unstorable) {
			return
		}
	}
	*t = Type{Kind: marshaler, Go: t.Go, Aliases: t.Aliases}
}

func (b *builder) fill(t *Type, underlying types.Type) {
	switch u := underlying.(type) {
	case *types.Basic:
		if t.Kind = basicKinds[u.Kind()]; u.Kind() == types.Invalid {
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
		if t.Kind = schema.Bytes; !isByte(u.Elem()) {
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
				f.Type = b.describe(f.Var.Type())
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

// marshalerKind returns Binary or Text if the type itself declares that pair of methods.
func marshalerKind(named *types.Named) schema.Kind {
	bytes := types.NewParam(token.NoPos, nil, "", types.NewSlice(types.Typ[types.Byte]))
	err := types.NewParam(token.NoPos, nil, "", types.Universe.Lookup("error").Type())
	marshal := types.NewSignatureType(nil, nil, nil, nil, types.NewTuple(bytes, err), false)
	unmarshal := types.NewSignatureType(nil, nil, nil, types.NewTuple(bytes), types.NewTuple(err), false)
	declares := func(name string, want *types.Signature) bool {
		for method := range named.Methods() {
			if method.Name() == name && types.Identical(method.Type(), want) {
				// An unmarshaler with a value receiver could not fill a zero value.
				_, pointer := types.Unalias(method.Signature().Recv().Type()).(*types.Pointer)
				return pointer || want == marshal
			}
		}
		return false
	}
	switch {
	case declares("MarshalBinary", marshal) && declares("UnmarshalBinary", unmarshal):
		return schema.Binary
	case declares("MarshalText", marshal) && declares("UnmarshalText", unmarshal):
		return schema.Text
	}
	return ""
}

// measure sets Size. It follows only what a value holds directly, so it meets no cycle.
func measure(t *Type) int {
	if t.measured {
		return t.Size
	}
	t.measured = true
	var size int64
	switch t.Kind {
	case schema.Struct:
		for _, f := range t.Fields {
			size += int64(measure(f.Type))
		}
	case schema.Array:
		size = int64(t.Len) * int64(measure(t.Elem))
	default:
		size = int64(max(t.Kind.Size(), 1))
	}
	t.Size = int(min(size, schema.MaxRow+1))
	return t.Size
}

func isRecursive(t *Type) bool {
	return t.Named() && slices.Contains(Reachable(slices.Collect(t.Parts())...), t)
}
