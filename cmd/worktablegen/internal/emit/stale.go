package emit

import (
	"go/ast"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// staleChecks restates every stored type that has a name, in a way that compiles only while the
// type stays as it is. A type without a name is restated as part of the one around it.
func (g *generator) staleChecks(all []*model.Type) {
	var checks []jen.Code
	var done []types.Type
	add := func(t types.Type, check func() jen.Code) {
		if !slices.Contains(done, t) {
			done = append(done, t)
			if code := check(); code != nil {
				checks = append(checks, code)
			}
		}
	}
	for _, t := range all {
		_, isAlias := t.Go.(*types.Alias)
		if (t.Named() || isAlias) && !t.IsOpaque() && !t.Partial { // only an opaque type's methods matter, and the codec calls them
			add(t.Go, func() jen.Code { return g.typeCheck(t) })
		}
		for _, alias := range t.Aliases {
			add(alias, func() jen.Code { return g.aliasCheck(alias) })
		}
	}
	for _, t := range g.tables {
		for _, p := range t.projections {
			checks = append(checks, g.structCheck(p.Struct.Type()))
		}
	}
	for _, holder := range g.tables[0].Rules {
		add(holder.Type(), func() jen.Code { return g.structCheck(holder.Type()) })
	}
	g.declare("A compile error here means that a stored type has changed. Run go generate.", jen.Var().Defs(checks...))
	done = nil
	for _, t := range all {
		if named, ok := types.Unalias(t.Go).(*types.Named); ok && g.mayGainMarshalers(t, named) && !slices.Contains(done, t.Go) {
			done = append(done, t.Go)
			g.marshalerCheck(named)
		}
	}
}

var unmarshalers = []string{"UnmarshalBinary", "UnmarshalText"}

// mayGainMarshalers reports whether the generator would ask about a type of the package if it had marshalers.
func (g *generator) mayGainMarshalers(t *model.Type, named *types.Named) bool {
	isRow := slices.ContainsFunc(g.tables, func(table *table) bool { return table.Row == t })
	clashes := func(name string) bool {
		_, steps, _ := types.LookupFieldOrMethod(named, true, nil, name)
		return len(steps) == 1 || named.Obj().Name() == name
	}
	return (t.Kind == schema.String || t.Kind == schema.Bytes || t.Kind == schema.Struct) && named.Obj().Pkg() == g.pkg.Types &&
		!isRow && !t.Partial && named.Obj().Name() != "StoredPlain" && !slices.ContainsFunc(unmarshalers, clashes)
}

// marshalerCheck declares a function whose selectors become ambiguous once the type has an unmarshaler. Without
// it, marshalers that were added to encrypt the type would go unused until someone generates again.
func (g *generator) marshalerCheck(named *types.Named) {
	v := g.local("v")
	g.declare("", jen.Func().Id("_").Params(on(v).Add(pointerTo(jen.Struct(g.goType(named), g.impl("StoredPlain"))))).Block(
		jen.List(jen.Id("_"), jen.Id("_")).Op("=").List(on(v).Dot(unmarshalers[0]), on(v).Dot(unmarshalers[1])).
			Comment("If this is ambiguous, run go generate.")))
}

func (g *generator) aliasCheck(alias *types.Alias) jen.Code {
	if !model.Visible(g.pkg.Types, alias.Obj()) || !model.CanName(g.pkg.Types, alias) || !model.CanName(g.pkg.Types, alias.Rhs()) {
		return nil
	}
	return jen.Id("_").Add(pointerTo(g.goType(alias.Rhs()))).Op("=").Add(g.nilPointer(alias))
}

func (g *generator) nilPointer(t types.Type) *jen.Statement {
	return jen.Parens(pointerTo(g.goType(t))).Call(g.predeclared("nil"))
}

func (g *generator) typeCheck(t *model.Type) jen.Code {
	var underlying jen.Code
	switch {
	case t.Kind == schema.Struct:
		return g.structCheck(t.Go)
	case t.Kind == schema.Time || t.Kind == schema.Addr:
		if isStandard(t) {
			return nil
		}
		underlying = g.standard(t.Kind)
	case model.CanName(g.pkg.Types, t.Go.Underlying()):
		underlying = g.goType(t.Go.Underlying())
	default:
		return nil
	}
	// Pointers convert only if what they point at has the same underlying type.
	return jen.Id("_").Op("=").Parens(pointerTo(underlying)).Call(g.nilPointer(t.Go))
}

func (g *generator) structCheck(t types.Type) jen.Code {
	s := t.Underlying().(*types.Struct)
	spelt, tagsMatter := true, false
	for i := range s.NumFields() {
		f := s.Field(i)
		tagsMatter = tagsMatter || f.Pkg() == g.pkg.Types || strings.Contains(s.Tag(i), `wt:"`)
		spelt = spelt && (model.CanName(g.pkg.Types, types.NewStruct([]*types.Var{f}, nil)) || g.sourceType(f) != nil)
	}
	if !spelt {
		return g.fieldChecks(t, s)
	}
	shape := g.structType(s, tagsMatter, func(f *types.Var) jen.Code {
		if !model.CanName(g.pkg.Types, f.Type()) {
			return g.sourceType(f)
		}
		return g.goType(f.Type())
	})
	if tagsMatter || s.NumFields() == 0 {
		return jen.Id("_").Add(shape).Op("=").Add(g.goType(t)).Values()
	}
	// A conversion ignores tags, which another package may change for reasons of its own.
	return jen.Id("_").Op("=").Parens(pointerTo(shape)).Call(g.nilPointer(t))
}

// fieldChecks serves for a struct that cannot be restated whole. The compiler checks the types that
// can be written, and start-up checks the names and tags.
func (g *generator) fieldChecks(t types.Type, s *types.Struct) jen.Code {
	checks := jen.Null()
	var fields []jen.Code
	for i := range s.NumFields() {
		f, tag := s.Field(i), reflect.StructTag(s.Tag(i)).Get("wt")
		fields = append(fields, jen.Lit(strings.TrimSpace(f.Name()+" "+tag)))
		if f.Name() != "_" && model.CanName(g.pkg.Types, types.NewStruct([]*types.Var{f}, nil)) {
			checks.Id("_").Add(pointerTo(g.goType(f.Type()))).Op("=").Op("&").Parens(addressOf(g.goType(t).Values())).Dot(f.Name()).Line()
		}
	}
	return checks.Id("_").Op("=").Add(g.impl("MustHaveFields")).Types(g.goType(t)).Call(fields...)
}

var qualifiedName = regexp.MustCompile(`[\pL\pN_]+\.[\pL\pN_]+`)

// sourceType returns a field's type as it was written, or nil if the generated file cannot say the
// same. It serves for an unstored field whose type mentions a generated one, such as *DB.
func (g *generator) sourceType(f *types.Var) jen.Code {
	syntax := g.pkg.Syntax(f)
	if syntax == nil || f.Origin() != f {
		return nil
	}
	packages := map[string]*types.Package{}
	for node := range ast.Preorder(syntax.Type) {
		switch node := node.(type) {
		case *ast.StructType:
			return nil
		case *ast.SelectorExpr:
			qualifier, _ := node.X.(*ast.Ident)
			imported, ok := g.pkg.Info.Uses[qualifier].(*types.PkgName)
			if !ok {
				return nil
			}
			packages[qualifier.Name] = imported.Imported()
		case *ast.Ident:
			if _, imported := g.pkg.Names.Imported[node.Name]; imported && packages[node.Name] == nil {
				return nil
			}
		}
	}
	code, text, done := jen.Null(), types.ExprString(syntax.Type), 0
	for _, match := range qualifiedName.FindAllStringIndex(text, -1) {
		qualifier, name, _ := strings.Cut(text[match[0]:match[1]], ".")
		if pkg := packages[qualifier]; pkg != nil {
			code.Id(text[done:match[0]]).Add(g.qualified(pkg.Path(), pkg.Name(), name))
			done = match[1]
		}
	}
	return code.Id(text[done:])
}
