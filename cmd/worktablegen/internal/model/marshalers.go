package model

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// Marshaling is what is known of a type whose bytes other code makes, or once made.
type Marshaling struct {
	StoredName string
	Codec      types.Object // of a Codec: the variable that holds it, or its type
	Generic    bool         // JSON through encoding/json, and not the type's own methods
	Gogo       bool         // a message that has its own Marshal and Unmarshal
	// A store may hold a type in its other form, from which it is converted. Former is the marshaler of a type
	// that is stored plain, and Plain the form of one that has store=marshaler.
	Former schema.Kind
	Plain  *Type
}

// IsOpaque reports whether a marshaler, protobuf or a codec makes the type's bytes.
func (t *Type) IsOpaque() bool { return t.Kind.IsOpaque() }

var (
	byteSlice = types.NewSlice(types.Typ[types.Byte])
	errorType = types.Universe.Lookup("error").Type()
)

func signature(params []types.Type, results ...types.Type) *types.Signature {
	tuple := func(list []types.Type) *types.Tuple {
		var vars []*types.Var
		for _, t := range list {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", t))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, tuple(params), tuple(results), false)
}

// ownMethod returns a method that the type declares itself. A promoted one would see only a part of it.
func ownMethod(named *types.Named, name string) *types.Func {
	for method := range named.Methods() {
		if method.Name() == name {
			return method
		}
	}
	return nil
}

// declaresPair reports whether the type has a marshaler and an unmarshaler of a form such as "Text".
func declaresPair(named *types.Named, form string) bool {
	marshal, unmarshal := ownMethod(named, "Marshal"+form), ownMethod(named, "Unmarshal"+form)
	if marshal == nil || unmarshal == nil {
		return false
	}
	// An unmarshaler with a value receiver could not fill a zero value.
	_, fills := types.Unalias(unmarshal.Signature().Recv().Type()).(*types.Pointer)
	return fills && types.Identical(marshal.Type(), signature(nil, byteSlice, errorType)) &&
		types.Identical(unmarshal.Type(), signature([]types.Type{byteSlice}, errorType))
}

// ownMarshaler returns the first of Binary, Text and JSON for which a type has both methods, or "".
func ownMarshaler(goType types.Type) schema.Kind {
	switch named, ok := types.Unalias(goType).(*types.Named); {
	case !ok:
	case declaresPair(named, "Binary"):
		return schema.Binary
	case declaresPair(named, "Text"):
		return schema.Text
	case declaresPair(named, "JSON"):
		return schema.JSON
	}
	return ""
}

func isMessage(named *types.Named) bool {
	method := ownMethod(named, "ProtoReflect")
	return method != nil && structOf(named) != nil && method.Signature().Results().Len() == 1 &&
		types.Unalias(method.Signature().Results().At(0).Type()).String() == "google.golang.org/protobuf/reflect/protoreflect.Message"
}

// isGogoMessage reports whether a struct is a protobuf message with generated code for its wire form.
func isGogoMessage(named *types.Named) bool {
	has := func(name string, want *types.Signature) bool {
		method := ownMethod(named, name)
		return method != nil && types.Identical(method.Type(), want)
	}
	return structOf(named) != nil && has("ProtoMessage", signature(nil)) &&
		has("Marshal", signature(nil, byteSlice, errorType)) && has("Unmarshal", signature([]types.Type{byteSlice}, errorType))
}

// zoneNames is the runtime's codec for a *time.Location.
var zoneNames = types.NewVar(token.NoPos, types.NewPackage("github.com/worktable/worktable/runtime/impl", "impl"), "ZoneNames", nil)

// describeField returns the node for a field's type, which is the field's own if it has a codec.
func (b *builder) describeField(f *Field) *Type {
	if f.Tag.Codec == "" || f.Var.Type() == types.Typ[types.Invalid] {
		return b.describeAs(f.Var.Type(), f.Tag.Store)
	}
	return b.codecType(f.Var.Type(), f.Tag.Codec, f.Var.Pkg())
}

// codecType returns the node for a type that a codec= in the package home stores.
func (b *builder) codecType(goType types.Type, name string, home *types.Package) *Type {
	if name == "json" {
		return &Type{Kind: schema.JSON, Go: goType, Marshaling: Marshaling{Generic: true}, problem: b.jsonProblem(goType)}
	}
	t := &Type{Kind: schema.Codec, Go: goType, Marshaling: Marshaling{Codec: home.Scope().Lookup(name)}}
	spelt := b.spell(goType)
	_, isVariable := t.Codec.(*types.Var)
	typeName, isType := t.Codec.(*types.TypeName)
	switch {
	case home != b.pkg.Types && !canImport(b.pkg.Types, home):
		t.problem = fmt.Sprintf("has the codec %s, which is internal to another package", name)
	case home != b.pkg.Types && !token.IsExported(name):
		t.problem = fmt.Sprintf("has the codec %s, which its package must export", name)
	case home != b.pkg.Types && !slices.Contains(b.pkg.Types.Imports(), home): // only its types have been loaded
		t.problem = fmt.Sprintf("has the codec %s, which is found only if this package has import _ %q", name, home.Path())
	case !isVariable && (!isType || isGeneric(typeName) || types.IsInterface(typeName.Type())):
		t.problem = fmt.Sprintf("codec=%s names no package-level variable; declare var %[1]s wt.Codec[%s] with a value, or write codec=json", name, spelt)
	case !isCodec(t.Codec, goType):
		t.problem = fmt.Sprintf("%s is not a wt.Codec[%s]; give it the methods Append(dst []byte, v %[2]s) ([]byte, error) "+
			"and Decode(src []byte) (%[2]s, error)", name, spelt)
	}
	return t
}

func isCodec(codec types.Object, of types.Type) bool {
	has := func(name string, want *types.Signature) bool {
		found, _, _ := types.LookupFieldOrMethod(codec.Type(), true, nil, name)
		return found != nil && types.Identical(found.Type(), want)
	}
	return has("Append", signature([]types.Type{byteSlice, of}, byteSlice, errorType)) &&
		has("Decode", signature([]types.Type{byteSlice}, of, errorType))
}
