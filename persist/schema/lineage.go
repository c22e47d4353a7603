package schema

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
)

// A stored description says more than the declared one, so that an earlier release can open the table again:
//
//   - It has a Lineage, once it has been changed.
//   - A field that has been renamed has its Origin, which is the same in every release.
//   - The fields that the running release lacks are Carried. Those of the row itself follow its own fields and
//     the results of its methods, where the program's decoder never looks. The values of nested ones are
//     gathered in one last field, NestedField.
//   - The references that the running release lacks have indexes that are Carried.

// A Lineage is what a store remembers of the descriptions that a table has had since its version last rose.
type Lineage struct {
	// Releases has, for the Digest of each, the origins of its fields by their paths in Table.Fields.
	Releases map[string]map[string]string `json:"releases"`
	// Newest is the description that the table has been rolled back from, if it has.
	Newest *Table `json:"newest,omitempty"`
	// Whole, if rows have a NestedField, describes them with the carried fields in their places. It has only types.
	Whole *Table `json:"whole,omitempty"`
	// KeepsHistory says that Table.History is another release's.
	KeepsHistory bool `json:"keepsHistory,omitempty"`
}

// NestedField names the bytes that hold a row's carried values from inside its other fields.
const NestedField = "(nested)"

// Fields yields every field of the table's types once, with a path that tells it from the others.
// The path of one inside a recursive type starts at that type's name.
func (t *Table) Fields() iter.Seq2[string, *Field] {
	return func(yield func(string, *Field) bool) {
		var walk func(prefix string, typ *Type) bool
		walk = func(prefix string, typ *Type) bool {
			if typ == nil {
				return true
			}
			for i := range typ.Fields {
				if f := &typ.Fields[i]; !yield(prefix+f.Name, f) || !walk(prefix+f.Name+".", f.Type) {
					return false
				}
			}
			return walk(prefix+MapKey+".", typ.Key) && walk(prefix, typ.Elem) && walk(prefix, typ.Plain)
		}
		more := walk("", t.Row)
		for _, name := range slices.Sorted(maps.Keys(t.Types)) {
			more = more && walk(name+":", t.Types[name])
		}
	}
}

// CopyWith returns a copy that shares no type with t. It calls edit on the copy of each type before that
// is filled with copies of its parts, so edit can leave fields out.
func (t *Table) CopyWith(edit func(*Type)) *Table {
	c := *t
	c.Types, c.Indexes = nil, slices.Clone(t.Indexes)
	var copyType func(*Type) *Type
	copyType = func(typ *Type) *Type {
		if typ == nil {
			return nil
		}
		out := *typ
		out.Fields = slices.Clone(typ.Fields)
		edit(&out)
		if _, done := c.Types[typ.Name]; typ.Kind == Ref && !done {
			if c.Types == nil {
				c.Types = map[string]*Type{}
			}
			c.Types[typ.Name] = nil // which ends the recursion
			c.Types[typ.Name] = copyType(t.Types[typ.Name])
		}
		out.Key, out.Elem, out.Plain = copyType(out.Key), copyType(out.Elem), copyType(out.Plain)
		for i := range out.Fields {
			out.Fields[i].Type = copyType(out.Fields[i].Type)
		}
		return &out
	}
	c.Row = copyType(t.Resolve(t.Row))
	return &c
}

// Copy returns a copy that shares no type with t.
func (t *Table) Copy() *Table { return t.CopyWith(func(*Type) {}) }

// WithoutCarried returns a copy that has only the running release's fields and indexes.
func (t *Table) WithoutCarried() *Table {
	own := t.CopyWith(func(typ *Type) {
		typ.Fields, typ.Carries = slices.DeleteFunc(typ.Fields, func(f Field) bool { return f.Carried }), false
	})
	own.Indexes = slices.DeleteFunc(own.Indexes, func(x Index) bool { return x.Carried })
	if t.IsCarried(t.Revision) {
		own.Revision = nil
	}
	if t.Lineage != nil && t.Lineage.KeepsHistory {
		own.History = 0
	}
	own.Lineage = nil
	return own
}

// IsCarried reports whether a path starts at a carried field of the row.
func (t *Table) IsCarried(path []string) bool {
	return len(path) > 0 && slices.ContainsFunc(t.Resolve(t.Row).Fields, func(f Field) bool { return f.Carried && f.Name == path[0] })
}

// Declared returns a stored description as the running release declares it.
func (t *Table) Declared() *Table {
	if t.Lineage == nil {
		return t
	}
	return t.WithoutCarried().CopyWith(func(typ *Type) {
		typ.Zero = nil
		for i := range typ.Fields {
			typ.Fields[i].Origin = ""
		}
	})
}

// Whole returns a stored description with every carried field in its place, and no NestedField.
func (t *Table) Whole() *Table {
	if t.Lineage == nil || t.Lineage.Whole == nil {
		return t
	}
	whole, lineage := *t, *t.Lineage
	whole.Row, whole.Types, whole.Lineage, lineage.Whole = lineage.Whole.Row, lineage.Whole.Types, &lineage, nil
	return &whole
}

// Carrying lists, for people, what the table keeps for other releases than the running one.
func (t *Table) Carrying() (what []string) {
	if t.Lineage == nil {
		return nil
	}
	for path, f := range t.Whole().Fields() {
		inner := f.Type
		for inner.Elem != nil {
			inner = inner.Elem
		}
		if f.Carried {
			what = append(what, strings.TrimRight(path, "'"))
		} else if inner.Carries {
			what = append(what, path+".*")
		}
	}
	for _, x := range t.Indexes {
		if x.Carried && !t.IsCarried(x.Fields[0]) {
			what = append(what, x.ReferenceName())
		}
	}
	if t.Lineage.KeepsHistory && t.History > 0 {
		what = append(what, "history")
	}
	return what
}

// ReferenceName is what AllowDrop calls an index's reference, after the table's name.
func (x Index) ReferenceName() string {
	return strings.TrimRight(cmp.Or(x.RefName, x.Name), "'") + ".ref"
}

// Digest identifies the release that declares a description. It is the same whatever the tables are called,
// since they can be renamed under it, and however the generator packs the types.
func (t *Table) Digest() string {
	plain := t.Declared().CopyWith(func(typ *Type) {
		typ.Sparse, typ.Framed = false, false
		typ.forgetGoJSON()
	})
	plain.Name, plain.Program = "", ""
	for i := range plain.Indexes {
		if x := &plain.Indexes[i]; x.Ref != "" {
			x.Ref, x.RefKinds = "some table", nil
		}
	}
	text, _ := json.Marshal(plain) // it is a tree of strings and numbers
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// HasHad reports whether a stored table has a declared description, or has had it since its version last rose.
func (t *Table) HasHad(declared *Table) bool {
	digest := declared.Digest()
	if t.Lineage != nil {
		if _, ok := t.Lineage.Releases[digest]; ok {
			return true
		}
	}
	return t.Digest() == digest
}
