package emit

import (
	"encoding/json"
	"fmt"
	"go/types"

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

func (g *generator) implTable(t *table) *jen.Statement {
	return g.impl("Table").Types(rowType(t), g.keyType(t))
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
	primary := t.Indexes[0].Keys
	row, key, args := g.local("row"), g.local("key"), g.local("args")
	keyOfRow := g.selector(t, row, primary[0])
	if t.key != "" {
		keyOfRow = jen.Id(t.key).ValuesFunc(func(list *jen.Group) {
			for _, field := range primary {
				list.Add(keyed(field.Name(), g.selector(t, row, field)))
			}
		})
	}
	fields := []jen.Code{
		keyed("Schema", quoted(string(description))),
		keyed("Encode", jen.Id(t.encode)),
		keyed("Decode", jen.Id(t.decode)),
		keyed("Key", jen.Func().Params(on(row).Add(rowType(t))).Add(g.keyType(t)).Block(jen.Return(keyOfRow))),
		keyed("KeyArgs", jen.Func().Params(on(args).Add(pointerTo(g.impl("Args"))), on(key).Add(g.keyType(t))).BlockFunc(func(body *jen.Group) {
			for i, part := range keyParts(t, key) {
				body.Add(args).Dot("Add").Call(g.arg(primary[i].Type, part))
			}
		})),
	}
	if t.Schema.Auto {
		n := g.local("n")
		fields = append(fields, keyed("AutoKey", jen.Func().Params(on(n).Add(g.predeclared("uint64"))).Add(g.keyType(t)).
			Block(jen.Return(g.convert(primary[0].Type.Go, types.Typ[types.Uint64], n)))))
	}
	arenas := g.arenas(t)
	if arenas != nil {
		fields = append(fields, keyed("Arenas", addressOf(arenas)))
	}
	fields = append(fields, g.reforms(t)...)
	g.declare("", jen.Var().Id(t.def).Op("=").Add(g.impl("Def")).Types(rowType(t), g.keyType(t)).Add(literal(fields...)))

	g.declare("", jen.Func().Id(t.encode).Params(g.local("e").Add(pointerTo(g.impl("Encoder"))), on(row).Add(rowType(t))).
		Block(g.writeParts(t.Row, place{code: row})...))
	g.rowDecoder(t, arenas)
	return nil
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

// argName returns the impl function that makes an Arg of a key field.
func argName(t *model.Type) string {
	switch {
	case t.Kind.Signed():
		return "Int"
	case t.Kind.Unsigned():
		return "Uint"
	case t.Kind == schema.Float32 || t.Kind == schema.Float64:
		return "Float"
	case t.Kind == schema.Array:
		return "Bytes"
	}
	return model.Title(string(t.Kind))
}

// arg makes an Arg of value, which is addressable.
func (g *generator) arg(t *model.Type, value jen.Code) *jen.Statement {
	switch t.Kind {
	case schema.Array:
		value = on(value).Index(jen.Op(":"))
	case schema.Time, schema.Addr:
		value = g.plain(t, value)
	}
	return g.impl(argName(t)).Call(value)
}

func (g *generator) argFunc(t *model.Type) *jen.Statement {
	isStruct := t.Kind == schema.Time || t.Kind == schema.Addr
	switch {
	case isStruct && isStandard(t):
		return g.impl(argName(t))
	case isStruct || t.Kind == schema.Array:
		key := g.local("key")
		return jen.Func().Params(on(key).Add(g.goType(t.Go))).Add(g.impl("Arg")).Block(jen.Return(g.arg(t, key)))
	}
	return g.impl(argName(t)).Types(g.goType(t.Go))
}
