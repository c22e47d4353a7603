package convert

import (
	"maps"
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// FromPlain returns a converter to the table's own layout from the plain one, in which no struct is
// sparse and nothing is framed. It serves those who build rows without generated code.
func FromPlain(p *keyplan.Plan) *Converter {
	table := *p.Table
	table.Row, table.Types = plainType(table.Row), maps.Clone(table.Types)
	for name, typ := range table.Types {
		table.Types[name] = plainType(typ)
	}
	plain, err := keyplan.Compile(&table)
	if err != nil {
		panic(err) // no check depends on a type being packed
	}
	return (&Change{From: plain, To: p, step: newStep(plain, p, Rules{})}).Converter()
}

func plainType(typ *schema.Type) *schema.Type {
	if typ == nil {
		return nil
	}
	plain := *typ
	plain.Sparse, plain.Framed = false, false
	plain.Key, plain.Elem, plain.Fields = plainType(typ.Key), plainType(typ.Elem), slices.Clone(typ.Fields)
	for i, f := range plain.Fields {
		plain.Fields[i].Type = plainType(f.Type)
	}
	return &plain
}
