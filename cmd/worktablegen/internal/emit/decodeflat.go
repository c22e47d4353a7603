package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// A Decoder keeps its position in memory, where every field has to load and store it. For a row of nothing
// but strings and values of a fixed size, the position can be a local variable plus a constant instead.

func readsByOffset(row *model.Type) bool {
	return !row.Sparse && !slices.ContainsFunc(row.Fields, func(f *model.Field) bool {
		fixed := f.Type.Kind.Size() > 0 && scalar(f.Type) != "" || f.Type.IsByteArray() && f.Type.Size > 0
		return !fixed && f.Type.Kind != schema.String
	})
}

func (g *generator) readByOffset(row *model.Type) []jen.Code {
	encoded, at := g.local("encoded"), g.local("at")
	out := []jen.Code{on(at).Op(":=").Lit(0)}
	offset := 0 // from at
	for i, f := range row.Fields {
		t, field, position := f.Type, g.local("row").Dot(f.Var.Name()), on(at)
		if offset > 0 {
			position = on(at).Op("+").Lit(offset)
		}
		offset += t.Size
		decoder := g.impl("NewDecoder").Call(on(encoded).Index(on(position).Op(":")))
		switch {
		case t.Kind == schema.String:
			read := g.impl("StrAt").Call(addressOf(field), encoded, position)
			if i < len(row.Fields)-1 {
				read = on(at).Op("=").Add(read)
			}
			out, offset = append(out, read), 0
		case t.IsByteArray():
			out = append(out, decoder.Dot("Raw").Call(on(field).Index(jen.Op(":"))))
		case t.Size == 8 && t.Kind != schema.Float64:
			out = append(out, g.impl("WordAt").Call(addressOf(field), encoded, position))
		default:
			out = append(out, on(field).Op("=").Add(g.readScalar(decoder, t)))
		}
	}
	return out
}
