package schema

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
) // The same Go type can be stored in several forms: packed or plain, and by its marshaler or its fields.
// SameButForm reports whether two descriptions differ in nothing but the forms of their types, and
// the code behind them.
func (t *Table) SameButForm(other *Table) bool {
	bare, otherBare := *t, *other
	bare.Row, bare.Types, otherBare.Row, otherBare.Types = nil, nil, nil, nil
	bare.JSON = otherBare.JSON
	return bare.Equal(&otherBare) && sameButForm(t.Row, other.Row) && maps.EqualFunc(t.Types, other.Types, sameButForm)
}

func sameButForm(stored, declared *Type) bool {
	switch {
	case stored == nil || declared == nil:
		return stored == declared
	case IsReformed(stored, declared), stored.Kind == Bytes && declared.Kind == Bytes: // format 1 did not name net.IP
		return true
	}
	sameField := func(a, b Field) bool {
		return a.Name == b.Name && a.Was == b.Was && a.Embedded == b.Embedded && sameButForm(a.Type, b.Type)
	}
	return stored.Kind == declared.Kind && stored.Name == declared.Name && stored.Len == declared.Len &&
		sameButForm(stored.Key, declared.Key) && sameButForm(stored.Elem, declared.Elem) &&
		slices.EqualFunc(stored.Fields, declared.Fields, sameField)
}

// IsReformed reports whether a type that was stored by its marshaler is declared by its fields.
func IsReformed(stored, declared *Type) bool {
	return (stored.Kind == Binary || stored.Kind == Text) && declared.Kind == Struct && stored.Name == declared.Name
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
