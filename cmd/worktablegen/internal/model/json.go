package model

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
)

// jsonProblem says why a type cannot have codec=json, or returns "".
func (b *builder) jsonProblem(goType types.Type) string {
	if writesOwnJSON(goType) {
		return ""
	}
	hopeless := false // encoding/json stores no value of the type at all
	switch u := goType.Underlying().(type) {
	case *types.Signature, *types.Chan:
		hopeless = true
	case *types.Interface:
		hopeless = !u.Empty()
	case *types.Basic:
		hopeless = u.Info()&types.IsComplex != 0 || u.Kind() == types.UnsafePointer
	}
	if hopeless {
		return fmt.Sprintf(`encoding/json cannot store a %s; tag the field wt:"-", or name a package-level wt.Codec[%[1]s] with codec=`, b.spell(goType))
	}
	return b.ignoredTag(goType, new(typeutil.Map), 0)
}

func writesOwnJSON(goType types.Type) bool {
	named, ok := types.Unalias(goType).(*types.Named)
	return ok && (declaresPair(named, "JSON") || declaresPair(named, "Text"))
}

// ignoredTag finds a field of this package, inside a type, whose wt tag promises what encoding/json will not do.
func (b *builder) ignoredTag(goType types.Type, seen *typeutil.Map, depth int) string {
	if depth > maxNesting || seen.Set(goType, true) != nil || writesOwnJSON(goType) {
		return ""
	}
	switch u := goType.Underlying().(type) {
	case interface{ Elem() types.Type }:
		return b.ignoredTag(u.Elem(), seen, depth+1)
	case *types.Struct:
		for i := range u.NumFields() {
			field, json := u.Field(i), reflect.StructTag(u.Tag(i)).Get("json")
			if json == "-" || !field.Exported() && !field.Embedded() {
				continue
			}
			name, _, _ := strings.Cut(json, ",")
			switch own := tag.Parse(u.Tag(i)); {
			case field.Pkg() != b.pkg.Types:
			case own.Skip:
				return fmt.Sprintf(`codec=json would store %s in spite of its wt:"-"; add json:"-" to that field`, field.Name())
			case own.Was != "" && name == "" && !field.Embedded():
				return fmt.Sprintf(`codec=json would lose what %s held as %s; add json:%[2]q to that field`, field.Name(), own.Was)
			}
			if problem := b.ignoredTag(field.Type(), seen, depth+1); problem != "" {
				return problem
			}
		}
	}
	return ""
}
