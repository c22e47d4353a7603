package schema

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// The same Go type can be stored in several forms: packed or plain, and by its marshaler or its fields.

// SameButForm reports whether two descriptions differ in nothing but the forms of their types, and
// the code behind them.
func (t *Table) SameButForm(other *Table) bool {
	rest, otherRest := *t, *other
	rest.Row, rest.Types, otherRest.Row, otherRest.Types = nil, nil, nil, nil
	rest.JSON, rest.Checks = otherRest.JSON, otherRest.Checks
	return rest.Equal(&otherRest) && sameButForm(t.Row, other.Row) && maps.EqualFunc(t.Types, other.Types, sameButForm)
}

func sameButForm(stored, declared *Type) bool {
	switch {
	case stored == nil || declared == nil:
		return stored == declared
	case IsReformed(stored, declared):
		return true
	case declared.Plain != nil && !stored.Kind.IsOpaque():
		return sameButForm(stored, declared.Plain)
	}
	sameField := func(a, b Field) bool {
		return a.Name == b.Name && a.Was == b.Was && a.Embedded == b.Embedded && sameButForm(a.Type, b.Type)
	}
	return stored.Kind == declared.Kind && SameCode(stored, declared) && stored.Len == declared.Len &&
		sameButForm(stored.Key, declared.Key) && sameButForm(stored.Elem, declared.Elem) &&
		slices.EqualFunc(stored.Fields, declared.Fields, sameField)
}

// SameCode reports whether two types of one kind have the same name, if the name says what reads their bytes.
func SameCode(a, b *Type) bool { return a.Name == b.Name || !a.Kind.IsOpaque() && a.Kind != Ref }

// IsReformed reports whether a type that was stored by its marshaler is declared plain.
func IsReformed(stored, declared *Type) bool {
	return (stored.Kind == Binary || stored.Kind == Text || stored.Kind == JSON) && !declared.Kind.IsOpaque() && stored.Name == declared.Name
}

// Equal compares descriptions as they are stored, where a nil list and an empty one are alike.
// It leaves out the name of the program.
func (t *Table) Equal(other *Table) bool {
	renamed := *t
	renamed.Program = other.Program
	first, err1 := json.Marshal(&renamed)
	second, err2 := json.Marshal(other)
	return err1 == nil && err2 == nil && bytes.Equal(first, second)
}
