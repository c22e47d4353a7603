package emit

import "github.com/dave/jennifer/jen"

// The methods here come only with a tag, so that a fake of a table's Reader or Writer keeps compiling.

func (g *generator) callOnTable(function string, args ...jen.Code) []jen.Code {
	table := addressOf(g.local("t")).Dot(g.db.tableField)
	return []jen.Code{jen.Return(g.impl(function).Call(append([]jen.Code{table}, args...)...))}
}

func (g *generator) revisionReads(t *table) (methods []method) {
	if t.Revision != nil {
		methods = append(methods, method{
			name: g.yieldingName("Revision", t.view, t.handle), doc: "returns that of the table's last commit, deletes included.",
			results: []jen.Code{g.predeclared("uint64")}, body: g.callOnTable("Revision"),
		})
	}
	if t.Schema.History > 0 {
		key := g.local("key")
		methods = append(methods, method{
			name: g.yieldingName("History", t.view, t.handle), doc: "streams the kept changes of the row with this primary key, oldest first, also once it is deleted.",
			params:  []jen.Code{on(key).Add(g.keyType(t))},
			results: []jen.Code{g.qualified("iter", "iter", "Seq").Types(g.wt("Change").Types(rowType(t)))}, body: g.callOnTable("History", key),
		})
	}
	return methods
}

func (g *generator) revisionWrites(t *table) []method {
	if t.Revision == nil {
		return nil
	}
	row, key, revision := g.local("row"), g.local("key"), g.local("revision")
	return []method{{
		name:   g.yieldingName("UpdateIf", t.view, t.handle),
		doc:    "replaces a row and returns its new revision. Unless the stored row still has the revision\nthat is in this one, it gives ErrConflict.",
		params: []jen.Code{on(row).Add(rowType(t))}, results: []jen.Code{g.predeclared("uint64"), g.predeclared("error")},
		body: g.callOnTable("UpdateIf", row),
	}, {
		name: g.yieldingName("DeleteIf", t.view, t.handle), doc: "removes a row. Unless it still has this revision, it gives ErrConflict.",
		params:  []jen.Code{on(key).Add(g.keyType(t)), on(revision).Add(g.predeclared("uint64"))},
		results: []jen.Code{g.predeclared("error")}, body: g.callOnTable("DeleteIf", key, revision),
	}}
}
