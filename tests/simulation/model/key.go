package model

import (
	"slices"

	"github.com/worktable/worktable/tests/simulation/declare"
)

// A Key has a value for each part of an index, and zeros behind those.
type Key [3]Value

// In returns the key as an index compares it.
func (k Key) In(x *declare.Index) Key {
	for i, part := range x.Parts {
		k[i] = k[i].In(part)
	}
	return k
}

func compareKeys(x *declare.Index, a, b *Key) int {
	for i := range x.Parts {
		if order := a[i].Compare(b[i]); order != 0 && x.Parts[i].Desc {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

// CompareRows orders the rows of a table by their primary keys.
func CompareRows(a, b *Row) int {
	primary := a.Table.Indexes[0]
	return compareKeys(primary, &a.Keys(primary)[0], &b.Keys(primary)[0])
}

// Key returns the primary key.
func (r *Row) Key() Key { return r.Keys(r.Table.Indexes[0])[0] }

// Keys returns the row's keys in an index, in its order and once each.
func (r *Row) Keys(x *declare.Index) []Key {
	if r.keys == nil {
		r.keys = make([][]Key, len(r.Table.Indexes))
	}
	if r.keys[x.Number] == nil {
		r.keys[x.Number] = r.findKeys(x)
	}
	return r.keys[x.Number]
}

func (r *Row) findKeys(x *declare.Index) []Key {
	elements := 1
	for _, part := range x.Parts {
		if part.Form.Has(declare.OnSlice | declare.OnMap) {
			elements = max(1, len(r.Cells[x.Columns[part.Position]]))
		}
	}
	keys := []Key{}
	for element := range elements {
		key, present := r.keyAt(x, element)
		if present && (!x.Options.Has(declare.OmitZero) || slices.ContainsFunc(key[:], func(v Value) bool { return !v.isZero() })) {
			keys = append(keys, key.In(x))
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return compareKeys(x, &a, &b) })
	return slices.Compact(keys)
}

func (r *Row) keyAt(x *declare.Index, element int) (key Key, present bool) {
	for i, part := range x.Parts {
		switch cell := r.Cells[x.Columns[part.Position]]; {
		case len(cell) == 0 && x.KeepsNil(part):
			key[i].Nil = true
		case len(cell) == 0 && !isPlain(part.Form):
			return key, false
		case part.Form == declare.OnMap && part.Kind == declare.Text:
			key[i].Text = cell[element].Text
		case part.Form == declare.OnMap:
			key[i].Number = cell[element].Number
		case part.Form == declare.OnSlice:
			key[i] = cell[element]
		default:
			key[i] = cell.Only()
		}
	}
	return key, true
}

// target returns the primary key that a key of a reference names. Nil means none, and so does zero in fields
// that cannot be nil.
func target(x *declare.Index, key Key) (primary Key, refers bool) {
	for i, part := range x.Parts[:x.TargetParts] {
		if key[i].Nil {
			return primary, false
		}
		primary[i] = key[i]
		refers = refers || !key[i].isZero() || part.Form.Has(declare.OnPointer|declare.OnNullable)
	}
	return primary, refers
}

// refersTo reports whether a row refers to another by an index.
func (r *Row) refersTo(x *declare.Index, parent *Row) bool {
	wanted, keys := parent.Key(), r.Keys(x)
	for i := range keys {
		if keys[i][0] != wanted[0] { // as most do
			continue
		}
		if primary, refers := target(x, keys[i]); refers && primary == wanted {
			return true
		}
	}
	return false
}
