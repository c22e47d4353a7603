package emit

import (
	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// readers returns the field of a table's Def with which a store reads single values of messages and codecs.
// The runtime finds unmarshalers by reflection.
func (g *generator) readers(t *table) []jen.Code {
	data, into := g.local("data"), g.local("v")
	var entries []jen.Code
	done := map[string]bool{}
	for _, part := range model.Reachable(t.Stored()...) {
		var body []jen.Code
		switch {
		case part.Gogo:
			body = append(body, jen.Return(on(into).Assert(g.impl("GogoMessage")).Dot("Unmarshal").Call(data)))
		case part.Kind == schema.Proto:
			body = append(body, jen.Return(g.protoMethod("UnmarshalOptions", "Unmarshal").Call(data, on(into).Assert(g.proto("Message")))))
		case part.Kind == schema.Codec:
			body = append(body, jen.Return(g.impl("ReadCodec").Call(data, into, g.codecMethod(part, "Decode"))))
		}
		stored := (&schema.Type{Kind: part.Kind, Name: part.StoredName}).String
		if body == nil || done[stored()] {
			continue
		}
		done[stored()] = true
		entries = append(entries, jen.Lit(stored()).Op(":").Func().
			Params(on(data).Index().Add(g.predeclared("byte")), on(into).Add(g.predeclared("any"))).Add(g.predeclared("error")).Block(body...))
	}
	if len(entries) == 0 {
		return nil
	}
	return []jen.Code{keyed("Readers", jen.Map(g.predeclared("string")).Add(g.impl("Unmarshal")).Add(literal(entries...)))}
}
