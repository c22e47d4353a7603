package emit

import (
	"go/types"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/worktable/worktable/cmd/worktablegen/internal/model"
	"github.com/worktable/worktable/persist/schema"
)

// reforms returns the field of a table's Def that converts values between their marshaled and plain forms.
func (g *generator) reforms(t *table) []jen.Code {
	var keys []string
	parts := map[string]*model.Type{}
	for _, part := range model.Reachable(t.Stored()...) {
		key := part.StoredName
		if part.Former != "" {
			key = (&schema.Type{Kind: part.Former, Name: key}).String()
		} else if part.Plain == nil {
			continue
		}
		// Two packages can have the same name. A store that needs either conversion is then refused.
		if first, met := parts[key]; !met {
			keys, parts[key] = append(keys, key), part
		} else if first != nil && !types.Identical(first.Go, part.Go) {
			parts[key] = nil
		}
	}
	function := func() *jen.Statement {
		return jen.Func().Params(g.local("e").Add(pointerTo(g.impl("Encoder"))), g.local("stored").Index().Add(g.predeclared("byte"))).Add(g.predeclared("error"))
	}
	var entries []jen.Code
	for _, key := range keys {
		if part := parts[key]; part != nil {
			entries = append(entries, jen.Lit(key).Op(":").Add(function()).Block(g.reform(part)...))
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return []jen.Code{keyed("Reforms", jen.Map(g.predeclared("string")).Add(function()).Add(literal(entries...)))}
}

// reform returns statements that read a value in the type's other form, and write it in its declared one.
func (g *generator) reform(t *model.Type) []jen.Code {
	v, stored, err := g.local("v"), g.local("stored"), g.local("err")
	body := []jen.Code{jen.Var().Add(v).Add(g.goType(t.Go))}
	if t.Plain == nil {
		form := model.Title(string(t.Former))
		if t.Former == schema.JSON {
			form = strings.ToUpper(form)
		}
		unmarshal := jen.If(on(err).Op(":=").Add(v).Dot("Unmarshal"+form).Call(stored), on(err).Op("!=").Add(g.predeclared("nil"))).Block(jen.Return(err))
		if t.Former == schema.JSON { // which has no bytes for the zero value
			unmarshal = jen.If(g.predeclared("len").Call(stored).Op(">").Lit(0)).Block(unmarshal)
		}
		body = append(body, unmarshal)
	} else if t.Plain.Size > 0 {
		body = append(body, g.local("d").Op(":=").Add(g.impl("NewDecoder")).Call(g.predeclared("string").Call(stored)))
		body = append(body, g.read(t.Plain, place{code: v})...)
	}
	return append(append(body, g.write(t, place{code: v})...), jen.Return(g.predeclared("nil")))
}
