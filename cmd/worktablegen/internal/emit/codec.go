package emit

import (
	"go/types"
	"slices"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// A codec names the functions for a nested struct or a recursive type. Other types are coded in place.
type codec struct{ write, read string }

func (g *generator) nameCodecs(all []*model.Type) (nested []*model.Type) {
	for _, whole := range all {
		for t := range whole.Parts() {
			if _, done := g.codecs[t]; !done && t.Size > 0 && (t.Recursive || t.Kind == schema.Struct && t.Named()) {
				name := model.Title(types.Unalias(t.Go).(*types.Named).Obj().Name())
				g.codecs[t] = codec{g.private("Write" + name), g.private("Read" + name)}
				nested = append(nested, t)
			}
		}
	}
	return nested
}

func (g *generator) codecFunctions(t *model.Type) {
	v := g.local("v")
	param := on(v).Add(pointerTo(g.goType(t.Go)))
	at := place{code: v, pointer: true}
	g.declare("", jen.Func().Id(g.codecs[t].write).Params(g.local("e").Add(pointerTo(g.impl("Encoder"))), param).Block(g.writeParts(t, at)...))
	g.declare("", jen.Func().Id(g.codecs[t].read).Params(g.local("d").Add(pointerTo(g.impl("Decoder"))), param).Block(g.readParts(t, at)...))
}

// A place is an addressable value, or a pointer to one.
type place struct {
	code    jen.Code
	pointer bool
	depth   int // loops around it, which numbers their variables
}

func (p place) value() *jen.Statement {
	if p.pointer {
		return pointerTo(p.code)
	}
	return on(p.code)
}

func (p place) address() *jen.Statement {
	if p.pointer {
		return on(p.code)
	}
	return addressOf(p.code)
}

// operand is value in a form that can be indexed.
func (p place) operand() *jen.Statement {
	if p.pointer {
		return jen.Parens(p.value())
	}
	return p.value()
}

func (p place) field(name string) place {
	return place{code: on(p.code).Dot(name), depth: p.depth}
}

func (p place) element(i jen.Code) place {
	return place{code: p.operand().Index(i), depth: p.depth + 1}
}

func (p place) target() place { return place{code: p.operand(), pointer: true, depth: p.depth} }

func (g *generator) loopVariable(name string, at place) *jen.Statement {
	if at.depth > 0 {
		name += strconv.Itoa(at.depth)
	}
	return g.local(name)
}

// scalar returns the encoder's and decoder's method for a type that one call handles, or "".
func scalar(t *model.Type) string {
	switch t.Kind {
	case schema.String:
		return "Str"
	case schema.Bytes:
		return "Blob"
	case schema.Time:
		return "Time"
	case schema.Addr:
		return "Addr"
	case schema.Binary, schema.Text:
		return ""
	}
	if basic, ok := t.Go.Underlying().(*types.Basic); ok {
		return model.Title(types.Typ[basic.Kind()].Name())
	}
	return ""
}

// isStandard reports whether a time or address is of the library's own type.
func isStandard(t *model.Type) bool {
	path := types.Unalias(t.Go).(*types.Named).Obj().Pkg().Path()
	return path == "time" || path == "net/netip"
}

func (g *generator) standard(kind schema.Kind) *jen.Statement {
	if kind == schema.Time {
		return g.qualified("time", "time", "Time")
	}
	return g.qualified("net/netip", "netip", "Addr")
}

// needsConversion reports whether a scalar's type differs from the one that its method takes.
func needsConversion(t *model.Type) bool {
	if t.Kind == schema.Time || t.Kind == schema.Addr {
		return !isStandard(t)
	}
	return t.Named() && t.Kind != schema.Bytes
}

// plain converts a scalar to the type that its method takes.
func (g *generator) plain(t *model.Type, value jen.Code) jen.Code {
	switch {
	case !needsConversion(t):
		return value
	case t.Kind == schema.Time || t.Kind == schema.Addr:
		return g.standard(t.Kind).Call(value)
	}
	return g.goType(t.Go.Underlying()).Call(value)
}

// canFail reports whether the encoder can refuse a value of the type.
func canFail(t *model.Type) bool {
	switch t.Kind {
	case schema.Struct, schema.Array:
		for part := range t.Parts() {
			if t.Size > 0 && canFail(part) {
				return true
			}
		}
		return false
	}
	return t.Kind.Size() == 0 || t.Kind == schema.Time
}

func (g *generator) write(t *model.Type, at place) []jen.Code {
	if c, ok := g.codecs[t]; ok {
		return []jen.Code{jen.Id(c.write).Call(g.local("e"), at.address())}
	}
	if t.Kind == schema.Struct && canFail(t) {
		// It returns early on failure, and the fields around it must still add their names.
		return []jen.Code{jen.Func().Params().Block(g.writeParts(t, at)...).Call()}
	}
	return g.writeParts(t, at)
}

// writeParts returns statements that leave the encoder alone once it has failed, so that a cyclic or
// huge value costs no more than the limits allow.
func (g *generator) writeParts(t *model.Type, at place) (out []jen.Code) {
	e := func() *jen.Statement { return g.local("e") }
	switch {
	case t.Size == 0:
	case scalar(t) != "":
		out = append(out, e().Dot(scalar(t)).Call(g.plain(t, at.value())))
	case t.Kind == schema.Binary || t.Kind == schema.Text:
		out = append(out, g.impl("Write"+model.Title(string(t.Kind))).Call(e(), at.address()))
	case t.IsByteArray():
		out = append(out, e().Dot("Raw").Call(at.operand().Index(jen.Op(":"))))
	case t.Kind == schema.Array:
		out = g.writeElements(t, at)
	case t.Kind == schema.Slice:
		out = append(out, jen.If(g.impl("EnterSlice").Call(e(), at.value(), jen.Lit(t.Elem.Size))).
			Block(append(g.writeElements(t, at), e().Dot("Leave").Call())...))
	case t.Kind == schema.Pointer:
		out = append(out, jen.If(g.impl("EnterPointer").Call(e(), at.value(), jen.Lit(t.Elem.Size))).
			Block(append(g.write(t.Elem, at.target()), e().Dot("Leave").Call())...))
	case t.Kind == schema.Map:
		out = append(out, g.writeMap(t, at))
	default:
		out = g.writeFields(t, at)
	}
	return out
}

// writeFields gives each field that can fail a check, which puts its name in the error.
func (g *generator) writeFields(t *model.Type, at place) (out []jen.Code) {
	for _, f := range t.Fields {
		out = append(out, g.write(f.Type, at.field(f.Var.Name()))...)
		if canFail(f.Type) {
			out = append(out, jen.If(g.local("e").Dot("FailedAt").Call(jen.Lit(f.Var.Name()))).Block(jen.Return()))
		}
	}
	return out
}

func (g *generator) writeInLoop(t *model.Type, at place) []jen.Code {
	out := g.write(t, at)
	if canFail(t) {
		out = append(out, jen.If(g.local("e").Dot("Failed").Call()).Block(jen.Break()))
	}
	return out
}

func (g *generator) writeElements(t *model.Type, at place) []jen.Code {
	if t.Elem.Size == 0 {
		return nil
	}
	i := g.loopVariable("i", at)
	return []jen.Code{jen.For(on(i).Op(":=").Range().Add(at.value())).Block(g.writeInLoop(t.Elem, at.element(i))...)}
}

func holds(t *model.Type, kind schema.Kind) bool {
	return slices.ContainsFunc(model.Reachable(t), func(part *model.Type) bool { return part.Kind == kind })
}

func (g *generator) writeMap(t *model.Type, at place) jen.Code {
	mark, key, value := g.loopVariable("mark", at), g.loopVariable("key", at), g.loopVariable("value", at)
	body := append([]jen.Code{g.local("e").Dot("Pair").Call()}, g.writeInLoop(t.Key, place{code: key, depth: at.depth + 1})...)
	// Keys with pointers read back as different keys whatever their bytes.
	if holds(t.Key, schema.Time) && !holds(t.Key, schema.Pointer) {
		body = append(body, g.local("e").Dot("TimeKey").Call())
	}
	body = append(body, g.writeInLoop(t.Elem, place{code: value, depth: at.depth + 1})...)
	var each *jen.Statement
	switch {
	case t.Key.Size == 0 && t.Elem.Size == 0:
		each = jen.Range()
	case t.Elem.Size == 0:
		each = on(key).Op(":=").Range()
	case t.Key.Size == 0:
		each = jen.List(jen.Id("_"), value).Op(":=").Range()
	default:
		each = jen.List(key, value).Op(":=").Range()
	}
	enter := g.impl("EnterMap").Call(g.local("e"), at.value(), jen.Lit(t.Key.Size+t.Elem.Size))
	return jen.If(jen.List(mark, g.local("ok")).Op(":=").Add(enter), g.local("ok")).Block(
		jen.For(each.Add(at.value())).Block(body...),
		g.local("e").Dot("LeaveMap").Call(mark),
	)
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
		out = append(out, at.value().Op("=").Add(g.readScalar(t)))
	case t.Kind == schema.Binary || t.Kind == schema.Text:
		out = append(out, g.impl("Read"+model.Title(string(t.Kind))).Call(d(), at.address()))
	case t.IsByteArray():
		out = append(out, d().Dot("Raw").Call(at.operand().Index(jen.Op(":"))))
	case t.Kind == schema.Array || t.Kind == schema.Slice:
		if t.Kind == schema.Slice {
			out = append(out, g.impl("MakeSlice").Call(d(), at.address()))
		}
		if i := g.loopVariable("i", at); t.Elem.Size > 0 {
			out = append(out, jen.For(on(i).Op(":=").Range().Add(at.value())).Block(g.read(t.Elem, at.element(i))...))
		}
	case t.Kind == schema.Pointer:
		statement := g.impl("MakePointer").Call(d(), at.address())
		if t.Elem.Size > 0 {
			statement = jen.If(statement).Block(g.read(t.Elem, at.target())...)
		}
		out = append(out, statement)
	case t.Kind == schema.Map:
		out = append(out, g.readMap(t, at))
	default:
		for _, f := range t.Fields {
			out = append(out, g.read(f.Type, at.field(f.Var.Name()))...)
		}
	}
	return out
}

