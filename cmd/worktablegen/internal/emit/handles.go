package emit

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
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
		jen.Type().Id(t.view).Struct(jen.Id(g.db.ref)))
	g.declare(fmt.Sprintf("%s is the %s table of a database or a transaction.", t.handle, name),
		jen.Type().Id(t.handle).Struct(jen.Id(t.view)))
	g.declare("", jen.Var().Defs(
		jen.Id("_").Id(t.reader).Op("=").Id(t.view).Values(),
		jen.Id("_").Id(t.writer).Op("=").Id(t.handle).Values(),
	))
	g.methodsOn(t.view, append(reads, g.getMany(t)))
	g.lookahead(t)
	g.methodsOn(t.handle, append(writes, g.unlistedMethods(t)...))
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
		g.declareMethod(m.name+" "+m.doc, jen.Func().Params(g.local("t").Id(receiver)).Add(m.signature()).Block(m.body...))
	}
}

// boundTable is the *impl.Table of a handle's receiver.
func (g *generator) boundTable() *jen.Statement {
	return g.impl("TableOf").Call(g.local("t").Dot(g.db.ref))
}

// call calls a method of the boundTable.
func (g *generator) call(name string, args ...jen.Code) *jen.Statement {
	return g.boundTable().Dot(name).Call(args...)
}

// draft encodes the variable row for a write.
func (g *generator) draft(t *table) *jen.Statement {
	return jen.Id(t.draft).Call(g.boundTable(), addressOf(g.local("row")))
}

// expecting puts a hint before the statements of a write that may replace a row, if its primary key is plain.
func (g *generator) expecting(t *table, write ...jen.Code) []jen.Code {
	var values []jen.Code
	for _, key := range t.Indexes[0].Keys {
		values = append(values, g.selector(t, g.local("row"), key))
	}
	if hash := g.plainHash(t, 0, values); hash != nil {
		return append(list(g.call("Expect", hash)), write...)
	}
	return write
}

// onRowPointer turns the variable fn, a function of a pointer to a row, into one that the runtime can call.
func (g *generator) onRowPointer(t *table, fn jen.Code) *jen.Statement {
	v := g.local("v")
	return jen.Func().Params(on(v).Interface()).Error().Block(jen.Return(on(fn).Call(asRow(t, v))))
}

func (g *generator) writeMethods(t *table) []method {
	row, key, change, auto, err := g.local("row"), g.local("key"), g.local("change"), g.local("auto"), g.local("err")
	rowParam, keyParam, failure := on(row).Add(rowType(t)), on(key).Add(g.keyType(t)), g.predeclared("error")
	put := func(name, doc string) method {
		return method{name, doc, list(rowParam), list(keyParam, on(err).Add(failure)), list(
			jen.List(auto, err).Op(":=").Add(g.call(name, g.draft(t))),
			jen.If(on(err).Op("==").Add(g.predeclared("nil"))).Block(on(key).Op("=").Id(t.keyOf).Call(addressOf(row), auto)),
			jen.Return(key, err))}
	}
	upsert := put("Upsert", "adds a row, or replaces the one with its primary key, and returns the key.")
	upsert.body = g.expecting(t, upsert.body...)
	insertDoc := "adds a row and returns its key. A key that is taken gives ErrDuplicate."
	if t.Schema.Auto {
		insertDoc += fmt.Sprintf("\nA zero %s gets the next number.", t.Indexes[0].Keys[0].Name())
	}
	rows := g.local("rows")
	return []method{
		put("Insert", insertDoc),
		{"InsertMany", "adds all of the rows or none, as one commit, and returns their keys.",
			list(on(rows).Index().Add(rowType(t))), list(jen.Index().Add(g.keyType(t)), failure),
			returning(g.impl("InsertMany").Call(g.boundTable(), rows, jen.Id(t.keyOf)))},
		upsert,
		{"Update", "replaces the row that has the same primary key, or gives ErrNotFound.",
			list(rowParam), list(failure), g.expecting(t, jen.Return(g.call("Update", g.draft(t))))},
		{"Modify", "changes a row atomically, but not its primary key. The callback runs with no lock held,\nand again if the row changed meanwhile.",
			list(keyParam, on(change).Func().Params(pointerTo(rowType(t))).Error()), list(failure),
			returning(g.call("Modify", append(list(g.onRowPointer(t, change)), g.primaryArgs(t, key)...)...))},
		{"Delete", "removes the row with this primary key, or gives ErrNotFound.",
			list(keyParam), list(failure), returning(g.call("Delete", g.primaryArgs(t, key)...))},
	}
}

func (g *generator) readMethods(t *table) []method {
	key := g.local("key")
	whole := result{rowType(t), t.decode, true}
	methods := []method{g.getter(t, 0, whole, "Get", "returns the row with this primary key.", []jen.Code{on(key).Add(g.keyType(t))}, keyParts(t, key))}
	for _, p := range t.projections {
		doc := fmt.Sprintf("returns the row with this primary key as a %s, and decodes no other field.", p.Struct.Name())
		methods = append(methods, g.getter(t, 0, result{jen.Id(p.Struct.Name()), p.decode, false}, p.get, doc, []jen.Code{on(key).Add(g.keyType(t))}, keyParts(t, key)))
	}
	for i, x := range t.Indexes {
		if x.Unique && i > 0 {
			params, values, names := g.keyParams(x)
			g.parameters = names
			methods = append(methods, g.getter(t, i, whole, "GetBy"+x.Name, "returns the row with this "+fieldList(x)+".", params, values))
			g.parameters = nil
		}
	}
	methods = append(methods,
		method{name: "Len", doc: "returns the number of rows.", results: []jen.Code{g.predeclared("int")}, body: []jen.Code{jen.Return(g.call("Len"))}},
		method{
			name: "All", doc: "is a query for every row, in the order of the primary key.",
			results: []jen.Code{g.wt("Query").Types(rowType(t))}, body: []jen.Code{jen.Return(g.asQuery(t, g.call("By", jen.Lit(0))))},
		})
	for i, x := range t.Indexes {
		doc := "starts a query in the order of " + fieldList(x) + "."
		if !x.Ordered() {
			doc = "starts a query for one " + fieldList(x) + "."
		}
		number := i
		if x.InPrimary {
			number = 0
		}
		methods = append(methods, method{
			name: "By" + x.Name, doc: doc, results: []jen.Code{jen.Id(t.steps[i][0].name)},
			body: []jen.Code{jen.Return(g.asStep(t, t.steps[i][0], g.call("By", jen.Lit(number))))},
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
func (g *generator) keyParams(x *model.Index) (params, values []jen.Code, used map[string]bool) {
	used = map[string]bool{}
	for _, key := range x.Keys {
		name := untitle(key.Name())
		for n := 2; used[name] || name == "t" || name == "row" || name == "ok"; n++ { // the signature has those too
			name = untitle(key.Name()) + strconv.Itoa(n)
		}
		used[name] = true
		params, values = append(params, g.local(name).Add(g.goType(key.Lookup.Go))), append(values, g.local(name))
	}
	return params, values, used
}
