package emit

import (
	"fmt"
	"go/types"
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// draftByOffset returns a statement that writes a small flat row straight into its draft. It returns none for any
// other row, or for one with checks or derived keys. A row that cannot be stored is left to the encoder, which says why.
func (g *generator) draftByOffset(t *table) []jen.Code {
	fields := t.Row.Fields
	if !isSmallAndFlat(t) || len(t.Derived()) > 0 || len(t.Checks) > 0 || slices.ContainsFunc(fields, func(f *model.Field) bool { return f.Tag.NonZero }) {
		return nil
	}
	draft, at, ok := g.local("draft"), g.local("pos"), g.local("ok")
	var body []jen.Code
	var done jen.Code = jen.Return(draft, g.predeclared("nil"))
	size, fixed, offset, hasTime := jen.Null(), 0, 0, false // offset is from at
	for i, f := range fields {
		typ, field, from := f.Type, g.local("row").Dot(f.Var.Name()), jen.Lit(offset)
		switch kind := typ.Kind; {
		case kind == schema.String && i < len(fields)-1:
			body = append(body, on(at).Op("=").Add(at).Dot("SetStr").Call(from, g.plain(typ, field)))
		case kind == schema.String:
			body = append(body, on(at).Dot("SetLastStr").Call(from, g.plain(typ, field)))
		case kind == schema.Time:
			body, hasTime = append(body, on(ok).Op("=").Add(at).Dot("SetTime").Call(from, g.plain(typ, field), g.local("table")).Op("&&").Add(ok)), true
		case typ.IsByteArray():
			body = append(body, on(at).Dot("SetRaw").Call(from, on(field).Index(jen.Op(":"))))
		case kind.Signed() || kind.Unsigned():
			unsigned := types.Universe.Lookup(fmt.Sprint("uint", 8*typ.Size)).Type()
			body = append(body, on(at).Dot(fmt.Sprint("SetUint", 8*typ.Size)).Call(from, g.convert(unsigned, typ.Go, field)))
		default:
			body = append(body, on(at).Dot("Set"+scalar(typ)).Call(from, g.plain(typ, field)))
		}
		if typ.Kind == schema.String {
			size, offset = size.Op("+").Add(g.impl("StrSize").Call(g.plain(typ, field))), 0
		} else {
			fixed, offset = fixed+typ.Size, offset+typ.Size
		}
	}
	if hasTime {
		done = jen.If(ok).Block(done)
	}
	return list(jen.If(jen.List(draft, at, ok).Op(":=").Add(g.impl("NewDraft")).Call(jen.Lit(fixed).Add(size)), ok).Block(append(body, done)...))
}
