package emit

import (
	"encoding/json"
	"fmt"
	"go/types"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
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
				for _, arg := range g.args(primary[i], part) {
					body.Add(args).Dot("Add").Call(arg)
				}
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
		Block(append(g.writeParts(t.Row, place{code: row}), g.writeMethodKeys(t, row)...)...))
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
