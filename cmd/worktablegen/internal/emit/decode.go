package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// arenaFrom is the number of allocations from which one arena costs less than they do.
const arenaFrom = 2

// allocations returns how many pointers and slices a value can have, up to arenaFrom.
func allocations(t *model.Type) (n int) {
	if t.Recursive {
		return arenaFrom
	}
	for part := range t.Parts() {
		n += allocations(part)
	}
	if n > 0 && t.Kind != schema.Struct && t.Kind != schema.Pointer {
		return arenaFrom // they repeat
	}
	if t.Kind == schema.Pointer || t.Kind == schema.Slice || t.Kind == schema.Bytes {
		n++
	}
	return min(n, arenaFrom)
}

// arenas declares the variable for a table's arenas and returns it, or nil if they would not pay.
func (g *generator) arenas(t *table) jen.Code {
	if allocations(t.Row) < arenaFrom {
		return nil
	}
	name := jen.Id(g.private(model.Title(t.Member) + "Arenas"))
	g.declare("", jen.Var().Add(name).Add(g.impl("Arenas")))
	return name
}

func (g *generator) rowDecoder(t *table, arenas jen.Code) {
	encoded, row, d := g.local("encoded"), g.local("row"), g.local("d")
	function := jen.Func().Id(t.decode).Params(on(encoded).Add(g.predeclared("string")), on(row).Add(pointerTo(rowType(t))))
	if readsByOffset(t.Row) {
		g.declare("", function.Block(g.readByOffset(t.Row)...))
		return
	}
	body := g.readParts(t.Row, place{code: row, pointer: true})
	if arenas != nil {
		body = slices.Concat([]jen.Code{on(d).Dot("OpenArena").Call(addressOf(arenas))}, body, []jen.Code{on(d).Dot("CloseArena").Call()})
	}
	body = slices.Insert(body, 0, jen.Code(on(d).Op(":=").Add(g.impl("NewDecoder")).Call(encoded)), jen.Code(on(d).Dot("Prefetch").Call()))
	g.declare("", function.Block(body...))
}

func (g *generator) read(t *model.Type, at place) []jen.Code {
	if c, ok := g.codecs[t]; ok {
		return []jen.Code{jen.Id(c.read).Call(g.local("d"), at.address())}
	}
	return g.readParts(t, at)
}

// readParts returns statements that fill a place, which holds the zero value.
func (g *generator) readParts(t *model.Type, at place) (out []jen.Code) {
	d := func() *jen.Statement { return g.local("d") }
	switch {
	case t.Size == 0:
	case scalar(t) != "":
		out = append(out, at.value().Op("=").Add(g.readScalar(d(), t)))
	case t.IsOpaque():
		out = append(out, g.readOpaque(t, at))
	case t.IsByteArray():
		out = append(out, d().Dot("Raw").Call(at.operand().Index(jen.Op(":"))))
	case t.Kind == schema.Array || t.Kind == schema.Slice:
		if t.Framed {
			out = append(out, g.impl("MakeFramed").Call(d(), at.address()))
		} else if t.Kind == schema.Slice {
			out = append(out, g.impl("MakeSlice").Call(d(), at.address()))
		}
		if i := g.loopVariable("i", at); t.Elem.Size > 0 {
			out = append(out, jen.For(on(i).Op(":=").Range().Add(at.value())).Block(g.read(t.Elem, at.element(i))...))
		}
	case t.Kind == schema.Pointer:
		statement := g.impl("MakePointer").Call(d(), at.address())
		if t.Elem.Size > 0 {
			statement = jen.If(statement).Block(g.read(t.Elem, g.target(t, at))...)
		}
		out = append(out, statement)
	case t.Kind == schema.Map:
		out = append(out, g.readMap(t, at))
	case t.Sparse:
		out = append(out, g.readSparse(t, at))
	default:
		for _, f := range t.Fields {
			out = append(out, g.read(f.Type, at.field(f.Var.Name()))...)
		}
	}
	return out
}

func (g *generator) readSparse(t *model.Type, at place) jen.Code {
	var fields []jen.Code
	for i, f := range t.Fields {
		if f.Type.Size > 0 {
			fields = append(fields, jen.If(g.bit(i, "&").Op("!=").Lit(0)).Block(g.read(f.Type, at.field(f.Var.Name()))...))
		}
	}
	bitmap := g.local("has").Op(":=").Add(g.local("d")).Dot("Sparse").Call(bitmapSize(t))
	return jen.If(bitmap, g.local("has").Op("!=").Lit("")).Block(fields...)
}

func (g *generator) readScalar(decoder jen.Code, t *model.Type) *jen.Statement {
	value := on(decoder).Dot(scalar(t)).Call()
	if needsConversion(t) {
		return g.goType(t.Go).Call(value)
	}
	return value
}

func (g *generator) readMap(t *model.Type, at place) jen.Code {
	key, value := g.loopVariable("key", at), g.loopVariable("value", at)
	var body, zeroed []jen.Code
	readInto := func(variable jen.Code, part *model.Type) {
		if scalar(part) != "" {
			body, zeroed = append(body, on(variable).Op(":=").Add(g.readScalar(g.local("d"), part))), append(zeroed, jen.Id("_"))
		} else {
			body, zeroed = append(body, g.read(part, place{code: variable, depth: at.depth + 1})...), append(zeroed, variable)
		}
	}
	readInto(key, t.Key)
	readInto(value, t.Elem)
	if scalar(t.Key) == "" || scalar(t.Elem) == "" {
		body = slices.Insert(body, 0, jen.Code(jen.List(zeroed...).Op(":=").Add(g.impl("ZeroPair")).Call(at.value())))
	}
	pairs := g.impl("MakeMap").Call(g.local("d"), at.address())
	if t.Framed {
		pairs = g.local("d").Dot("Frame").Call(pairs)
	}
	return jen.For(jen.Range().Add(pairs)).Block(append(body, at.operand().Index(key).Op("=").Add(value))...)
}
