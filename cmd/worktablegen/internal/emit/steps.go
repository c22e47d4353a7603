package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// stepName returns the impl type that narrows a query by one field of an index.
func stepName(x *model.Index, field int) string {
	switch t := x.Keys[field].Type; {
	case !x.Ordered():
		return "Exact"
	case t.Kind == schema.String || t.Kind == schema.Bytes:
		return "Text"
	case t.IsPrefix():
		return "Network"
	}
	return "Field"
}

func (g *generator) stepType(t *table, x *model.Index, field int) *jen.Statement {
	if field == len(x.Keys) {
		return g.impl("Query").Types(rowType(t))
	}
	return g.impl(stepName(x, field)).Types(rowType(t), g.goType(x.Keys[field].Lookup.Go), g.stepType(t, x, field+1))
}

func (g *generator) newStep(t *table, x *model.Index, field int, query jen.Code) *jen.Statement {
	next := g.impl("Last").Types(rowType(t))
	if field+1 < len(x.Keys) {
		q := g.local("q")
		next = jen.Func().Params(on(q).Add(g.impl("Query")).Types(rowType(t))).Add(g.stepType(t, x, field+1)).
			Block(jen.Return(g.newStep(t, x, field+1, q)))
	}
	key, name := x.Keys[field], stepName(x, field)
	needsInverse := x.Ordered() && (key.Lookup.Kind == schema.Struct || key.Lookup.Kind == schema.Pointer)
	if !needsInverse && name != "Network" {
		return g.impl("New"+name).Call(query, g.argFunc(key), next)
	}
	step := g.impl("NewField").Call(query, g.argFunc(key), next)
	if needsInverse {
		step = g.impl("WithValue").Call(step, g.valueFunc(key))
	}
	if name == "Field" {
		return step
	}
	return g.stepType(t, x, field).Values(keyed("Field", step))
}
