package emit

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/dave/jennifer/jen"
)

// database writes the database, view and transaction types. Each holds its tables by value and gives
// out handles that point at them, so it takes one allocation however many tables there are.
func (g *generator) database() {
	db := g.db
	holder := func(name string, handle func(*table) string, first, last jen.Code) *jen.Statement {
		return jen.Type().Id(name).StructFunc(func(body *jen.Group) {
			body.Add(first)
			for _, t := range g.tables {
				body.Id(t.Member).Id(handle(t))
			}
			body.Line().Id(db.tablesField).Index(jen.Lit(len(g.tables))).Id(db.bound)
			body.Add(last)
		})
	}
	writable, readOnly := func(t *table) string { return t.handle }, func(t *table) string { return t.view }

	g.declare(db.name+" holds the tables. It is safe for concurrent use.", holder(db.name, writable, jen.Id(db.core).Line(), jen.Null()))
	g.declare(db.view+" is every table at one instant.", holder(db.view, readOnly, jen.Null(), jen.Id(db.scopeField).Add(g.impl("Scope"))))
	g.declare(db.tx+" is a transaction. It may also be a fork. One goroutine at a time may use it, until it ends.", holder(db.tx, writable, jen.Null(), jen.Id(db.scopeField).Add(g.impl("Scope"))))
	g.constructors()
	g.views()
	g.transactions()

	g.declare("", jen.Type().Id(db.core).Op("=").Add(g.impl("DB")))
	g.declare("", jen.Type().Id(db.ref).Op("=").Add(g.impl("TableRef")))
	if slices.ContainsFunc(g.tables, func(t *table) bool { return !t.shared }) {
		g.declare("", jen.Type().Id(db.query).Op("=").Add(g.impl("Query")))
	}
	g.declare("", jen.Type().Id(db.bound).Struct(jen.Id(db.ref), jen.Id(db.tableField).Add(g.impl("Table"))))
	tables, scope, i := g.local("tables"), g.local("scope"), g.local("i")
	g.declare("", jen.Func().Id(db.bind).Params(on(tables).Op("*").Index(jen.Lit(len(g.tables))).Id(db.bound), on(scope).Add(g.impl("Scope"))).Block(
		jen.For(on(i).Op(":=").Range().Add(tables)).Block(
			on(tables).Index(i).Op("=").Id(db.bound).Values(g.impl("RefOf").Call(scope, i), g.impl("Bind").Call(scope, i)))))
	self, core := g.local("db"), g.local("core")
	g.declare("", jen.Func().Id(db.wrap).Params(on(core).Id(db.core)).Op("*").Id(db.name).BlockFunc(func(body *jen.Group) {
		body.Add(self).Op(":=").Op("&").Id(db.name).Values(keyed(db.core, core))
		g.bindHandles(body, self, g.impl("Live").Call(core))
		body.Return(self)
	}))
}

func (g *generator) bindHandles(body *jen.Group, holder, scope jen.Code) {
	body.Id(g.db.bind).Call(addressOf(holder).Dot(g.db.tablesField), scope)
	for _, t := range g.tables {
		body.Add(holder).Dot(t.Member).Dot(g.db.bound).Op("=").Add(addressOf(holder)).Dot(g.db.tablesField).Index(jen.Lit(t.number))
	}
}

func (g *generator) constructors() {
	db := g.db
	var defs []jen.Code
	for _, t := range g.tables {
		defs = append(defs, addressOf(jen.Id(t.def)))
	}
	g.declare(db.create+" returns an empty database that keeps every table in memory and writes no file.",
		jen.Func().Id(db.create).Params().Op("*").Id(db.name).Block(jen.Return(jen.Id(db.wrap).Call(g.impl("New").Call(defs...)))))

	dir, opts, core, err := g.local("dir"), g.local("opts"), g.local("core"), g.local("err")
	g.declare(db.open+" opens the store in dir, creating or recovering it as needed. One process at a time can\nhave it open.",
		jen.Func().Id(db.open).Params(on(dir).Add(g.predeclared("string")), on(opts).Op("...").Add(g.wt("Option"))).
			Params(jen.Op("*").Id(db.name), g.predeclared("error")).Block(
			jen.List(core, err).Op(":=").Add(g.impl("Open")).Call(append([]jen.Code{dir, opts, jen.Id(db.txOf)}, defs...)...),
			jen.If(on(err).Op("!=").Add(g.predeclared("nil"))).Block(jen.Return(jen.Nil(), err)),
			jen.Return(jen.Id(db.wrap).Call(core), jen.Nil()),
		))
	if !token.IsExported(db.name) {
		g.declare("A program needs only one of these, and linters would call the other unused.",
			jen.Var().List(jen.Id("_"), jen.Id("_")).Op("=").List(jen.Id(db.create), jen.Id(db.open)))
	}
}

// scoped writes the function that makes a view or a transaction of a scope.
func (g *generator) scoped(typeName, name string, holder jen.Code) {
	scope := g.local("scope")
	g.declare("", jen.Func().Id(name).Params(on(scope).Add(g.impl("Scope"))).Op("*").Id(typeName).BlockFunc(func(body *jen.Group) {
		body.Add(holder).Op(":=").Op("&").Id(typeName).Values(keyed(g.db.scopeField, scope))
		g.bindHandles(body, holder, scope)
		body.Return(holder)
	}))
}

func (g *generator) contextParam() *jen.Statement {
	return g.local("ctx").Add(g.qualified("context", "context", "Context"))
}

func (g *generator) views() {
	db := g.db
	self, view, fn, scope := g.local("db"), g.local("view"), g.local("fn"), g.local("scope")
	receiver, core, viewParam := on(self).Op("*").Id(db.name), on(self).Dot(db.core), on(view).Op("*").Id(db.view)
	g.scoped(db.view, db.viewOf, view)

	g.declare("View returns every table as it is now, in constant time. Close it when done.",
		jen.Func().Params(receiver).Id("View").Params().Op("*").Id(db.view).Block(jen.Return(jen.Id(db.viewOf).Call(g.impl("View").Call(core)))))
	g.declare("Close releases the old rows that the view keeps. A loop that has begun still finishes.",
		jen.Func().Params(viewParam).Id("Close").Params().Block(g.impl("CloseView").Call(on(view).Dot(db.scopeField))))

	await, boolean, failure := g.yieldingName("Await", db.name), g.predeclared("bool"), g.predeclared("error")
	check := jen.Func().Params(viewParam).Params(g.local("done").Add(boolean), g.local("err").Add(failure))
	run := jen.Func().Params(on(scope).Add(g.impl("Scope"))).Params(boolean, failure).Block(jen.Return(on(fn).Call(jen.Id(db.viewOf).Call(scope))))
	g.declare(fmt.Sprintf("%s runs %s on a view, and again after each commit that touches what it read, until it is done.\n"+
		"It also ends with the function's error, the context's, or ErrClosed.", await, g.locals["fn"]),
		jen.Func().Params(receiver).Id(await).Params(g.contextParam(), on(fn).Add(check)).Error().Block(
			jen.Return(g.impl("Await").Call(g.local("ctx"), core, run))))
}
