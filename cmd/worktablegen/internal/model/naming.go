package model

import (
	"go/types"
	"iter"
	"strings"
)

// CanName reports whether code in pkg can write the type t.
func CanName(pkg *types.Package, t types.Type) bool {
	can := func(t types.Type) bool { return CanName(pkg, t) }
	member := func(obj types.Object) bool { return (obj.Exported() || obj.Pkg() == pkg) && can(obj.Type()) }
	variable := func(v *types.Var) bool { return can(v.Type()) }
	switch t := t.(type) {
	case *types.Basic:
		return t.Kind() != types.Invalid
	case *types.Named:
		return Visible(pkg, t.Obj()) && all(t.TypeArgs().Types(), can)
	case *types.Alias:
		return Visible(pkg, t.Obj()) && all(t.TypeArgs().Types(), can) || can(t.Rhs())
	case *types.Map:
		return can(t.Key()) && can(t.Elem())
	case *types.Array:
		return t.Len() >= 0 && can(t.Elem())
	case interface{ Elem() types.Type }:
		return can(t.Elem())
	case *types.Struct:
		return all(t.Fields(), func(f *types.Var) bool {
			// An embedded alias gives the field its name, so no other spelling will do.
			alias, ok := withoutPointer(f.Type()).(*types.Alias)
			return member(f) && (!ok || !f.Embedded() || Visible(pkg, alias.Obj()))
		})
	case *types.Signature:
		return all(t.Params().Variables(), variable) && all(t.Results().Variables(), variable)
	case *types.Interface:
		return all(t.EmbeddedTypes(), can) && all(t.ExplicitMethods(), func(m *types.Func) bool { return member(m) })
	}
	return false
}

// Visible reports whether code in pkg can refer to a type by this name.
func Visible(pkg *types.Package, name *types.TypeName) bool {
	if name.Pkg() == nil || name.Pkg() == pkg {
		return true
	}
	return name.Exported() && canImport(pkg, name.Pkg())
}

// canImport applies Go's rule for internal packages.
func canImport(pkg, other *types.Package) bool {
	importer, path := "/"+strings.TrimSuffix(pkg.Path(), "_test")+"/", "/"+other.Path()+"/"
	i := strings.LastIndex(path, "/internal/")
	return i < 0 || i > 0 && strings.HasPrefix(importer, path[:i+1])
}

func withoutPointer(t types.Type) types.Type {
	if pointer, ok := t.(*types.Pointer); ok {
		return pointer.Elem()
	}
	return t
}

func all[T any](items iter.Seq[T], ok func(T) bool) bool {
	for item := range items {
		if !ok(item) {
			return false
		}
	}
	return true
}

// spell writes a type for a message.
func (b *builder) spell(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if pkg == b.pkg.Types {
			return ""
		}
		return pkg.Name()
	})
}
