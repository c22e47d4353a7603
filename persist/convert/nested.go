package convert

import (
	"encoding/binary"
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// A program's decoder cannot pass over a field in the middle of a row. So a whole value is split into the
// program's own part, and a residue that goes in the row's schema.NestedField. A residue is empty if all
// the carried values in it are zero. Otherwise it is:
//
//	struct      a chunk for each field that is carried (its value, or nothing for zero) or holds one (its residue)
//	pointer     the residue of its target
//	array       a chunk for each element
//	slice, map  a digest of the own part, and a chunk for each element
//	JSON        the members that the program does not read, as package jsondiff writes them
//
// A chunk is a uvarint length and bytes. Elements have no identity but their place, so once the digest differs,
// the residue no longer applies. An update that keeps a value and changes only its bytes renews the digest (update.go).

// A nesting moves carried values between the insides of a row and its NestedField. It is immutable.
type nesting struct {
	whole, stored *keyplan.Plan
	holds         map[*schema.Type]bool         // the whole types that have a residue
	own           map[*schema.Type]*schema.Type // the stored type for each whole one that is not carried
}

// newNesting returns nil if the stored rows are whole.
func newNesting(whole, stored *keyplan.Plan) *nesting {
	if stored.Table.Lineage == nil || stored.Table.Lineage.Whole == nil {
		return nil
	}
	n := &nesting{whole: whole, stored: stored, holds: nestingTypes(whole.Table), own: map[*schema.Type]*schema.Type{}}
	pairTypes(whole.Table, stored.Table, func(original, copied *schema.Type) { n.own[original] = copied })
	return n
}

// nestingTypes returns the types of a whole description that have a residue. The row's own carried fields
// stay in it, and so do not count.
func nestingTypes(whole *schema.Table) map[*schema.Type]bool {
	var all []*schema.Type
	pairTypes(whole, whole, func(typ, _ *schema.Type) { all = append(all, typ) })
	holds := map[*schema.Type]bool{}
	has := func(typ *schema.Type) bool { return typ != nil && holds[whole.Resolve(typ)] }
	// Recursive types make cycles, so this repeats until it finds no further type.
	for known := -1; known < len(holds); {
		known = len(holds)
		for _, typ := range all {
			hasField := slices.ContainsFunc(typ.Fields, func(f schema.Field) bool { return f.Carried && typ != whole.Row || has(f.Type) })
			if typ.Carries || hasField || has(typ.Key) || has(typ.Elem) {
				holds[typ] = true
			}
		}
	}
	if !holds[whole.Resolve(whole.Row)] {
		return nil
	}
	return holds
}

// storedForm returns the description of the rows that are split from a whole one.
func storedForm(whole *schema.Table) *schema.Table {
	holds := nestingTypes(whole)
	if len(holds) == 0 {
		return whole
	}
	isRow := true // which is copied first
	stored := whole.CopyWith(func(typ *schema.Type) {
		if !isRow {
			typ.Fields, typ.Carries = slices.DeleteFunc(typ.Fields, func(f schema.Field) bool { return f.Carried }), false
		}
		isRow = false
	})
	stored.Row.Fields = append(stored.Row.Fields, schema.Field{Name: schema.NestedField, Carried: true, Hidden: true, Type: &schema.Type{Kind: schema.Bytes}})
	lineage := *whole.Lineage
	lineage.Whole, stored.Lineage = &schema.Table{Row: whole.Row, Types: whole.Types}, &lineage
	return stored
}

// staysInRow reports whether a field of a whole struct is in the stored struct too.
func (n *nesting) staysInRow(owner *schema.Type, f *schema.Field) bool {
	return !f.Carried || owner == n.whole.Table.Row
}

// hasChunk reports whether a field of a whole struct has a chunk in the struct's residue.
func (n *nesting) hasChunk(owner *schema.Type, f *schema.Field) bool {
	return !n.staysInRow(owner, f) || n.holds[n.whole.Table.Resolve(f.Type)]
}

// cutResidue parts a stored row from the residue that ends it.
func (n *nesting) cutResidue(row string) (own, residue string) {
	field := n.stored.Row.Field(row, len(n.stored.Row.Fields)-1)
	residue, _, _ = rowcodec.CutContent(schema.Bytes, field)
	return row[:len(row)-len(field)], residue
}

func withResidue(own, residue string) string {
	if residue == "" {
		return own + "\x00"
	}
	return own + nilable(residue)
}

// chunks gathers the chunks of a residue.
type chunks struct {
	data     []byte
	hasValue bool
}

func (c *chunks) add(chunk string) {
	c.data, c.hasValue = append(binary.AppendUvarint(c.data, uint64(len(chunk))), chunk...), c.hasValue || chunk != ""
}

// residue returns the chunks behind a prefix, or nothing if they are all empty.
func (c *chunks) residue(prefix func() string) string {
	switch {
	case !c.hasValue:
		return ""
	case prefix == nil:
		return string(c.data)
	}
	return prefix() + string(c.data)
}

// cutChunk gives an empty chunk at the end of a residue. An import can store any bytes there, so it trusts no length.
func cutChunk(residue string) (chunk, rest string) {
	size, n := rowcodec.Uvarint(residue)
	if n == 0 || size > uint64(len(residue)-n) {
		return "", ""
	}
	return residue[n : n+int(size)], residue[n+int(size):]
}

// buildStruct lays out a struct of a shape from the values of its first fields.
func buildStruct(shape *rowcodec.Shape, fields []string) string {
	b, out := shape.StartStruct(nil)
	for _, value := range fields {
		out = b.EndField(append(out, value...))
	}
	return string(b.End(out))
}

// mapElements returns an array, slice or map that is not nil, with what change makes of each element. key
// is empty unless it is a map's.
func mapElements(from, to *rowcodec.Shape, value string, change func(key, elem string) string) string {
	count, rest := from.Elements(value)
	var out []byte
	if from.Kind != schema.Array {
		out = binary.AppendUvarint(out, uint64(count)+1)
	}
	start := len(out)
	for i := 0; i < count && len(out) <= schema.MaxRow; i++ {
		var key, elem string
		if from.Key != nil {
			key, rest = from.Key.Cut(rest)
		}
		elem, rest = from.Elem.Cut(rest)
		out = append(out, change(key, elem)...)
	}
	if to.Framed && count > 0 {
		out = rowcodec.InsertLength(out, start)
	}
	return string(out)
}
