package emit

import (
	"slices"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// A Decoder keeps its position in memory, where every field has to load and store it. For a row of nothing
// but strings and values of a fixed size, the position can be a local impl.Position plus a constant instead.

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
	at, text := g.local("pos"), g.local("str")
	out := list(on(at).Op(":=").Add(g.impl("StartOf")).Call(g.local("encoded")))
	offset, hasText := 0, false // offset is from at
	for i, f := range fields {
		t, field, from := f.Type, placeOf(f), jen.Lit(offset)
		offset += t.Size
		switch {
		case t.Kind == schema.String && i < len(fields)-1:
			read := on(at).Dot("Str").Call(from)
			switch offset = 0; {
			case field == nil:
				out = append(out, jen.List(jen.Id("_"), at).Op("=").Add(read))
			case !needsConversion(t):
				out = append(out, jen.List(field, at).Op("=").Add(read))
			default:
				assign := ":="
				if hasText {
					assign = "="
				}
				out, hasText = append(out, jen.List(text, at).Op(assign).Add(read), on(field).Op("=").Add(g.goType(t.Go).Call(text))), true
			}
		case field == nil:
		case t.IsByteArray():
			out = append(out, on(at).Dot("Raw").Call(from, on(field).Index(jen.Op(":"))))
		default:
			method := scalar(t)
			if t.Kind == schema.String {
				method = "LastStr"
			}
			value := on(at).Dot(method).Call(from)
			if needsConversion(t) {
				value = g.goType(t.Go).Call(value)
			}
			out = append(out, on(field).Op("=").Add(value))
		}
	}
	return out
}
