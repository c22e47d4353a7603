package emit

import (
	"fmt"
	"go/token"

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
			body.Line().Id(db.tablesField).Id(db.tables)
			body.Add(last)
		})
	}
	writable, readOnly := func(t *table) string { return t.handle }, func(t *table) string { return t.view }

	g.declare(db.name+" holds the tables. It is safe for concurrent use.", holder(db.name, writable, jen.Id(db.core).Line(), jen.Null()))
	g.declare(db.view+" is every table at one instant.", holder(db.view, readOnly, jen.Null(), jen.Id(db.scopeField).Add(g.impl("Scope"))))
	g.declare(db.tx+" is a transaction. It is good until its callback returns.", holder(db.tx, writable, jen.Null(), jen.Null()))
	g.constructors()
	g.viewsAndTransactions()

	g.declare("", jen.Type().Id(db.core).Op("=").Add(g.impl("DB")))
	g.declare("", jen.Type().Id(db.tables).StructFunc(func(body *jen.Group) {
		for _, t := range g.tables {
			body.Id(t.Member).Add(g.implTable(t))
		}
	}))
	tables, scope := g.local("tables"), g.local("scope")
	g.declare("", jen.Func().Id(db.bind).Params(on(tables).Op("*").Id(db.tables), on(scope).Add(g.impl("Scope"))).BlockFunc(func(body *jen.Group) {
		for _, t := range g.tables {
			body.Add(tables).Dot(t.Member).Op("=").Add(g.impl("Bind")).Call(scope, jen.Lit(t.number), addressOf(jen.Id(t.def)))
		}
	}))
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
		body.Add(holder).Dot(t.Member).Dot(g.db.tableField).Op("=").Add(addressOf(holder)).Dot(g.db.tablesField).Dot(t.Member)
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
			jen.List(core, err).Op(":=").Add(g.impl("Open")).Call(append([]jen.Code{dir, opts}, defs...)...),
			jen.If(on(err).Op("!=").Add(g.predeclared("nil"))).Block(jen.Return(jen.Nil(), err)),
			jen.Return(jen.Id(db.wrap).Call(core), jen.Nil()),
		))
	if !token.IsExported(db.name) {
		g.declare("A program needs only one of these, and linters would call the other unused.",
			jen.Var().List(jen.Id("_"), jen.Id("_")).Op("=").List(jen.Id(db.create), jen.Id(db.open)))
	}
}

func (g *generator) viewsAndTransactions() {
	db := g.db
	self, view, tx, fn, scope := g.local("db"), g.local("view"), g.local("tx"), g.local("fn"), g.local("scope")
	receiver, core := on(self).Op("*").Id(db.name), on(self).Dot(db.core)

	g.declare("View returns every table as it is now, in constant time. Close it when done.",
		jen.Func().Params(receiver).Id("View").Params().Op("*").Id(db.view).BlockFunc(func(body *jen.Group) {
			body.Add(view).Op(":=").Op("&").Id(db.view).Values(keyed(db.scopeField, g.impl("View").Call(core)))
			g.bindHandles(body, view, on(view).Dot(db.scopeField))
			body.Return(view)
		}))
	g.declare("Close releases the old rows that the view keeps. A loop that has begun still finishes.",
		jen.Func().Params(on(view).Op("*").Id(db.view)).Id("Close").Params().Block(g.impl("CloseView").Call(on(view).Dot(db.scopeField))))

	transaction := jen.Func().Params(on(scope).Add(g.impl("Scope"))).Error().BlockFunc(func(body *jen.Group) {
		body.Add(tx).Op(":=").Op("&").Id(db.tx).Values()
		g.bindHandles(body, tx, scope)
		body.Return(on(fn).Call(tx))
	})
	g.declare(fmt.Sprintf("Update runs %s once, as a serializable transaction that is atomic across tables and crashes.\n"+
		"An error or a panic rolls it back.", g.locals["fn"]),
		jen.Func().Params(receiver).Id("Update").Params(on(fn).Func().Params(on(tx).Op("*").Id(db.tx)).Error()).Error().Block(
			jen.Return(g.impl("Update").Call(core, transaction))))
}
