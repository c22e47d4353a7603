package model

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/worktable/worktable/persist/schema"
)

// Marshaling is what is known of a type whose bytes other code makes, or once made.
type Marshaling struct {
	StoredName string
	Codec      types.Object // of a Codec: the variable that holds it, or its type
	Generic    bool         // JSON through encoding/json, and not the type's own methods
	// Former is the marshaler by which format 1 stored a struct that is now stored by its fields.
	Former schema.Kind
}

// IsOpaque reports whether a marshaler, protobuf or a codec makes the type's bytes.
func (t *Type) IsOpaque() bool {
	return slices.Contains([]schema.Kind{schema.Binary, schema.Text, schema.JSON, schema.Proto, schema.Codec}, t.Kind)
}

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

// marshalerOf returns Binary or Text if the type has that pair of methods.
func marshalerOf(named *types.Named) schema.Kind {
	switch {
	case declaresPair(named, "Binary"):
		return schema.Binary
	case declaresPair(named, "Text"):
		return schema.Text
	}
	return ""
}

func isMessage(named *types.Named) bool {
	method := ownMethod(named, "ProtoReflect")
	return method != nil && structOf(named) != nil && method.Signature().Results().Len() == 1 &&
		types.Unalias(method.Signature().Results().At(0).Type()).String() == "google.golang.org/protobuf/reflect/protoreflect.Message"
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

// describeField returns the node for a field's type, which is the field's own if it has a codec.
func (b *builder) describeField(f *Field) *Type {
	goType, name := f.Var.Type(), f.Tag.Codec
	switch {
	case name == "" || goType == types.Typ[types.Invalid]:
		return b.describe(goType)
	case name == "json":
		return &Type{Kind: schema.JSON, Go: goType, Marshaling: Marshaling{Generic: true}, problem: b.jsonProblem(goType)}
	}
	t := &Type{Kind: schema.Codec, Go: goType, Marshaling: Marshaling{Codec: f.Var.Pkg().Scope().Lookup(name)}}
	spelt := b.spell(goType)
	_, isVariable := t.Codec.(*types.Var)
	typeName, isType := t.Codec.(*types.TypeName)
	switch home := f.Var.Pkg(); {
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
