package emit

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
)

// projectionMethod is the method of wt.Projection.
const projectionMethod = "WorkTableProjection"

type projection struct {
	*model.Projection
	get           string // the table's method
	paths, decode string // private
	// shared is set if another output has given the struct its method. A table has the same bytes in
	// every database, so that one serves.
	shared bool
}

func (g *generator) nameProjections(t *table) {
	taken := []string{"Get"}
	for _, x := range t.Indexes {
		taken = append(taken, "GetBy"+x.Name)
	}
	for _, p := range t.Projections {
		name := model.Title(p.Struct.Name())
		get := "Get" + name
		for slices.Contains(taken, get) || g.pkg.Names.HasMethod(t.view, get) || g.pkg.Names.HasMethod(t.handle, get) {
			get += "_"
		}
		taken = append(taken, get)
		own, steps, _ := types.LookupFieldOrMethod(p.Struct.Type(), true, nil, projectionMethod)
		_, isField := own.(*types.Var)
		declared := len(steps) == 1
		if declared && (isField || g.pkg.Names.HasMethod(p.Struct.Name(), projectionMethod)) {
			g.mistakes.Add(g.pkg.Fset.Position(own.Pos()), "%s.%s is also generated; rename this one", p.Struct.Name(), projectionMethod)
		}
		t.projections = append(t.projections, projection{p, get, g.private(name + "Paths"), g.private("Project" + name), declared})
	}
}

func (g *generator) projection(t *table, p projection) {
	typ, encoded, v := jen.Id(p.Struct.Name()), g.local("encoded"), g.local("v")
	finders, data, ok, d := g.local("finders"), g.local("data"), g.local("ok"), g.local("d")
	var paths, body []jen.Code
	for i, f := range p.Fields {
		paths = append(paths, jen.ValuesFunc(func(list *jen.Group) {
			for _, name := range f.Path {
				list.Lit(name)
			}
		}))
		if read := g.read(t.Row.At(f.Path), place{code: on(v).Dot(f.Name)}); len(read) > 0 {
			body = append(body, jen.If(jen.List(data, ok).Op(":=").Add(finders).Index(jen.Lit(i)).Dot("Find").Call(encoded), ok).
				Block(slices.Insert(read, 0, jen.Code(on(d).Op(":=").Add(g.impl("NewDecoder")).Call(data)))...))
		}
	}
	if flat := g.projectByOffset(t.Row, p.Projection, v); flat != nil {
		body = flat
	} else if len(body) > 0 {
		body = slices.Insert(body, 0, jen.Code(on(finders).Op(":=").Id(p.paths).Dot("Finders").Call()))
		g.declare("", jen.Var().Id(p.paths).Op("=").Add(g.impl("Projection")).Values(
			keyed("Of", addressOf(jen.Id(t.def))), keyed("Paths", jen.Index().Index().Add(g.predeclared("string")).Add(literal(paths...)))))
	}
	g.declare("", jen.Func().Id(p.decode).Params(on(encoded).Add(g.predeclared("string")), on(v).Add(pointerTo(typ))).Block(body...))
	if !p.shared {
		g.declare(fmt.Sprintf("%s lets wt.Select read a %s as a %s.", projectionMethod, t.Struct.Name(), p.Struct.Name()),
			jen.Func().Params(typ).Id(projectionMethod).Params(pointerTo(rowType(t))).
				Func().Params(g.predeclared("string"), pointerTo(typ)).Block(jen.Return(jen.Id(p.decode))))
	}
}
