// Package fieldwalk finds fields in a table's description. A field is identified by its address there.
package fieldwalk

import (
	"iter"
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// All yields every field inside one of a table's types, however deep, with the names that lead to it.
// The fields of a recursive type come once.
func All(table *schema.Table, root *schema.Type) iter.Seq2[[]string, *schema.Field] {
	return func(yield func([]string, *schema.Field) bool) {
		seen := map[*schema.Type]bool{}
		var walk func(path []string, typ *schema.Type) bool
		walk = func(path []string, typ *schema.Type) bool {
			for part := range Parts(table, typ) {
				if seen[part] {
					continue
				}
				seen[part] = true
				for i := range part.Fields {
					f := &part.Fields[i]
					inner := append(slices.Clip(path), f.Name)
					if !yield(inner, f) || !walk(inner, f.Type) {
						return false
					}
				}
			}
			return true
		}
		walk(nil, root)
	}
}

// Parts yields a type, and the keys and elements inside it, as far as the next structs.
func Parts(table *schema.Table, typ *schema.Type) iter.Seq[*schema.Type] {
	parts := []*schema.Type{table.Resolve(typ)}
	for i := 0; i < len(parts); i++ {
		for _, inner := range []*schema.Type{parts[i].Key, parts[i].Elem} {
			if inner != nil && !slices.Contains(parts, table.Resolve(inner)) {
				parts = append(parts, table.Resolve(inner))
			}
		}
	}
	return slices.Values(parts)
}

// named returns the fields that a name selects in the structs that typ is or holds: their own,
// or else those of the structs that they embed.
func named(table *schema.Table, typ *schema.Type, name string) []*schema.Field {
	seen := map[*schema.Type]bool{}
	for level := []*schema.Type{typ}; len(level) > 0; {
		var found []*schema.Field
		var embedded []*schema.Type
		for _, outer := range level {
			for part := range Parts(table, outer) {
				for i := range part.Fields {
					if f := &part.Fields[i]; f.Name == name {
						found = append(found, f)
					} else if f.Embedded && !seen[f.Type] {
						seen[f.Type], embedded = true, append(embedded, f.Type)
					}
				}
			}
		}
		if found != nil {
			return found
		}
		level = embedded
	}
	return nil
}

// At returns the fields at the end of a path of names from the row.
func At(table *schema.Table, path []string) []*schema.Field {
	fields := []*schema.Field{{Type: table.Row}}
	for _, name := range path {
		var next []*schema.Field
		for _, f := range fields {
			next = append(next, named(table, f.Type, name)...)
		}
		fields = next
	}
	return fields
}

// follow returns the fields that a path leads through, and the type of the values at its end.
func follow(table *schema.Table, path []string) (through []*schema.Field, typ *schema.Type) {
	typ = table.Resolve(table.Row)
	for _, name := range path {
		switch fields := named(table, typ, name); {
		case name == schema.MapKey && typ.Key != nil:
			typ = typ.Key
		case name == schema.MapValue && typ.Elem != nil:
			typ = typ.Elem
		case len(fields) > 0:
			through, typ = append(through, fields...), fields[0].Type
		}
		for part := range Parts(table, typ) {
			typ = part
			if typ.Kind != schema.Pointer && typ.Kind != schema.Slice {
				break
			}
		}
	}
	return through, typ
}

// Along returns the fields that the path of an index's field leads through.
func Along(table *schema.Table, path []string) []*schema.Field {
	through, _ := follow(table, path)
	return through
}

// KeyType returns the type of the values that one field of an index has.
func KeyType(table *schema.Table, path []string) *schema.Type {
	_, typ := follow(table, path)
	return typ
}

// Reads reports whether an index's keys hold any of a set of fields, or any part of one.
func Reads(table *schema.Table, index schema.Index, set map[*schema.Field]bool) bool {
	return slices.ContainsFunc(index.Fields, func(path []string) bool { return Touches(table, path, set) })
}

// Touches reports whether a path leads through one of a set of fields, or to a value that holds one.
func Touches(table *schema.Table, path []string, set map[*schema.Field]bool) bool {
	through, last := follow(table, path)
	return slices.ContainsFunc(through, func(f *schema.Field) bool { return set[f] }) || Holds(table, last, set)
}

// Holds reports whether one of a set of fields is anywhere inside a type.
func Holds(table *schema.Table, typ *schema.Type, set map[*schema.Field]bool) bool {
	for _, f := range All(table, typ) {
		if set[f] {
			return true
		}
	}
	return false
}

// Remove takes a field out of a description. The fields after it in its struct get new addresses.
func Remove(table *schema.Table, field *schema.Field) {
	holders := []*schema.Type{table.Resolve(table.Row)}
	for _, f := range All(table, table.Row) {
		holders = slices.AppendSeq(holders, Parts(table, f.Type))
	}
	for _, holder := range holders {
		for i := range holder.Fields {
			if &holder.Fields[i] == field {
				holder.Fields = slices.Delete(holder.Fields, i, i+1)
				return
			}
		}
	}
}