func (g *generator) readScalar(t *model.Type) *jen.Statement {
	value := g.local("d").Dot(scalar(t)).Call()
	if needsConversion(t) {
		return g.goType(t.Go).Call(value)
	}
	return value
}

func (g *generator) readMap(t *model.Type, at place) jen.Code {
	n, key, value := g.loopVariable("n", at), g.loopVariable("key", at), g.loopVariable("value", at)
	var body, zeroed []jen.Code
	readInto := func(variable jen.Code, part *model.Type) {
		if scalar(part) != "" {
			body, zeroed = append(body, on(variable).Op(":=").Add(g.readScalar(part))), append(zeroed, jen.Id("_"))
		} else {
			body, zeroed = append(body, g.read(part, place{code: variable, depth: at.depth + 1})...), append(zeroed, variable)
		}
	}
	readInto(key, t.Key)
	readInto(value, t.Elem)
	if scalar(t.Key) == "" || scalar(t.Elem) == "" {
		body = slices.Insert(body, 0, jen.Code(jen.List(zeroed...).Op(":=").Add(g.impl("ZeroPair")).Call(at.value())))
	}
	return jen.For(on(n).Op(":=").Add(g.impl("MakeMap")).Call(g.local("d"), at.address()), on(n).Op(">").Lit(0), on(n).Op("--")).
		Block(append(body, at.operand().Index(key).Op("=").Add(value))...)
}
