package schema

import (
	"errors"
	"maps"
	"slices"
)

// CheckLineage fails unless the descriptions in a stored table's Lineage can be walked, and its Whole
// agrees with the table's own types. The other methods that read a Lineage assume both.
func (t *Table) CheckLineage() error {
	if t.Lineage == nil {
		return nil
	}
	for _, table := range []*Table{t, t.Lineage.Newest, t.Lineage.Whole} {
		if table != nil && !table.isComplete() {
			return errors.New("a description of its releases lacks a type")
		}
	}
	if whole := t.Lineage.Whole; whole != nil && !t.isSplitFrom(whole) {
		return errors.New("the description of its carried fields does not match that of its rows")
	}
	return nil
}

// isComplete reports whether the row is a struct, and every type has the parts that its kind needs, and no others.
func (t *Table) isComplete() bool {
	var complete func(*Type) bool
	complete = func(typ *Type) bool {
		if typ == nil || typ.Kind == Ref && (t.Types[typ.Name] == nil || t.Types[typ.Name].Kind == Ref) {
			return false
		}
		part := func(inner *Type, needed bool) bool { return needed && complete(inner) || !needed && inner == nil }
		hasElem := typ.Kind == Array || typ.Kind == Slice || typ.Kind == Map || typ.Kind == Pointer
		return part(typ.Key, typ.Kind == Map) && part(typ.Elem, hasElem) && part(typ.Plain, typ.Plain != nil) &&
			(!typ.Carries || typ.Kind == JSON) &&
			!slices.ContainsFunc(typ.Fields, func(f Field) bool { return typ.Kind != Struct || !complete(f.Type) })
	}
	for _, typ := range t.Types {
		if !complete(typ) {
			return false
		}
	}
	return complete(t.Row) && t.Resolve(t.Row).Kind == Struct
}

// isSplitFrom reports whether t has the types of whole, with a NestedField in place of the carried fields
// that are inside others.
func (t *Table) isSplitFrom(whole *Table) bool {
	fields := t.Row.Fields
	last := len(fields) - 1
	if last < 0 || fields[last].Name != NestedField || !fields[last].Carried || fields[last].Type.Kind != Bytes {
		return false
	}
	types := maps.Clone(whole.Types) // of which some may be only for the nested fields
	maps.DeleteFunc(types, func(name string, _ *Type) bool { return t.Types[name] == nil })
	return slices.EqualFunc(fields[:last], whole.Row.Fields, isOwnField) && maps.EqualFunc(t.Types, types, isOwnPart)
}

func isOwnField(own, whole Field) bool {
	return own.Name == whole.Name && own.Carried == whole.Carried && isOwnPart(own.Type, whole.Type)
}

// isOwnPart reports whether own is whole without the carried fields that end its structs.
func isOwnPart(own, whole *Type) bool {
	if own == nil || whole == nil {
		return own == whole
	}
	fields := whole.Fields
	for len(fields) > 0 && fields[len(fields)-1].Carried {
		fields = fields[:len(fields)-1]
	}
	return own.Kind == whole.Kind && SameCode(own, whole) && own.Len == whole.Len && own.Sparse == whole.Sparse && own.Framed == whole.Framed &&
		isOwnPart(own.Key, whole.Key) && isOwnPart(own.Elem, whole.Elem) && isOwnPart(own.Plain, whole.Plain) &&
		!slices.ContainsFunc(fields, func(f Field) bool { return f.Carried }) && slices.EqualFunc(own.Fields, fields, isOwnField)
}
