package emit

import (
	"fmt"
	"go/token"
	"slices"

	"github.com/dave/jennifer/jen"
)

// database writes the database, view and transaction types. Each lies in one allocation with its tables.
// They hold only opaque references to those, and their methods are not inlined, so that a package which imports
// them has nothing of the runtime to load or compile.
func (g *generator) database() {
	db := g.db
	holder := func(name string, handle func(*table) string, first, last jen.Code) *jen.Statement {
		return jen.Type().Id(name).StructFunc(func(body *jen.Group) {
			body.Add(first)
			for _, t := range g.tables {
				body.Id(t.Member).Id(handle(t))
			}
			body.Add(last)
		})
	}
	writable, readOnly := func(t *table) string { return t.handle }, func(t *table) string { return t.view }

	g.declare(db.name+" holds the tables. It is safe for concurrent use.", holder(db.name, writable, jen.Id(db.core).Line(), jen.Null()))
	g.declare(db.view+" is every table at one instant.", holder(db.view, readOnly, jen.Null(), jen.Line().Id(db.scopeField).Add(g.impl("TableRef"))))
	g.declare(db.tx+" is a transaction. It may also be a fork. One goroutine at a time may use it, until it ends.", holder(db.tx, writable, jen.Null(), jen.Line().Id(db.scopeField).Add(g.impl("TableRef"))))
	g.constructors()
	g.views()
	g.transactions()

	g.declare("", jen.Type().Id(db.core).Op("=").Add(g.impl("DB")))
	g.declare("", jen.Type().Id(db.ref).Op("=").Add(g.impl("TableRef")))
	if slices.ContainsFunc(g.tables, func(t *table) bool { return !t.shared }) {
		g.declare("", jen.Type().Id(db.query).Op("=").Add(g.impl("Query")))
	}
	core := g.local("core")
	g.holderFunc(db.name, db.wrap, on(core).Id(db.core), g.impl("Live").Call(core), db.core, core)
}

// holderFunc writes the function that makes a database, view or transaction for a scope, and sets one more field.
func (g *generator) holderFunc(typeName, name string, param, scope jen.Code, field string, value jen.Code) {
	memory := g.local("memory")
	holder := func() *jen.Statement { return on(memory).Dot("holder") }
	g.declare(noInlining, jen.Func().Id(name).Params(param).Op("*").Id(typeName).BlockFunc(func(body *jen.Group) {
		body.Var().Add(memory).Struct(jen.Id("holder").Id(typeName), jen.Id("tables").Index(jen.Lit(len(g.tables))).Add(g.impl("Table")))
		body.Add(g.impl("Bind")).Call(on(memory).Dot("tables").Index(jen.Op(":")), scope)
		body.Add(holder()).Dot(field).Op("=").Add(value)
		for _, t := range g.tables {
			body.Add(holder()).Dot(t.Member).Dot(g.db.ref).Op("=").Add(g.tableRef(t.number))
		}
		body.Return(addressOf(holder()))
	}))
}

// tableRef refers to a table inside a holderFunc.
func (g *generator) tableRef(number int) *jen.Statement {
	return g.impl("RefOf").Call(addressOf(g.local("memory")).Dot("tables").Index(jen.Lit(number)))
}

// scopeOf is the scope of a view or a transaction.
func (g *generator) scopeOf(holder jen.Code) *jen.Statement {
	return g.impl("ScopeOf").Call(on(holder).Dot(g.db.scopeField))
}

func (g *generator) constructors() {
	db := g.db
	var defs []jen.Code
	for _, t := range g.tables {
		defs = append(defs, addressOf(jen.Id(t.def)))
	}
	g.declareMethod(db.create+" returns an empty database that keeps every table in memory and writes no file.",
		jen.Func().Id(db.create).Params().Op("*").Id(db.name).Block(jen.Return(jen.Id(db.wrap).Call(g.impl("New").Call(defs...)))))

	dir, opts, core, err := g.local("dir"), g.local("opts"), g.local("core"), g.local("err")
	g.declareMethod(db.open+" opens the store in dir, creating or recovering it as needed. One process at a time can\nhave it open.",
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
func (g *generator) scoped(typeName, name string) {
	scope := g.local("scope")
	g.holderFunc(typeName, name, on(scope).Add(g.impl("Scope")), scope, g.db.scopeField, g.tableRef(0))
}

func (g *generator) contextParam() *jen.Statement {
	return g.local("ctx").Add(g.qualified("context", "context", "Context"))
}

func (g *generator) views() {
	db := g.db
	self, view, fn, scope := g.local("db"), g.local("view"), g.local("fn"), g.local("scope")
	receiver, core, viewParam := on(self).Op("*").Id(db.name), on(self).Dot(db.core), on(view).Op("*").Id(db.view)
	g.scoped(db.view, db.viewOf)

	g.declareMethod("View returns every table as it is now, in constant time. Close it when done.",
		jen.Func().Params(receiver).Id("View").Params().Op("*").Id(db.view).Block(jen.Return(jen.Id(db.viewOf).Call(g.impl("View").Call(core)))))
	g.declareMethod("Close releases the old rows that the view keeps. A loop that has begun still finishes.",
		jen.Func().Params(viewParam).Id("Close").Params().Block(g.impl("CloseView").Call(g.scopeOf(view))))

	await, boolean, failure := g.yieldingName("Await", db.name), g.predeclared("bool"), g.predeclared("error")
	check := jen.Func().Params(viewParam).Params(g.local("done").Add(boolean), g.local("err").Add(failure))
	run := jen.Func().Params(on(scope).Add(g.impl("Scope"))).Params(boolean, failure).Block(jen.Return(on(fn).Call(jen.Id(db.viewOf).Call(scope))))
	g.declareMethod(fmt.Sprintf("%s runs %s on a view, and again after each commit that touches what it read, until it is done.\n"+
		"It also ends with the function's error, the context's, or ErrClosed.", await, g.locals["fn"]),
		jen.Func().Params(receiver).Id(await).Params(g.contextParam(), on(fn).Add(check)).Error().Block(
			jen.Return(g.impl("Await").Call(g.local("ctx"), core, run))))
}
