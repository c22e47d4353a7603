package emit

import "github.com/dave/jennifer/jen"

// The methods here come only with a tag, so that a fake of a table's Reader or Writer keeps compiling.

func (g *generator) revisionReads(t *table) (methods []method) {
	if t.Revision != nil {
		methods = append(methods, method{
			name: g.yieldingName("Revision", t.view, t.handle), doc: "returns that of the table's last commit, deletes included.",
			results: []jen.Code{g.predeclared("uint64")}, body: returning(g.call("Revision")),
		})
	}
	if t.Schema.History > 0 {
		key := g.local("key")
		methods = append(methods, method{
			name: g.yieldingName("History", t.view, t.handle), doc: "streams the kept changes of the row with this primary key, oldest first, also once it is deleted.\nUnless they are all there, it ends with an error.",
			params:  []jen.Code{on(key).Add(g.keyType(t))},
			results: []jen.Code{g.qualified("iter", "iter", "Seq2").Types(g.wt("Change").Types(rowType(t)), g.predeclared("error"))},
			body:    returning(g.impl("History").Types(rowType(t)).Call(append(list(g.boundTable()), g.primaryArgs(t, key)...)...)),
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
		body: g.expecting(t, jen.Return(g.call("UpdateIf", g.draft(t)))),
	}, {
		name: g.yieldingName("DeleteIf", t.view, t.handle), doc: "removes a row. Unless it still has this revision, it gives ErrConflict.",
		params:  []jen.Code{on(key).Add(g.keyType(t)), on(revision).Add(g.predeclared("uint64"))},
		results: []jen.Code{g.predeclared("error")}, body: returning(g.call("DeleteIf", append(list(revision), g.primaryArgs(t, key)...)...)),
	}}
}
