package convert

import (
	"slices"

	"github.com/worktable/worktable/persist/internal/jsondiff"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// follow finishes an update of a stored row, which ends in the residue of the row before it. It discards the
// carried values whose place is gone, which would otherwise turn up in the next value that takes that place.
func (n *nesting) follow(before, row string) string {
	own, residue := n.cutResidue(row)
	if residue == "" {
		return row
	}
	_, residue = n.joinValue(n.whole.Table.Row, row, n.rebind(n.whole.Table.Row, before, row, residue, false))
	return withResidue(own, residue)
}

// rebind returns a value's residue with new digests for the slices and maps that have kept their value but not
// their bytes, as when a codec encrypts with a nonce. The new bytes stay, since they may be under a new key.
// same says that the values are known to be the same.
func (n *nesting) rebind(typ *schema.Type, before, after, residue string, same bool) string {
	typ = n.whole.Table.Resolve(typ)
	if residue == "" || before == after || !n.holds[typ] {
		return residue
	}
	shape := n.stored.Shapes[n.own[typ]]
	var all chunks
	next := func(part *schema.Type, before, after string) {
		var chunk string
		chunk, residue = cutChunk(residue)
		all.add(n.rebind(part, before, after, chunk, same))
	}
	switch {
	case typ.Kind == schema.Struct:
		old, fresh := make([]string, len(typ.Fields)), make([]string, len(typ.Fields)) // carried fields come last
		copy(old, shape.AppendFields(nil, before))
		copy(fresh, shape.AppendFields(nil, after))
		for i := range typ.Fields {
			if f := &typ.Fields[i]; n.hasChunk(typ, f) {
				next(f.Type, old[i], fresh[i])
			}
		}
		return all.residue(nil)
	case typ.Kind != schema.Array && (before[0] == 0 || after[0] == 0):
		return residue
	case typ.Kind == schema.Pointer:
		return n.rebind(typ.Elem, before[1:], after[1:], residue, same)
	case typ.Kind != schema.Array && !same && !n.sameValue(n.own[typ], before, after):
		return residue
	case typ.Kind == schema.JSON:
		content, _, _ := rowcodec.CutContent(schema.JSON, after)
		return jsondiff.Rebind(content, residue)
	}
	var digest string
	if typ.Kind != schema.Array {
		if len(residue) < digestSize || residue[:digestSize] != digestOf(shape, before) {
			return residue
		}
		digest, residue, same = digestOf(shape, after), residue[digestSize:], true
	}
	_, old := cutElements(shape, before)
	_, fresh := cutElements(shape, after)
	for i := range old {
		next(typ.Elem, old[i], fresh[i])
	}
	return all.residue(func() string { return digest })
}

// sameValue reports whether the program reads two values of a stored type as one.
func (n *nesting) sameValue(typ *schema.Type, a, b string) bool {
	typ = n.stored.Table.Resolve(typ)
	shape := n.stored.Shapes[typ]
	switch {
	case a == b:
		return true
	case typ.Kind.IsOpaque():
		first, firstIsZero, _ := rowcodec.CutContent(typ.Kind, a)
		second, secondIsZero, _ := rowcodec.CutContent(typ.Kind, b)
		same := n.stored.Readers[typ].Same
		return same != nil && !firstIsZero && !secondIsZero && same(first, second)
	case typ.Kind == schema.Struct:
		first, second := shape.AppendFields(nil, a), shape.AppendFields(nil, b)
		for i, f := range typ.Fields {
			if !n.sameValue(f.Type, first[i], second[i]) {
				return false
			}
		}
		return true
	case typ.Elem == nil:
		return digestOf(shape, a) == digestOf(shape, b)
	case typ.Kind != schema.Array && (a[0] == 0 || b[0] == 0):
		return false
	case typ.Kind == schema.Pointer:
		return n.sameValue(typ.Elem, a[1:], b[1:])
	}
	firstKeys, first := cutElements(shape, a)
	secondKeys, second := cutElements(shape, b)
	return slices.EqualFunc(firstKeys, secondKeys, func(a, b string) bool { return n.sameValue(typ.Key, a, b) }) &&
		slices.EqualFunc(first, second, func(a, b string) bool { return n.sameValue(typ.Elem, a, b) })
}

// cutElements returns the parts of an array, slice or map that is not nil. Only a map has keys.
func cutElements(shape *rowcodec.Shape, value string) (keys, elements []string) {
	count, rest := shape.Elements(value)
	for range count {
		if shape.Key != nil {
			value, rest = shape.Key.Cut(rest)
			keys = append(keys, value)
		}
		value, rest = shape.Elem.Cut(rest)
		elements = append(elements, value)
	}
	return keys, elements
}
