package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// canFail reports whether the encoder can refuse a value of the type.
func canFail(t *model.Type) bool {
	switch t.Kind {
	case schema.Struct, schema.Array:
		if slices.ContainsFunc(t.Fields, func(f *model.Field) bool { return f.Tag.NonZero }) {
			return true
		}
		for part := range t.Parts() {
			if t.Size > 0 && (t.Sparse || canFail(part)) {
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
	case t.IsOpaque():
		out = append(out, g.writeOpaque(t, at))
	case t.IsByteArray():
		out = append(out, e().Dot("Raw").Call(at.operand().Index(jen.Op(":"))))
	case t.Kind == schema.Array:
		out = g.writeElements(t, at)
	case t.Kind == schema.Slice:
		out = append(out, g.writeSlice(t, at, append(g.writeElements(t, at), e().Dot("Leave").Call())...))
	case t.Kind == schema.Pointer:
		out = append(out, g.writePointer(t, at, g.write(t.Elem, g.target(t, at))...))
	case t.Kind == schema.Map:
		out = append(out, g.writeMap(t, at))
	case t.Sparse:
		out = g.writeSparse(t, at)
	default:
		out = g.writeFields(t, at)
	}
	return out
}

// writeSlice runs the statements that write a slice's elements and leave it, unless it is nil.
func (g *generator) writeSlice(t *model.Type, at place, elements ...jen.Code) jen.Code {
	return jen.If(g.impl("EnterSlice").Call(g.local("e"), at.value(), jen.Lit(t.Elem.Size))).Block(g.framed(t, elements...)...)
}

// writePointer runs the statements that write a pointer's target, unless it is nil.
func (g *generator) writePointer(t *model.Type, at place, target ...jen.Code) jen.Code {
	return jen.If(g.local("e").Dot("Pointer").Call(at.value().Op("==").Add(g.predeclared("nil")), jen.Lit(t.Elem.Size))).
		Block(append(target, g.local("e").Dot("Leave").Call())...)
}

// framed puts a length around the statements that write a slice's or map's elements, if it has one.
func (g *generator) framed(t *model.Type, body ...jen.Code) []jen.Code {
	if !t.Framed {
		return body
	}
	return slices.Concat([]jen.Code{g.local("e").Dot("Frame").Call()}, body, []jen.Code{g.local("e").Dot("EndFrame").Call()})
}

func (g *generator) writeFields(t *model.Type, at place) (out []jen.Code) {
	out = g.refuseZeros(t, at)
	for _, f := range t.Fields {
		out = append(out, g.writeField(f, at)...)
	}
	return out
}

// writeField gives a field that can fail a check, which puts its name in the error.
func (g *generator) writeField(f *model.Field, of place) []jen.Code {
	out := g.write(f.Type, of.field(f.Var.Name()))
	if canFail(f.Type) {
		out = append(out, jen.If(g.local("e").Dot("FailedAt").Call(jen.Lit(f.Var.Name()))).Block(jen.Return()))
	}
	return out
}

func (g *generator) writeSparse(t *model.Type, at place) []jen.Code {
	e, has, start := g.local("e"), g.local("has"), g.local("start")
	out := append(g.refuseZeros(t, at), jen.Var().Add(has).Index(bitmapSize(t)).Add(g.impl("Bits")), on(e).Dot("Sparse").Call(bitmapSize(t)))
	assign := ":="
	for i, f := range t.Fields {
		write, set := g.writeField(f, at), g.bit(i, "|=")
		switch notZero := g.notZero(f.Type, at.field(f.Var.Name())); {
		case f.Type.Size == 0:
		case notZero != nil:
			out = append(out, jen.If(notZero).Block(append(write, set)...))
		case f.Type.Omittable:
			out = append(append(out, on(start).Op(assign).Add(e).Dot("Len").Call()), write...)
			out = append(out, jen.If(on(e).Dot("Keeps").Call(start, jen.Lit(f.Type.Zero))).Block(set))
			assign = "="
		default:
			out = append(append(out, write...), set)
		}
	}
	return append(out, on(e).Dot("EndSparse").Call(on(has).Index(jen.Op(":"))))
}

// notZero returns a test of whether a value's bytes will differ from its type's zero, or nil if they
// have to be written to tell. A float's do, since -0 equals 0.
func (g *generator) notZero(t *model.Type, at place) jen.Code {
	switch kind := t.Kind; {
	case kind == schema.Bool:
		return at.value()
	case kind.Signed() || kind.Unsigned():
		return at.value().Op("!=").Lit(0)
	case kind == schema.String:
		return at.value().Op("!=").Lit("")
	case kind == schema.Pointer || kind == schema.Slice || kind == schema.Bytes || kind == schema.Map || kind == schema.Any:
		return at.value().Op("!=").Add(g.predeclared("nil"))
	}
	return nil
}

func (g *generator) writeInLoop(t *model.Type, at place) []jen.Code {
	out := g.write(t, at)
	if canFail(t) {
		out = append(out, jen.If(g.local("e").Dot("Failed").Call()).Block(jen.Break()))
	}
	return out
}

// writeAt is writeInLoop for an element or a map's value. What an any holds differs from row to row, so
// an error there also says which element it is: the Encoder's method gets step.
func (g *generator) writeAt(t *model.Type, at place, method string, step jen.Code) []jen.Code {
	if t.Size == 0 || !slices.ContainsFunc(model.Reachable(t), func(part *model.Type) bool { return part.Kind == schema.Any }) {
		return g.writeInLoop(t, at)
	}
	return append(g.write(t, at), jen.If(g.local("e").Dot(method).Call(step)).Block(jen.Break()))
}

func (g *generator) writeElements(t *model.Type, at place) []jen.Code {
	if t.Elem.Size == 0 {
		return nil
	}
	i := g.loopVariable("i", at)
	return []jen.Code{jen.For(on(i).Op(":=").Range().Add(at.value())).Block(g.writeAt(t.Elem, at.element(i), "FailedAtIndex", i)...)}
}

// canMerge reports whether two different map keys of a type can read back as one. Keys with pointers
// read back as different keys whatever their bytes.
func canMerge(key *model.Type) bool {
	parts := model.Reachable(key)
	return slices.ContainsFunc(parts, func(t *model.Type) bool { return t.Kind == schema.Time || t.IsOpaque() }) &&
		!slices.ContainsFunc(parts, func(t *model.Type) bool { return t.Kind == schema.Pointer })
}

func (g *generator) writeMap(t *model.Type, at place) jen.Code {
	mark, key, value := g.loopVariable("mark", at), g.loopVariable("key", at), g.loopVariable("value", at)
	body := append([]jen.Code{g.local("e").Dot("Pair").Call()}, g.writeInLoop(t.Key, place{code: key, depth: at.depth + 1})...)
	if canMerge(t.Key) {
		body = append(body, g.local("e").Dot("TimeKey").Call())
	}
	if element := (place{code: value, depth: at.depth + 1}); t.Key.Kind == schema.String {
		body = append(body, g.writeAt(t.Elem, element, "FailedAtKey", g.plain(t.Key, key))...)
	} else {
		body = append(body, g.writeInLoop(t.Elem, element)...)
	}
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
	return jen.If(jen.List(mark, g.local("ok")).Op(":=").Add(enter), g.local("ok")).Block(g.framed(t,
		jen.For(each.Add(at.value())).Block(body...),
		g.local("e").Dot("LeaveMap").Call(mark),
	)...)
}
