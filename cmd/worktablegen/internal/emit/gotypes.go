package emit

import (
	"go/types"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
)

// goType writes a type for which model.CanName holds.
func (g *generator) goType(t types.Type) *jen.Statement {
	switch t := t.(type) {
	case *types.Basic:
		if t.Kind() == types.UnsafePointer {
			return g.qualified("unsafe", "unsafe", "Pointer")
		}
		return g.predeclared(t.Name())
	case *types.Named:
		return g.typeName(t.Obj(), t.TypeArgs())
	case *types.Alias:
		spelt := model.Visible(g.pkg.Types, t.Obj())
		for arg := range t.TypeArgs().Types() {
			spelt = spelt && model.CanName(g.pkg.Types, arg)
		}
		if !spelt {
			return g.goType(t.Rhs())
		}
		return g.typeName(t.Obj(), t.TypeArgs())
	case *types.Pointer:
		return pointerTo(g.goType(t.Elem()))
	case *types.Slice:
		return jen.Index().Add(g.goType(t.Elem()))
	case *types.Array:
		return jen.Index(jen.Id(strconv.FormatInt(t.Len(), 10))).Add(g.goType(t.Elem()))
	case *types.Map:
		return jen.Map(g.goType(t.Key())).Add(g.goType(t.Elem()))
	case *types.Chan:
		return g.channel(t)
	case *types.Signature:
		return jen.Func().Add(g.signature(t))
	case *types.Struct:
		return g.structType(t, true, func(f *types.Var) jen.Code { return g.goType(f.Type()) })
	case *types.Interface:
		return jen.InterfaceFunc(func(body *jen.Group) {
			for embedded := range t.EmbeddedTypes() {
				body.Add(g.goType(embedded))
			}
			for method := range t.ExplicitMethods() {
				body.Id(method.Name()).Add(g.signature(method.Signature()))
			}
		})
	}
	panic("worktablegen: cannot write the type " + t.String())
}

func (g *generator) typeName(name *types.TypeName, args *types.TypeList) (s *jen.Statement) {
	switch pkg := name.Pkg(); pkg {
	case nil:
		s = g.predeclared(name.Name())
	case g.pkg.Types:
		s = jen.Id(name.Name())
	default:
		s = g.qualified(pkg.Path(), pkg.Name(), name.Name())
	}
	if args.Len() == 0 {
		return s
	}
	return s.TypesFunc(func(list *jen.Group) {
		for arg := range args.Types() {
			list.Add(g.goType(arg))
		}
	})
}

func (g *generator) channel(t *types.Chan) *jen.Statement {
	elem := g.goType(t.Elem())
	if _, nested := t.Elem().(*types.Chan); nested {
		elem = jen.Parens(elem)
	}
	switch t.Dir() {
	case types.SendOnly:
		return jen.Chan().Op("<-").Add(elem)
	case types.RecvOnly:
		return jen.Op("<-").Chan().Add(elem)
	}
	return jen.Chan().Add(elem)
}

func (g *generator) signature(t *types.Signature) *jen.Statement {
	list := func(vars *types.Tuple, variadic bool) (codes []jen.Code) {
		for i := range vars.Len() {
			if typ := vars.At(i).Type(); variadic && i == vars.Len()-1 {
				codes = append(codes, jen.Op("...").Add(g.goType(typ.(*types.Slice).Elem())))
			} else {
				codes = append(codes, g.goType(typ))
			}
		}
		return codes
	}
	return jen.Params(list(t.Params(), t.Variadic())...).Params(list(t.Results(), false)...)
}

func (g *generator) structType(t *types.Struct, withTags bool, fieldType func(*types.Var) jen.Code) *jen.Statement {
	return jen.StructFunc(func(body *jen.Group) {
		for i := range t.NumFields() {
			line := body.Null()
			if !t.Field(i).Embedded() {
				line.Id(t.Field(i).Name())
			}
			line.Add(fieldType(t.Field(i)))
			if withTags && t.Tag(i) != "" {
				line.Add(quoted(t.Tag(i)))
			}
		}
	})
}

// quoted writes any text as a string literal, a raw one where that can hold it.
func quoted(text string) *jen.Statement {
	if strconv.CanBackquote(text) {
		return jen.Id("`" + text + "`")
	}
	return jen.Lit(text)
}

// convert writes value, which is of type from, as a value of type to.
func (g *generator) convert(to, from types.Type, value jen.Code) jen.Code {
	if types.Identical(to, from) {
		return value
	}
	return g.goType(to).Call(value)
}
