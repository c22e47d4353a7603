package emit

import (
	"fmt"
	"slices"

	"github.com/dave/jennifer/jen"
)

func (g *generator) transactions() {
	db := g.db
	self, tx, fn, scope, tables := g.local("db"), g.local("tx"), g.local("fn"), g.local("scope"), g.local("tables")
	receiver, core, txParam := on(self).Op("*").Id(db.name), on(self).Dot(db.core), on(tx).Op("*").Id(db.tx)
	g.scoped(db.tx, db.txOf)
	fnParam := on(fn).Func().Params(txParam).Error()
	run := jen.Func().Params(on(scope).Add(g.impl("Scope"))).Error().Block(jen.Return(on(fn).Call(jen.Id(db.txOf).Call(scope))))

	g.declareMethod(fmt.Sprintf("Update runs %s once, as a serializable transaction that is atomic across tables and crashes.\n"+
		"An error or a panic rolls it back.", g.locals["fn"]),
		jen.Func().Params(receiver).Id("Update").Params(fnParam).Error().Block(jen.Return(g.impl("Update").Call(core, run))))

	transact, onCommit := g.yieldingName("Transact", db.name), g.yieldingName("OnCommit", db.tx)
	g.declareMethod(transact+" is Update for the tables named, or for all if none is. Transactions on different tables run at\n"+
		"the same time. The end of the context ends the wait for the tables, or rolls the transaction back.\n"+
		"Using a table that was not named rolls back with ErrUndeclared.",
		jen.Func().Params(receiver).Id(transact).Params(g.contextParam(), fnParam, on(tables).Op("...").Add(g.wt("Table"))).Error().Block(
			jen.Return(g.impl("Transact").Call(g.local("ctx"), core, tables, run))))
	g.declareMethod(fmt.Sprintf("%s has %s called once the transaction is committed and synced, with no lock held. Such functions\n"+
		"run in the order given, and never after a rollback.", onCommit, g.locals["fn"]),
		jen.Func().Params(txParam).Id(onCommit).Params(on(fn).Func().Params()).Block(g.impl("OnCommit").Call(g.scopeOf(tx), fn)))
	g.transactionsByHand()
	g.viewAtATime()
}

// transactionsByHand writes Begin, Fork, and the methods that end what those return.
func (g *generator) transactionsByHand() {
	db := g.db
	self, view, tx, tables := g.local("db"), g.local("view"), g.local("tx"), g.local("tables")
	receiver, core, txType := on(self).Op("*").Id(db.name), on(self).Dot(db.core), pointerTo(jen.Id(db.tx))
	txParam, txScope := on(tx).Add(txType), g.scopeOf(tx)
	begin, commit, rollback := g.yieldingName("Begin", db.name), g.yieldingName("Commit", db.tx), g.yieldingName("Rollback", db.tx)

	g.declareMethod(fmt.Sprintf("%s starts a transaction on the tables named, or on all if none is, which the caller ends with %s\n"+
		"or %s. It may pass between goroutines, and is rolled back when the context ends.", begin, commit, rollback),
		jen.Func().Params(receiver).Id(begin).Params(g.contextParam(), on(tables).Op("...").Add(g.wt("Table"))).Params(txType, g.predeclared("error")).Block(
			g.returnScoped(db.txOf, g.impl("Begin").Call(g.local("ctx"), core, tables))...))
	g.declareMethod(fmt.Sprintf("%s ends a transaction from %s, and returns once it is synced.", commit, begin),
		jen.Func().Params(txParam).Id(commit).Params().Error().Block(jen.Return(g.impl("Commit").Call(txScope))))
	g.declareMethod(fmt.Sprintf("%s discards a transaction from %s, or a fork. It does nothing once that has ended, so it can be\n"+
		"deferred, and nothing in a transaction's function.", rollback, begin),
		jen.Func().Params(txParam).Id(rollback).Params().Block(g.impl("Rollback").Call(txScope)))

	fork := func(owner string, receiver, scope jen.Code, from string) {
		name := g.yieldingName("Fork", owner)
		g.declareMethod(fmt.Sprintf("%s returns a private copy of %s, in constant time. It can be written like a transaction,\n"+
			"holds up no one, and can never commit. End it with %s.", name, from, rollback),
			jen.Func().Params(receiver).Id(name).Params().Add(txType).Block(jen.Return(jen.Id(db.txOf).Call(g.impl("Fork").Call(scope)))))
	}
	fork(db.name, receiver, g.impl("Live").Call(core), "the database")
	fork(db.view, on(view).Op("*").Id(db.view), g.scopeOf(view), "the view")
}

// viewAtATime writes ViewAt, for a database in which some table has history.
func (g *generator) viewAtATime() {
	if !slices.ContainsFunc(g.tables, func(t *table) bool { return t.Schema.History > 0 }) {
		return
	}
	db := g.db
	self, at, name := g.local("db"), g.local("at"), g.yieldingName("ViewAt", db.name)
	g.declareMethod(name+" returns a view of the tables that have history, with exactly the commits up to a time, or\n"+
		"ErrCompacted if the changes since are no longer kept. Close it when done.",
		jen.Func().Params(on(self).Op("*").Id(db.name)).Id(name).Params(on(at).Add(g.qualified("time", "time", "Time"))).
			Params(pointerTo(jen.Id(db.view)), g.predeclared("error")).Block(
			g.returnScoped(db.viewOf, g.impl("ViewAt").Call(on(self).Dot(db.core), at))...))
}

// returnScoped is the body of a function that makes a view or a transaction of a scope, unless the call for
// that scope fails.
func (g *generator) returnScoped(wrap string, call jen.Code) []jen.Code {
	scope, err := g.local("scope"), g.local("err")
	return list(
		jen.List(scope, err).Op(":=").Add(call),
		jen.If(on(err).Op("!=").Add(g.predeclared("nil"))).Block(jen.Return(jen.Nil(), err)),
		jen.Return(jen.Id(wrap).Call(scope), jen.Nil()))
}

// unlistedMethods are those of a table's handle that its Writer lacks, since they do not serve both a
// database and a transaction, or name one database's types.
func (g *generator) unlistedMethods(t *table) []method {
	methods := []method{{
		name:    g.yieldingName("Changes", t.view, t.handle),
		doc:     "streams each row's net change so far in a transaction or a fork, cascades included, in the order of\nthe primary key. It panics outside those.",
		results: list(g.qualified("iter", "iter", "Seq").Types(g.wt("Change").Types(rowType(t)))),
		body:    returning(g.impl("Changes").Types(rowType(t)).Call(g.boundTable())),
	}}
	if t.Schema.History > 0 {
		revision := g.local("revision")
		methods = append(methods, method{
			name:    g.yieldingName("ViewAt", t.view, t.handle),
			doc:     "returns a view that has only this table, as it was at a revision, or ErrCompacted if the changes since\nare no longer kept. Close it when done.",
			params:  list(on(revision).Add(g.predeclared("uint64"))),
			results: list(pointerTo(jen.Id(g.db.view)), g.predeclared("error")),
			body:    g.returnScoped(g.db.viewOf, g.call("ViewAt", revision)),
		})
	}
	return methods
}
