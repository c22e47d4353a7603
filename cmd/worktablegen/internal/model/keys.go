package model

import (
	"cmp"
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

// A Key is one field of an index, and one step of a query. A map makes two.
type Key struct {
	Path   []*Field // from the row
	Type   *Type    // of the key itself, past any pointers, nullable structs, slice or map
	Lookup *Type    // what a look-up takes
	Parts  []Part

	listed     string   // as the clause lists it
	side       string   // of a map: schema.MapKey or schema.MapValue
	collection []*Field // the path to the slice or map that it is in
	optional   bool     // some rows have no value
	nilable    bool     // keepnil has something to keep
}

// Name returns the name that the key has in generated code: the names that the clause lists, joined.
func (k Key) Name() string {
	name := strings.TrimSuffix(k.listed, "()")
	if strings.Contains(name, ".") {
		name = joined(name)
	}
	if k.side != "" {
		name += Title(strings.Trim(k.side, "()"))
	}
	return name
}

// joined makes one exported name of A.b.C or M().
func joined(listed string) (name string) {
	for segment := range strings.SplitSeq(strings.TrimSuffix(listed, "()"), ".") {
		name += Title(segment)
	}
	return name
}

// described returns the key's path in a description.
func (k Key) described() []string {
	if k.side != "" {
		return append(pathNames(k.Path), k.side)
	}
	return pathNames(k.Path)
}

func pathNames(path []*Field) (names []string) {
	for _, f := range path {
		names = append(names, f.Var.Name())
	}
	return names
}

// keys returns the fields of an index, or nil once it has reported what is wrong with them.
func (b *builder) keys(table *Table, d declaration) (keys []Key) {
	if len(d.Fields) == 0 && d.field.Type == nil {
		b.mistakes.Add(d.pos, "a blank field is not stored; name the fields, as in %s=A+B", d.Kind)
		return nil
	}
	var paths [][]*Field
	complete := true
	for _, listed := range d.listed() {
		var found []Key
		path := b.path(table, d, listed)
		switch {
		case path == nil:
		case slices.ContainsFunc(paths, func(earlier []*Field) bool { return samePath(earlier, path) }):
			b.mistakes.Add(d.pos, "%s is in the key twice; remove one", listed)
		default:
			found = b.keysAt(table, d, Key{Path: path, listed: listed})
		}
		paths, keys, complete = append(paths, path), append(keys, found...), complete && found != nil
	}
	if !complete {
		return nil
	}
	return keys
}

func samePath(p, q []*Field) bool { return slices.Equal(p, q) }

// path returns the fields that lead to what a clause lists, or nil once it has reported why none do.
func (b *builder) path(table *Table, d declaration, listed string) []*Field {
	if len(d.Fields) == 0 {
		return append(slices.Clip(d.prefix), d.field)
	}
	if strings.HasSuffix(listed, "()") {
		return b.methodPath(table, d, listed)
	}
	names := strings.Split(listed, ".")
	// The first name is looked for in the struct that carries the clause, and then in the row.
	owner, path := d.owner, d.prefix
	if found, _ := fieldsNamed(owner, path, names[0]); len(found) == 0 {
		owner, path = table.Row, nil
	}
	for i, name := range names {
		ownerName := cmp.Or(strings.Join(names[:i], "."), table.Struct.Name())
		if i > 0 {
			owner = structBehind(path[len(path)-1].Type)
		}
		if owner.Kind != schema.Struct {
			if !b.unstorable(owner) { // which is reported at the field
				b.mistakes.Add(d.pos, "%s is not stored as a struct, so no path leads into it; %s", ownerName, methodAdvice(table, d, listed))
			}
			return nil
		}
		path = b.lookUp(d, owner, ownerName, path, name)
		if path == nil {
			return nil
		}
	}
	return path
}

// structBehind goes through the pointers and slices that a path does not name.
func structBehind(t *Type) *Type {
	t, _ = pointee(t)
	if t.Kind == schema.Slice {
		t, _ = pointee(t.Elem)
	}
	return t
}

// fieldsNamed returns the paths to the fields of that name in a struct and in those embedded in it,
// the shortest first, and the names of all that are stored.
func fieldsNamed(owner *Type, prefix []*Field, name string) (found [][]*Field, stored []string) {
	walkEmbedded(owner, nil, func(_ *Type, inner []*Field, f *Field) {
		if f.Type != nil {
			stored = append(stored, f.Var.Name())
		}
		if f.Var.Name() == name {
			found = append(found, slices.Concat(prefix, inner, []*Field{f}))
		}
	})
	slices.SortStableFunc(found, func(p, q []*Field) int { return cmp.Compare(len(p), len(q)) })
	return found, stored
}

// lookUp finds a field as a selector would.
func (b *builder) lookUp(d declaration, owner *Type, ownerName string, prefix []*Field, name string) []*Field {
	found, stored := fieldsNamed(owner, prefix, name)
	switch {
	case len(found) == 0 && owner.problem != "": // reported at the field
	case len(found) == 0 && len(prefix) == 0 && b.method(owner.Go, name) != nil:
		b.mistakes.Add(d.pos, "%s is a method of %s; write %[1]s()", name, ownerName)
	case len(found) == 0:
		b.mistakes.Add(d.pos, "%s has no field %s; %s", ownerName, name,
			diag.Suggest(name, stored, "name its own fields or those of an embedded struct"))
	case len(found) > 1 && len(found[0]) == len(found[1]):
		b.mistakes.Add(d.pos, "two structs embedded in %s have a field %s; say which, as in %s", ownerName, name, strings.Join(pathNames(found[0]), "."))
	case found[0][len(found[0])-1].Type == nil:
		b.mistakes.Add(d.pos, `field %s is not stored, so it cannot be in a key; remove its wt:"-", or take it out of the key`, name)
	default:
		return found[0]
	}
	return nil
}

// keysAt completes a key that has only its path. A map gives a second one if its values are keys.
func (b *builder) keysAt(table *Table, d declaration, key Key) []Key {
	var declared *Type // the type at the end of the path so far, with its pointers
	for i, f := range key.Path {
		declared = f.Type
		if f.isMethod() {
			declared, key.optional = declared.Elem, true
		}
		target, indirect := pointee(declared)
		if target.Kind == schema.Slice && key.collection == nil {
			key.collection, key.nilable, declared = key.Path[:i+1], false, target.Elem
			_, indirect = pointee(declared)
		} else if target.Kind == schema.Slice || target.Kind == schema.Map && key.collection != nil {
			b.mistakes.Add(d.pos, "%s lies in more than one slice or map; %s", key.listed, methodAdvice(table, d, key.listed))
			return nil
		}
		key.nilable = key.nilable || indirect
	}
	pairs, _ := pointee(declared)
	if pairs.Kind != schema.Map || key.collection != nil {
		return b.checkedKey(table, d, key, declared)
	}
	key.collection, key.nilable, key.side = key.Path, false, schema.MapKey
	keys := b.checkedKey(table, d, key, pairs.Key)
	key.side = schema.MapValue
	if value, culprit := b.typedKey(d, key, pairs.Elem); keys != nil && culprit == nil {
		keys = append(keys, value)
	}
	return keys
}

// typedKey gives a key the type that it is declared with, or returns the type inside that is no key.
func (b *builder) typedKey(d declaration, key Key, declared *Type) (_ Key, culprit *Type) {
	var ownNil bool
	key.Type, ownNil = pastNils(declared)
	key.nilable = key.nilable || ownNil
	key.optional = key.optional || key.nilable || key.collection != nil
	marked := d.KeepNil && key.nilable
	switch {
	case marked && ownNil:
		key.Lookup = declared
	case marked || key.Type.IsBigInt() && declared.Kind == schema.Pointer:
		key.Lookup = b.describe(types.NewPointer(key.Type.Go))
	default:
		key.Lookup = key.Type
	}
	key.Parts, culprit = keyParts(key.Type, marked)
	return key, culprit
}

func (b *builder) checkedKey(table *Table, d declaration, key Key, declared *Type) []Key {
	key, culprit := b.typedKey(d, key, declared)
	last := key.Path[len(key.Path)-1]
	switch {
	case culprit != nil && last.isMethod():
		b.mistakes.Add(d.pos, "%s returns %s, which cannot be a key; return a number, a string or another key type, or a slice of them",
			key.listed, b.spell(last.Type.Elem.Go))
	case culprit != nil && b.unstorable(culprit): // reported at the field
	case culprit != nil:
		b.mistakes.Add(d.pos, "field %s of type %s cannot be a key; %s", key.listed, b.spell(last.Var.Type()), methodAdvice(table, d, key.listed))
	case d.Kind == tag.Primary && (key.optional || slices.ContainsFunc(key.Parts, func(part Part) bool { return part.Marked })):
		b.mistakes.Add(d.pos, "field %s can be nil or repeat, and a row needs exactly one primary key; make it a plain value", key.listed)
	default:
		return []Key{key}
	}
	return nil
}

// methodAdvice shows the method that can stand in for what a clause lists.
func methodAdvice(table *Table, d declaration, listed string) string {
	name := joined(listed) + "Key()"
	method := fmt.Sprintf("func (r *%s) %s K, where K is a number, a string or a slice of them", table.Struct.Name(), name)
	if d.Kind == tag.Primary {
		return fmt.Sprintf("make another field the pk, write %s, and add the clause unique=%s", method, name)
	}
	return fmt.Sprintf("write %s, and list that instead, as in %s=%s", method, d.Kind, name)
}
