package emit

import (
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// writeMethodKeys returns the statements that end a row's encoder: they write the result of each method that
// is a key, and each extract, and run the checks. The variable row is the encoder's own copy.
func (g *generator) writeMethodKeys(t *table, row jen.Code) (out []jen.Code) {
	if len(t.Derived()) == 0 {
		return g.runChecks(t, row)
	}
	out = append(out, g.local("e").Dot("BeginKeys").Call())
	if t.Revision != nil {
		// A write does not know its revision yet, and a stored row must give the same keys again.
		out = append(out, place{code: row}.along(t.Revision).value().Op("=").Lit(0))
	}
	result := g.local("result")
	for _, m := range t.Methods {
		body := []jen.Code{jen.Var().Add(result).Add(g.goType(m.Field.Type.Go)), g.callMethod(m, row, result)}
		body = append(body, g.writeResult(m.Field.Type, place{code: result})...)
		out = append(out, jen.Block(body...), jen.If(g.local("e").Dot("FailedAt").Call(jen.Lit(m.Field.Var.Name()))).Block(jen.Return()))
	}
	for _, x := range t.Extracts {
		name, e, extract := x.Of.Var.Name(), g.local("e"), x.Field.Type.Elem
		body := append(g.write(extract, place{code: row}.field(name)), on(e).Dot("Leave").Call())
		out = append(out, jen.If(on(e).Dot("Pointer").Call(g.predeclared("false"), jen.Lit(extract.Size))).Block(body...),
			jen.If(on(e).Dot("FailedAt").Call(jen.Lit(name))).Block(jen.Return()))
	}
	return append(out, g.runChecks(t, row)...)
}

// writeResult writes a method's result. A slice of keys is sorted, since a method that ranges over a map
// has to give the same row each time.
func (g *generator) writeResult(t *model.Type, at place) []jen.Code {
	if t.Kind == schema.Pointer && !t.Recursive {
		return []jen.Code{g.writePointer(t, at, g.writeResult(t.Elem, g.target(t, at))...)}
	}
	if t.Kind != schema.Slice {
		return g.write(t, at)
	}
	e, i := g.local("e"), g.loopVariable("i", at)
	each := append([]jen.Code{on(e).Dot("Pair").Call()}, g.writeInLoop(t.Elem, at.element(i))...)
	loop := jen.For(on(i).Op(":=").Range().Add(at.value())).Block(each...)
	return []jen.Code{g.writeSlice(t, at, loop, on(e).Dot("LeaveKeys").Call())}
}

// callMethod points result at what the method returns, unless that leaves the row out. So does a nil
// pointer that the method is promoted through.
func (g *generator) callMethod(m *model.Method, row, result jen.Code) jen.Code {
	call, v, ok := on(row).Dot(m.Func.Name()).Call(), g.local("v"), g.local("ok")
	statement := on(result).Op("=").Add(g.predeclared("new")).Call(call)
	if m.ReportsPresence() {
		statement = jen.If(jen.List(v, ok).Op(":=").Add(call), ok).Block(on(result).Op("=").Add(addressOf(v)))
	}
	return g.unlessNil(m, row, statement)
}

// unlessNil runs a statement unless the method is promoted through a pointer that is nil.
func (g *generator) unlessNil(m *model.Method, row, statement jen.Code) jen.Code {
	for i := len(m.Via) - 1; i >= 0; i-- {
		if _, isPointer := types.Unalias(m.Via[i].Type()).(*types.Pointer); isPointer && model.CanSelect(g.pkg.Types, m.Via[:i+1]) {
			embedded := on(row)
			for _, field := range m.Via[:i+1] {
				embedded.Dot(field.Name())
			}
			statement = jen.If(embedded.Op("!=").Add(g.predeclared("nil"))).Block(statement)
		}
	}
	return statement
}
