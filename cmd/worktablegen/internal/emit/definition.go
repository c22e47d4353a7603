package emit

import (
	"encoding/json"
	"fmt"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

func rowType(t *table) *jen.Statement { return jen.Id(t.Struct.Name()) }

func (g *generator) keyType(t *table) *jen.Statement {
	if t.key != "" {
		return jen.Id(t.key)
	}
	return g.goType(t.Indexes[0].Keys[0].Type.Go)
}

func (g *generator) keyStruct(t *table) {
	if t.key == "" {
		return
	}
	g.declare(fmt.Sprintf("%s is the primary key of %s.", t.key, t.Struct.Name()), jen.Type().Id(t.key).StructFunc(func(body *jen.Group) {
		for _, key := range t.Indexes[0].Keys {
			body.Id(key.Name()).Add(g.goType(key.Type.Go))
		}
	}))
}

// keyParts returns the fields of a primary key that is in the variable key.
func keyParts(t *table, key jen.Code) (parts []jen.Code) {
	if t.key == "" {
		return []jen.Code{key}
	}
	for _, field := range t.Indexes[0].Keys {
		parts = append(parts, on(key).Dot(field.Name()))
	}
	return parts
}

// definition writes what the runtime needs to know of a table.
func (g *generator) definition(t *table) error {
	description, err := json.Marshal(t.Schema)
	if err != nil {
		return err
	}
	row, v, e, encoded := g.local("row"), g.local("v"), g.local("e"), g.local("encoded")
	fields := []jen.Code{
		keyed("Schema", quoted(string(description))),
		keyed("Row", g.nilPointer(t.Struct.Type())),
		keyed("Encode", jen.Func().Params(on(e).Add(pointerTo(g.impl("Encoder"))), on(v).Interface()).Block(
			jen.Id(t.encode).Call(e, jen.Op("*").Add(asRow(t, v))))),
		keyed("Decode", jen.Func().Params(on(encoded).Add(g.predeclared("string")), on(v).Interface()).Block(
			on(row).Op(":=").Add(asRow(t, v)),
			jen.Op("*").Add(row).Op("=").Add(rowType(t)).Values(),
			jen.Id(t.decode).Call(encoded, row))),
	}
	arenas := g.arenas(t)
	if arenas != nil {
		fields = append(fields, keyed("Arenas", addressOf(arenas)))
	}
	fields = append(fields, g.readers(t)...)
	fields = append(fields, g.reforms(t)...)
	g.declare("", jen.Var().Id(t.def).Op("=").Add(g.impl("Def")).Add(literal(fields...)))

	g.declare("", jen.Func().Id(t.encode).Params(g.local("e").Add(pointerTo(g.impl("Encoder"))), on(row).Add(rowType(t))).
		Block(append(g.writeParts(t.Row, place{code: row}), g.writeMethodKeys(t, row)...)...))
	g.rowDecoder(t, arenas)
	g.writeHelpers(t)
	return nil
}

// asRow converts an interface that holds a pointer to a row.
func asRow(t *table, v jen.Code) *jen.Statement { return on(v).Assert(pointerTo(rowType(t))) }

// writeHelpers declares the functions that a table's writes share: one encodes a row, and one gives its key.
func (g *generator) writeHelpers(t *table) {
	table, row, w, auto := g.local("table"), g.local("row"), g.local("w"), g.local("auto")
	rowParam := on(row).Add(pointerTo(rowType(t)))
	g.declare(noInlining, jen.Func().Id(t.draft).Params(on(table).Add(pointerTo(g.impl("Table"))), rowParam).Params(g.impl("Draft"), g.predeclared("error")).Block(
		append(g.draftByOffset(t),
			on(w).Op(":=").Add(table).Dot("StartRow").Call(),
			jen.Id(t.encode).Call(on(w).Dot("Encoder").Call(), jen.Op("*").Add(row)),
			jen.Return(on(table).Dot("FinishRow").Call(w)))...))

	primary := t.Indexes[0].Keys
	keyOf := jen.Func().Id(t.keyOf).Params(rowParam, on(auto).Add(g.predeclared("uint64")))
	if slices.ContainsFunc(primary, func(key model.Key) bool { return key.Optional }) {
		g.declare("", keyOf.Params(g.local("key").Add(g.keyType(t))).Block(g.copyKey(t, row)...))
		return
	}
	key := g.selector(t, row, primary[0])
	if t.key != "" {
		key = jen.Id(t.key).ValuesFunc(func(list *jen.Group) {
			for _, field := range primary {
				list.Add(keyed(field.Name(), g.selector(t, row, field)))
			}
		})
	}
	body := []jen.Code{jen.Return(key)}
	if t.Schema.Auto {
		given := jen.Return(g.convert(primary[0].Type.Go, types.Typ[types.Uint64], auto))
		body = []jen.Code{jen.If(on(auto).Op("!=").Lit(0)).Block(given), body[0]}
	}
	g.declare("", keyOf.Add(g.keyType(t)).Block(body...))
}

// copyKey returns statements that give a row's primary key, with zero for a field that lies behind a nil.
func (g *generator) copyKey(t *table, row jen.Code) (out []jen.Code) {
	for i, part := range keyParts(t, g.local("key")) {
		at, typ := place{code: row, pointer: true}, t.Row
		var pointers []jen.Code
		follow := func(path []*model.Field) {
			for _, f := range path {
				for at, typ = at.field(f.Var.Name()), f.Type; typ.Kind == schema.Pointer; at, typ = g.target(typ, at), typ.Elem {
					pointers = append(pointers, at.value())
				}
			}
		}
		for path := t.Indexes[0].Keys[i].Path; path != nil; _, path = typ.Nullable() {
			follow(path)
		}
		statement := on(part).Op("=").Add(at.value())
		for _, pointer := range slices.Backward(pointers) {
			statement = jen.If(on(pointer).Op("!=").Add(g.predeclared("nil"))).Block(statement)
		}
		out = append(out, statement)
	}
	return append(out, jen.Return(g.local("key")))
}

// primaryArgs returns the impl.Args of a primary key that is in the variable key.
func (g *generator) primaryArgs(t *table, key jen.Code) (args []jen.Code) {
	for i, part := range keyParts(t, key) {
		args = append(args, g.args(t.Indexes[0].Keys[i], part)...)
	}
	return args
}

// selector reaches a key's field in row, naming embedded structs only where Go needs them.
func (g *generator) selector(t *table, row jen.Code, key model.Key) *jen.Statement {
	s, from := on(row), t.Struct.Type()
	for path := key.Path; len(path) > 0; {
		for n := len(path); n > 0; n-- {
			field := path[n-1].Var
			if found, steps, _ := types.LookupFieldOrMethod(from, true, g.pkg.Types, field.Name()); n == 1 || found == field && len(steps) == n {
				s, from, path = s.Dot(field.Name()), field.Type(), path[n:]
				break
			}
		}
	}
	return s
}
