package emit

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
)

// Each table has one concrete type that implements wt.Query, and its steps embed that type. All have pointer
// receivers that are not inlined, so a method that a step inherits is a single jump. Generic types would be
// compiled again in every package that imports the table.

// queryTypes writes a table's query type and its steps.
func (g *generator) queryTypes(t *table) {
	if t.shared {
		return
	}
	g.declare(fmt.Sprintf("%s implements wt.Query[%s], which says what its methods do.", t.query, t.Struct.Name()),
		jen.Type().Id(t.query).Struct(jen.Id(g.db.query)))
	cursor := g.private(model.Title(t.Member) + "Cursor")
	g.queryMethodsOn(t.query, slices.Concat(g.shapingMethods(t), g.runningMethods(t), []method{g.cursorMethod(t, cursor), g.replaceMethod(t)}))
	g.cursorType(t, cursor)
	g.stepTypes(t)
}

func (g *generator) queryMethodsOn(receiver string, methods []method) {
	for _, m := range methods {
		comment := ""
		if m.doc != "" {
			comment = m.name + " " + m.doc
		}
		g.declareMethod(comment, jen.Func().Params(g.local("q").Op("*").Id(receiver)).Add(m.signature()).Block(m.body...))
	}
}

// untyped is the *impl.Query of a query's or step's receiver.
func (g *generator) untyped() *jen.Statement { return addressOf(g.local("q")).Dot(g.db.query) }

// onQuery calls a function of impl on the receiver.
func (g *generator) onQuery(function string, args ...jen.Code) *jen.Statement {
	return g.impl(function).Call(append(list(g.untyped()), args...)...)
}

func (g *generator) queryInterface(t *table) *jen.Statement { return g.wt("Query").Types(rowType(t)) }

func (g *generator) asQuery(t *table, query jen.Code) *jen.Statement {
	return g.impl("As").Types(pointerTo(jen.Id(t.query))).Call(query)
}

func (g *generator) iter(name string, of ...jen.Code) *jen.Statement {
	return g.qualified("iter", "iter", name).Types(of...)
}

// shapingMethods are those that return another query.
func (g *generator) shapingMethods(t *table) []method {
	integer, boolean := g.predeclared("int"), g.predeclared("bool")
	shape := func(name string, param jen.Code, args ...jen.Code) method {
		return method{name: name, params: list(param), results: list(g.queryInterface(t)), body: returning(g.asQuery(t, g.onQuery(name, args...)))}
	}
	unlessNil := func(fn jen.Code, m method) method {
		m.body = append(list(jen.If(on(fn).Op("==").Add(g.predeclared("nil"))).Block(jen.Return(g.local("q")))), m.body...)
		return m
	}
	value := func(v jen.Code) jen.Code { return jen.Op("*").Add(asRow(t, v)) }
	keep, compare, a, b, v, last, n := g.local("keep"), g.local("compare"), g.local("a"), g.local("b"), g.local("v"), g.local("last"), g.local("n")
	others := g.local("others")
	combine := func(name string) method {
		return shape(name, on(others).Op("...").Add(g.queryInterface(t)), g.impl("Operands").Call(others))
	}
	return []method{
		combine("And"), combine("Or"), combine("Except"),
		unlessNil(keep, shape("Where", on(keep).Func().Params(rowType(t)).Add(boolean),
			jen.Func().Params(on(v).Interface()).Add(boolean).Block(jen.Return(on(keep).Call(value(v)))))),
		unlessNil(compare, shape("OrderBy", on(compare).Func().Params(a, on(b).Add(rowType(t))).Add(integer),
			jen.Func().Params(a, on(b).Interface()).Add(integer).Block(jen.Return(on(compare).Call(value(a), value(b)))))),
		shape("Desc", jen.Null()),
		shape("Unordered", jen.Null()),
		shape("After", on(last).Add(rowType(t)), addressOf(last)),
		shape("Offset", on(n).Add(integer), n),
		shape("Limit", on(n).Add(integer), n),
	}
}

