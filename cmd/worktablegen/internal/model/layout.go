package model

import (
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// sparseFields is the number of fields from which leaving some out pays for a length and a bitmap.
const sparseFields = 5

// A Layout says how a type's bytes are arranged. Package schema describes the forms.
type Layout struct {
	Sparse, Framed bool
	// Omittable says that a sparse struct leaves out a field of this type whose bytes are Zero.
	Omittable bool
	Zero      string

	varies bool // values differ in length
	pinned bool // a table's own copy of a struct, which is never sparse
}

// layOut chooses the layout of a table's types. It depends on that table alone.
func layOut(table *Table) {
	for _, t := range Reachable(table.Stored()...) {
		t.Recursive = isRecursive(t)
	}
	table.Row.pinned = true
	pin(table.Row, table.Schema.Revision)
	if table.Schema.Auto {
		pin(table.Row, pathNames(table.Indexes[0].Keys[0].Path))
	}
	for _, whole := range table.Stored() {
		layOutParts(whole)
	}
}

// layOutParts sets the size and layout of a type and of all that it reaches.
func layOutParts(whole *Type) {
	for _, t := range Reachable(whole) {
		measure(t)
		if t.Kind == schema.Slice || t.Kind == schema.Map {
			for part := range t.Parts() {
				measure(part)
				t.Framed = t.Framed || part.varies
			}
		}
	}
}

// pin keeps the field at the end of path in every row, since it is set in place. Other tables may
// share the structs on the way, so those that would be sparse are copied.
func pin(t *Type, path []string) {
	if len(path) < 2 {
		return
	}
	i := slices.IndexFunc(t.Fields, func(f *Field) bool { return f.Var.Name() == path[0] })
	field, inner := *t.Fields[i], *t.Fields[i].Type
	if !inner.pinned && !isFlat(&inner) {
		inner.Layout, inner.Former, inner.Recursive, inner.measured = Layout{pinned: true}, "", false, false
		inner.Fields = slices.Clone(inner.Fields)
		field.Type, t.Fields[i] = &inner, &field
	}
	pin(t.Fields[i].Type, path[1:])
}

// isFlat reports whether t holds only booleans, numbers and strings. Their zeros are short, so such
// a struct is never sparse.
func isFlat(t *Type) bool {
	switch t.Kind {
	case schema.Struct:
		return !slices.ContainsFunc(t.Fields, func(f *Field) bool { return !isFlat(f.Type) })
	case schema.Array:
		return isFlat(t.Elem)
	}
	return t.Kind == schema.String || t.Kind.Size() > 0 && t.Kind != schema.Time
}

// measure sets Size and Sparse. It follows only what a value holds directly, so it meets no cycle.
func measure(t *Type) int {
	if t.measured {
		return t.Size
	}
	t.measured = true
	var size int64
	switch t.Kind {
	case schema.Struct:
		for _, f := range t.Fields {
			size += int64(measure(f.Type))
			t.varies = t.varies || f.Type.varies
		}
		// A recursive struct needs its length, however few fields it has.
		t.Sparse = !t.pinned && size > 0 && size <= schema.MaxRow && (t.Recursive || len(t.Fields) >= sparseFields && !isFlat(t))
		if t.Sparse {
			size, t.varies = 1, true
		}
	case schema.Array:
		size = int64(t.Len) * int64(measure(t.Elem))
		t.varies = t.Len > 0 && t.Elem.varies
	default:
		size, t.varies = int64(max(t.Kind.Size(), 1)), t.Kind.Size() == 0
	}
	t.Size = int(min(size, schema.MaxRow+1))
	return t.Size
}
