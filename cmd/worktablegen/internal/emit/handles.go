package emit

import (
	"fmt"
	"go/types"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// A method goes both on a handle and in an interface.
type method struct {
	name, doc string // doc continues a sentence that starts with the name
	params    []jen.Code
	results   []jen.Code
	body      []jen.Code
}

func (m method) signature() *jen.Statement {
	return jen.Id(m.name).Params(m.params...).Params(m.results...)
}

// handles writes what users call for one table. A handle is one pointer, with value receivers, so it
// goes into an interface without an allocation.
func (g *generator) handles(t *table) {
	name := t.Struct.Name()
	reads, writes := append(g.readMethods(t), g.revisionReads(t)...), append(g.writeMethods(t), g.revisionWrites(t)...)
	if !t.shared {
		g.keyStruct(t)
		g.interfaceOf(t.reader, fmt.Sprintf("reads the %s table of a database, a view or a transaction.", name), jen.Null(), reads)
		g.interfaceOf(t.writer, fmt.Sprintf("reads and writes the %s table of a database or a transaction.", name), jen.Id(t.reader).Line(), writes)
	}
	g.declare(fmt.Sprintf("%s is the %s table of a view.", t.view, name),
		jen.Type().Id(t.view).Struct(pointerTo(jen.Id(t.bound))))
	g.declare(fmt.Sprintf("%s is the %s table of a database or a transaction.", t.handle, name),
		jen.Type().Id(t.handle).Struct(jen.Id(t.view)))
	g.declare("", jen.Type().Id(t.bound).Struct(jen.Id(g.db.ref), jen.Id(g.db.tableField).Add(g.implTable(t))))
	g.declare("", jen.Var().Defs(
		jen.Id("_").Id(t.reader).Op("=").Id(t.view).Values(),
		jen.Id("_").Id(t.writer).Op("=").Id(t.handle).Values(),
	))
	g.methodsOn(t.view, reads)
	g.methodsOn(t.handle, writes)
}

func (g *generator) interfaceOf(name, doc string, embedded jen.Code, methods []method) {
	g.declare(name+" "+doc, jen.Type().Id(name).InterfaceFunc(func(body *jen.Group) {
		body.Add(embedded)
		for _, m := range methods {
			body.Add(m.signature())
		}
	}))
}

func (g *generator) methodsOn(receiver string, methods []method) {
	for _, m := range methods {
		g.declare(m.name+" "+m.doc, jen.Func().Params(g.local("t").Id(receiver)).Add(m.signature()).Block(m.body...))
	}
}

func (g *generator) call(name string, args ...jen.Code) *jen.Statement {
	return g.local("t").Dot(g.db.tableField).Dot(name).Call(args...)
}

func (g *generator) writeMethods(t *table) []method {
	row, rows, key, change := g.local("row"), g.local("rows"), g.local("key"), g.local("change")
	rowParam, keyParam := on(row).Add(rowType(t)), on(key).Add(g.keyType(t))
	forward := func(name, doc string, params []jen.Code, result jen.Code, args ...jen.Code) method {
		results := []jen.Code{g.predeclared("error")}
		if result != nil {
			results = []jen.Code{result, results[0]}
		}
		return method{name, doc, params, results, []jen.Code{jen.Return(g.call(name, args...))}}
	}
	insertDoc := "adds a row and returns its key. A key that is taken gives ErrDuplicate."
	if t.Schema.Auto {
		insertDoc += fmt.Sprintf("\nA zero %s gets the next number.", t.Indexes[0].Keys[0].Name())
	}
	return []method{
		forward("Insert", insertDoc, []jen.Code{rowParam}, g.keyType(t), row),
		forward("InsertMany", "adds all of the rows or none, as one commit, and returns their keys.",
			[]jen.Code{on(rows).Index().Add(rowType(t))}, jen.Index().Add(g.keyType(t)), rows),
		forward("Upsert", "adds a row, or replaces the one with its primary key, and returns the key.", []jen.Code{rowParam}, g.keyType(t), row),
		forward("Update", "replaces the row that has the same primary key, or gives ErrNotFound.", []jen.Code{rowParam}, nil, row),
		forward("Modify", "changes a row atomically, but not its primary key. The callback runs with no lock held,\nand again if the row changed meanwhile.",
			[]jen.Code{keyParam, on(change).Func().Params(pointerTo(rowType(t))).Error()}, nil, key, change),
		forward("Delete", "removes the row with this primary key, or gives ErrNotFound.", []jen.Code{keyParam}, nil, key),
	}
}

func (g *generator) readMethods(t *table) []method {
	key := g.local("key")
	whole := result{rowType(t), t.decode}
	methods := []method{g.getter(t, 0, whole, "Get", "returns the row with this primary key.", []jen.Code{on(key).Add(g.keyType(t))}, keyParts(t, key))}
	for _, p := range t.projections {
		doc := fmt.Sprintf("returns the row with this primary key as a %s, and decodes no other field.", p.Struct.Name())
		methods = append(methods, g.getter(t, 0, result{jen.Id(p.Struct.Name()), p.decode}, p.get, doc, []jen.Code{on(key).Add(g.keyType(t))}, keyParts(t, key)))
	}
	for i, x := range t.Indexes {
		if x.Unique && i > 0 {
			params, values := g.keyParams(x)
			methods = append(methods, g.getter(t, i, whole, "GetBy"+x.Name, "returns the row with this "+fieldList(x)+".", params, values))
		}
	}
	methods = append(methods,
		method{name: "Len", doc: "returns the number of rows.", results: []jen.Code{g.predeclared("int")}, body: []jen.Code{jen.Return(g.call("Len"))}},
		method{
			name: "All", doc: "is a query for every row, in the order of the primary key.",
			results: []jen.Code{g.wt("Query").Types(rowType(t))}, body: []jen.Code{jen.Return(g.call("By", jen.Lit(0)))},
		})
	for i, x := range t.Indexes {
		doc := "starts a query in the order of " + fieldList(x) + "."
		if !x.Ordered() {
			doc = "starts a query for one " + fieldList(x) + "."
		}
		methods = append(methods, method{
			name: "By" + x.Name, doc: doc, results: []jen.Code{g.stepType(t, x, 0)},
			body: []jen.Code{jen.Return(g.newStep(t, x, 0, g.call("By", jen.Lit(i))))},
		})
	}
	return methods
}

func fieldList(x *model.Index) string {
	var names []string
	for _, key := range x.Keys {
		names = append(names, key.Name())
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return names[0]
}

// keyParams names a parameter after each field of an index.
func (g *generator) keyParams(x *model.Index) (params, values []jen.Code) {
	used := map[string]bool{"t": true, "row": true, "ok": true, "encoded": true}
	for _, key := range x.Keys {
		name := untitle(key.Name())
		for n := 2; used[name]; n++ {
			name = untitle(key.Name()) + strconv.Itoa(n)
		}
		used[name] = true
		params, values = append(params, g.local(name).Add(g.goType(key.Lookup.Go))), append(values, g.local(name))
	}
	return params, values
}

// A result is what a getter returns: a type, and the function that decodes a row as it.
type result struct {
	typ    jen.Code
	decode string
}

func (g *generator) getter(t *table, number int, as result, name, doc string, params, values []jen.Code) method {
	x := t.Indexes[number]
	// The runtime's point reads serve any backend, and differ only in how they take the key.
	first, lookup, args := x.Keys[0].Lookup, "Congee", []jen.Code{jen.Lit(number)}
	switch single := len(x.Keys) == 1; {
	case single && (first.Kind.Signed() || first.Kind.Unsigned()):
		lookup, args = "CongeeInt", append(args, g.convert(types.Typ[types.Uint64], first.Go, values[0]))
	case single && first.Kind == schema.String:
		lookup, args = "ArcticString", append(args, g.plain(first, values[0]))
	default:
		for i, key := range x.Keys {
			args = append(args, g.args(key, values[i])...)
		}
	}
	row, ok, encoded := g.local("row"), g.local("ok"), g.local("encoded")
	return method{name, doc, params, []jen.Code{on(row).Add(as.typ), on(ok).Add(g.predeclared("bool"))}, []jen.Code{
		jen.List(encoded, ok).Op(":=").Add(g.call(lookup, args...)),
		jen.If(ok).Block(jen.Id(as.decode).Call(encoded, addressOf(row))),
		jen.Return(row, ok),
	}}
}