// runningMethods are those that read, write or follow the rows.
func (g *generator) runningMethods(t *table) []method {
	integer, text, failure, null := g.predeclared("int"), g.predeclared("string"), g.predeclared("error"), g.predeclared("nil")
	rows, batch := g.local("rows"), g.local("batch")
	token, n, next, err := g.local("token"), g.local("n"), g.local("next"), g.local("err")
	change, ctx, revision, slice := g.local("change"), g.local("ctx"), g.local("revision"), jen.Index().Add(rowType(t))
	appended := g.impl("AppendRows").Call(rows, batch, jen.Id(t.decode))
	watch := func(name string, from jen.Code, params ...jen.Code) method {
		return method{
			name: name, params: params, results: list(g.iter("Seq2", g.wt("Change").Types(rowType(t)), failure)),
			body: returning(g.impl("Watch").Types(rowType(t)).Call(ctx, g.untyped(), from)),
		}
	}
	return []method{
		{name: "Rows", results: list(g.iter("Seq", rowType(t))), body: returning(g.rowsLoop(t))},
		{name: "Collect", results: list(on(rows).Add(slice)), body: append(
			g.eachBatch(jen.Id("Batch").Call(), on(rows).Op("=").Add(appended)),
			jen.Return(rows))},
		g.oneRowMethod(t, "First", g.onQuery("First")),
		{name: "Count", results: list(integer), body: returning(g.onQuery("Count"))},
		{name: "Page", params: list(on(token).Add(text), on(n).Add(integer)),
			results: list(on(rows).Add(slice), on(next).Add(text), on(err).Add(failure)), body: list(
				jen.List(batch, next, err).Op(":=").Add(g.onQuery("Page", token, n)),
				jen.Return(appended, next, err))},
		{name: "Delete", results: list(integer, failure), body: returning(g.onQuery("Delete"))},
		{name: "Modify", params: list(on(change).Func().Params(pointerTo(rowType(t))).Error()), results: list(integer, failure),
			body: returning(g.onQuery("Modify", g.onRowPointer(t, change)))},
		watch("Watch", null, g.contextParam()),
		watch("WatchFrom", addressOf(revision), g.contextParam(), on(revision).Add(g.predeclared("uint64"))),
	}
}

func (g *generator) replaceMethod(t *table) method {
	rows, add, row, held := g.local("rows"), g.local("add"), g.local("row"), g.local("held")
	boolean := g.predeclared("bool")
	feed := jen.Func().Params(on(add).Func().Params(jen.Interface()).Add(boolean)).Block(
		jen.Var().Add(held).Add(rowType(t)),
		on(rows).Call(jen.Func().Params(on(row).Add(rowType(t))).Add(boolean).Block(
			on(held).Op("=").Add(row),
			jen.Return(on(add).Call(addressOf(held))))))
	return method{
		name: "Replace", params: list(on(rows).Add(g.iter("Seq", rowType(t)))), results: list(g.wt("Replaced"), g.predeclared("error")),
		body: returning(g.onQuery("Replace", feed)),
	}
}

func (g *generator) cursorMethod(t *table, cursor string) method {
	return method{
		name: "Cursor", results: list(g.wt("Cursor").Types(rowType(t))),
		body: returning(jen.Parens(pointerTo(jen.Id(cursor))).Call(g.onQuery("OpenCursor"))),
	}
}

// cursorType writes the type that implements wt.Cursor.
func (g *generator) cursorType(t *table, name string) {
	untyped := func(method string) *jen.Statement {
		return jen.Parens(pointerTo(g.impl("Cursor"))).Call(g.local("q")).Dot(method).Call()
	}
	g.declare("", jen.Type().Id(name).Add(g.impl("Cursor")))
	g.queryMethodsOn(name, []method{g.oneRowMethod(t, "Next", untyped("Next")), {name: "Close", body: list(untyped("Close"))}})
}

// oneRowMethod decodes what a call finds, if anything.
func (g *generator) oneRowMethod(t *table, name string, find jen.Code) method {
	row, ok, encoded := g.local("row"), g.local("ok"), g.local("encoded")
	return method{name: name, results: list(on(row).Add(rowType(t)), on(ok).Add(g.predeclared("bool"))), body: list(
		jen.List(encoded, ok).Op(":=").Add(find),
		jen.If(ok).Block(jen.Id(t.decode).Call(encoded, addressOf(row))),
		jen.Return(row, ok))}
}

// eachBatch runs the receiver's query, with the variable batch set by a method of impl.Run.
func (g *generator) eachBatch(next jen.Code, body ...jen.Code) []jen.Code {
	run, batch := g.local("run"), g.local("batch")
	next = on(run).Op(".").Add(next)
	return list(
		jen.Var().Add(run).Add(g.impl("Run")),
		on(run).Dot("Start").Call(g.untyped()),
		jen.Defer().Add(run).Dot("Close").Call(),
		jen.For(on(batch).Op(":=").Add(next), on(batch).Op("!=").Add(g.predeclared("nil")), on(batch).Op("=").Add(next)).Block(body...))
}

// rowsLoop returns the iterator of Rows.
func (g *generator) rowsLoop(t *table) *jen.Statement {
	yield, row, encoded, batch := g.local("yield"), g.local("row"), g.local("encoded"), g.local("batch")
	// The row is declared outside the loop, since a codec may move it to the heap.
	each := append(g.decodeInPlace(t), jen.If(jen.Op("!").Add(yield).Call(row)).Block(jen.Return()))
	if !readsByOffset(t.Row) { // any other decoder may leave a field as it is
		each = slices.Insert(each, 0, jen.Code(on(row).Op("=").Add(rowType(t)).Values()))
	}
	return jen.Func().Params(on(yield).Func().Params(rowType(t)).Add(g.predeclared("bool"))).Block(append(list(jen.Var().Add(row).Add(rowType(t))),
		g.eachBatch(jen.Id("Some").Call(), jen.For(jen.List(jen.Id("_"), encoded).Op(":=").Range().Add(batch)).Block(each...))...)...)
}
