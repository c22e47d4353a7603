package schema

import (
	"maps"
	"slices"
)

// The same Go type can be stored in several forms: packed or plain, and by its marshaler or its fields.

// SameButForm reports whether two descriptions differ in nothing but the forms of their types, and the
// program behind their method keys.
func (t *Table) SameButForm(other *Table) bool {
	bare, otherBare := *t, *other
	bare.Row, bare.Types, otherBare.Row, otherBare.Types = nil, nil, nil, nil
	bare.Program = otherBare.Program
	return bare.Equal(&otherBare) && sameButForm(t.Row, other.Row) && maps.EqualFunc(t.Types, other.Types, sameButForm)
}

func sameButForm(stored, declared *Type) bool {
	switch {
	case stored == nil || declared == nil:
		return stored == declared
	case isReformed(stored, declared), stored.Kind == Bytes && declared.Kind == Bytes: // format 1 did not name net.IP
		return true
	}
	sameField := func(a, b Field) bool {
		return a.Name == b.Name && a.Was == b.Was && a.Embedded == b.Embedded && sameButForm(a.Type, b.Type)
	}
	return stored.Kind == declared.Kind && stored.Name == declared.Name && stored.Len == declared.Len &&
		sameButForm(stored.Key, declared.Key) && sameButForm(stored.Elem, declared.Elem) &&
		slices.EqualFunc(stored.Fields, declared.Fields, sameField)
}

// isReformed reports whether a type that was stored by its marshaler is declared by its fields.
func isReformed(stored, declared *Type) bool {
	return (stored.Kind == Binary || stored.Kind == Text) && declared.Kind == Struct && stored.Name == declared.Name
}

// FromPlain returns a converter to the table's own layout from the plain one, in which no struct is
// sparse and nothing is framed. It serves those who build rows without generated code.
func (p *Plan) FromPlain() *Converter {
	table := *p.Table
	table.Row, table.Types = plainType(table.Row), maps.Clone(table.Types)
	for name, typ := range table.Types {
		table.Types[name] = plainType(typ)
	}
	plain, err := Compile(&table)
	if err != nil {
		panic(err) // no check depends on a type being packed
	}
	c := comparison{from: plain, to: p, known: map[[2]*Type]*conversion{}}
	change := &Change{From: plain, To: p, row: c.compare(table.Row, p.Table.Row, place{})}
	c.markChanges()
	return change.Converter()
}

func plainType(typ *Type) *Type {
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
