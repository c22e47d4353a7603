package emit

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// refuseZeros returns the statements for the nonzero clauses of a struct.
func (g *generator) refuseZeros(t *model.Type, at place) (out []jen.Code) {
	for _, f := range t.Fields {
		if name := f.Var.Name(); f.Tag.NonZero {
			out = append(out, jen.If(g.local("e").Dot("ZeroAt").Call(jen.Lit(name), g.isZero(f.Type, at.field(name)))).Block(jen.Return()))
		}
	}
	return out
}

// isZero returns a test of whether a value is zero or empty.
func (g *generator) isZero(t *model.Type, at place) jen.Code {
	switch u := t.Go.Underlying().(type) {
	case *types.Slice, *types.Map:
		return g.predeclared("len").Call(at.value()).Op("==").Lit(0)
	case *types.Pointer, *types.Interface:
		return at.value().Op("==").Add(g.predeclared("nil"))
	case *types.Basic:
		switch {
		case u.Info()&types.IsString != 0:
			return at.value().Op("==").Lit("")
		case u.Info()&types.IsNumeric != 0:
			return at.value().Op("==").Lit(0)
		}
	}
	if t.Kind == schema.Time {
		return on(g.plain(t, at.value())).Dot("IsZero").Call()
	}
	return g.impl("IsZero").Call(at.address())
}

// runChecks returns the statements that call the methods that check= names. They come last, so that what a
// method does to the encoder's copy of the row is not stored.
func (g *generator) runChecks(t *table, row jen.Code) (out []jen.Code) {
	for _, m := range t.Checks {
		call := g.local("e").Dot("Checked").Call(on(row).Dot(m.Func.Name()).Call())
		out = append(out, jen.If(g.local("e").Dot("Checks").Call()).Block(g.unlessNil(m, row, call)))
	}
	return out
}
