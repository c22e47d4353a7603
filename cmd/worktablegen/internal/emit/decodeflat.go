package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// A Decoder keeps its position in memory, where every field has to load and store it. For a row of nothing
// but strings and values of a fixed size, the position can be a local variable plus a constant instead.

func readsByOffset(row *model.Type) bool { return !row.Sparse && allFlat(row.Fields) }

func allFlat(fields []*model.Field) bool {
	return !slices.ContainsFunc(fields, func(f *model.Field) bool {
		fixed := f.Type.Kind.Size() > 0 && scalar(f.Type) != "" || f.Type.IsByteArray() && f.Type.Size > 0
		return !fixed && f.Type.Kind != schema.String
	})
}

// projectByOffset returns the body of a projection's decoder, or nil unless the row is flat as far as that reads.
func (g *generator) projectByOffset(row *model.Type, p *model.Projection, v jen.Code) []jen.Code {
	into, end := map[*model.Field]string{}, 0
	for _, projected := range p.Fields {
		i := slices.IndexFunc(row.Fields, func(f *model.Field) bool { return slices.Equal(projected.Path, []string{f.Var.Name()}) })
		if i < 0 || into[row.Fields[i]] != "" {
			return nil
		}
		into[row.Fields[i]], end = projected.Name, max(end, i+1)
	}
	if row.Sparse || end == 0 || !allFlat(row.Fields[:end]) {
		return nil
	}
	return g.readFieldsByOffset(row.Fields[:end], func(f *model.Field) *jen.Statement {
		if into[f] == "" {
			return nil
		}
		return on(v).Dot(into[f])
	})
}

func (g *generator) readByOffset(row *model.Type) []jen.Code {
	return g.readFieldsByOffset(row.Fields, func(f *model.Field) *jen.Statement { return g.local("row").Dot(f.Var.Name()) })
}

// readFieldsByOffset reads each field into its place, or passes over it if that is nil.
func (g *generator) readFieldsByOffset(fields []*model.Field, placeOf func(*model.Field) *jen.Statement) []jen.Code {
	encoded, at := g.local("encoded"), g.local("at")
	out := []jen.Code{on(at).Op(":=").Lit(0)}
	offset := 0 // from at
	for i, f := range fields {
		t, field, position := f.Type, placeOf(f), on(at)
		if offset > 0 {
			position = on(at).Op("+").Lit(offset)
		}
		offset += t.Size
		decoder := g.impl("NewDecoder").Call(on(encoded).Index(on(position).Op(":")))
		switch {
		case field == nil && t.Kind == schema.String:
			out, offset = append(out, on(at).Op("=").Add(g.impl("SkipStr")).Call(encoded, position)), 0
		case field == nil:
		case t.Kind == schema.String:
			read := g.impl("StrAt").Call(addressOf(field), encoded, position)
			if i < len(fields)-1 {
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
