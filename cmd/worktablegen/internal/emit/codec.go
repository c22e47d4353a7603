package emit

import (
	"go/types"
	"strconv"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// A codec names the functions for a nested struct or a recursive type. Other types are coded in place.
type codec struct{ write, read string }

func (g *generator) nameCodecs(all []*model.Type) (nested []*model.Type) {
	for _, whole := range all {
		if whole.Codec != nil {
			g.taken[whole.Codec.Name()] = true // so that no local variable hides it
		}
		for t := range whole.Parts() {
			if _, done := g.codecs[t]; !done && t.Size > 0 && !t.Partial && (t.Recursive || t.Kind == schema.Struct && t.Named()) {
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

// bitmapSize returns the bytes of a sparse struct's bitmap.
func bitmapSize(t *model.Type) *jen.Statement { return jen.Lit((len(t.Fields) + 7) / 8) }

// bit writes an operation on the bit of field i in a sparse struct's bitmap.
func (g *generator) bit(i int, op string) *jen.Statement {
	return g.local("has").Index(jen.Lit(i / 8)).Op(op).Lit(1 << (i % 8))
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

// target returns what the pointer in p points to. A named pointer type lacks its target's methods.
func (g *generator) target(pointer *model.Type, p place) place {
	switch {
	case !pointer.Named() || !pointer.Elem.IsOpaque():
		return place{code: p.operand(), pointer: true, depth: p.depth}
	case model.CanName(g.pkg.Types, pointer.Elem.Go):
		return place{code: jen.Parens(pointerTo(g.goType(pointer.Elem.Go))).Call(p.value()), pointer: true, depth: p.depth}
	}
	return place{code: jen.Parens(pointerTo(p.operand())), depth: p.depth}
}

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
	case schema.Any:
		return "Any"
	}
	if basic, ok := t.Go.Underlying().(*types.Basic); ok && !t.IsOpaque() {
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
	return t.Named() && t.Kind != schema.Bytes && t.Kind != schema.Any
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
