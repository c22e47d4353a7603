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
	Path     []*Field // from the row
	Type     *Type    // of the key itself, past any pointers, nullable structs, slice or map
	Lookup   *Type    // what a look-up takes
	Parts    []Part
	Optional bool // some rows have no value

	listed     string   // as the clause lists it
	side       string   // of a map: schema.MapKey or schema.MapValue
	collection []*Field // the path to the slice or map that it is in
	gaps       []string // a name for each thing on the way that can be nil or empty
	nilable    bool     // keepnil has something to keep
	extracted  bool     // it is read from an extract
	modified   bool     // it is a nullable time with a modifier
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
	names := pathNames(k.Path)
	if k.extracted {
		names[0] += "()"
	}
	if k.side != "" {
		return append(names, k.side)
	}
	return names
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

func samePath(p, q []*Field) bool {
	return slices.EqualFunc(p, q, func(f, g *Field) bool { return f.Var == g.Var })
}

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
	inOwner, _ := fieldsNamed(owner, path, names[0])
	inRow, _ := fieldsNamed(table.Row, nil, names[0])
	if len(inOwner) == 0 && (len(inRow) > 0 || len(b.fieldsInside(owner, path, names[0])) == 0) {
		owner, path = table.Row, nil
	}
	for i, name := range names {
		ownerName := cmp.Or(strings.Join(names[:i], "."), table.Struct.Name())
		if last := len(path) - 1; i > 0 {
			path = append(path[:last:last], b.enter(path[:last], path[last]))
			owner = structBehind(path[last].Type)
		}
		if owner.Kind != schema.Struct {
			if !b.unstorable(owner) { // which is reported at the field
				b.mistakes.Add(d.pos, "%s is not stored as a struct, so no path leads into it; %s", ownerName, methodAdvice(table, d, listed))
			}
			return nil
		}
		if b.isBehindGetter(owner, path, name) {
			b.mistakes.Add(d.pos, "%s has %s only through Get%[2]s(), as in a oneof or an opaque message, and no path leads there; %s",
				ownerName, name, methodAdvice(table, d, listed))
			return nil
		}
		path = b.lookUp(d, owner, ownerName, path, name)
		if path == nil {
			return nil
		}
	}
	return path
}

// isBehindGetter reports whether a struct has a getter of a name, as a protobuf message does, and no such field.
func (b *builder) isBehindGetter(owner *Type, prefix []*Field, name string) bool {
	found, _ := fieldsNamed(owner, prefix, name)
	return len(found) == 0 && len(b.fieldsInside(owner, prefix, name)) == 0 && b.method(owner.Go, "Get"+name) != nil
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
	if len(found) == 0 || isExtracted(prefix) {
		found = b.fieldsInside(owner, prefix, name)
	}
	switch {
	case len(found) == 0 && (owner.problem != "" || slices.Contains(owner.unreachable, name)): // reported at the field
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
			declared, key.Optional, key.gaps = declared.Elem, true, methodGaps(table, f)
		}
		target, indirect := pointee(declared)
		name := strings.Join(pathNames(key.Path[:i+1]), ".")
		if indirect {
			key.gaps = append(key.gaps, "*"+name)
		}
		if target.Kind == schema.Slice && key.collection == nil {
			key.collection, key.nilable, declared = key.Path[:i+1], d.keepEmpty, target.Elem
			key.gaps = append(key.gaps, name+"[]")
			if _, indirect = pointee(declared); indirect {
				key.gaps = append(key.gaps, "*"+name+"[]")
			}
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
	key.collection, key.nilable, key.side = key.Path, d.keepEmpty, schema.MapKey
	key.gaps = slices.Clip(append(key.gaps, key.listed+"[]"))
	keys := b.checkedKey(table, d, key, pairs.Key)
	key.side = schema.MapValue
	if value, culprit := b.typedKey(d, key, pairs.Elem); keys != nil && culprit == nil {
		keys = append(keys, value)
	}
	return keys
}

// typedKey gives a key the type that it is declared with, or returns the type inside that is no key.
func (b *builder) typedKey(d declaration, key Key, declared *Type) (_ Key, culprit *Type) {
	// A primary key is never null, so it takes such a struct whole, as do the keys that refer to it.
	if nullable := withModifier(declared); nullable != nil && d.Kind != tag.Primary && d.Ref == "" {
		declared, key.modified = nullable, true
	}
	var ownNil bool
	key.Type, ownNil = pastNils(declared)
	if target, _ := pointee(declared); ownNil && (key.side != "" || target != key.Type) {
		key.gaps = append(key.gaps, key.listed+key.side)
	}
	key.nilable = key.nilable || ownNil
	key.Optional = key.Optional || key.nilable || key.collection != nil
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
	if culprit == nil && isExtracted(key.Path) && slices.ContainsFunc(Reachable(declared), b.unstorable) {
		culprit = declared
	}
	return key, culprit
}

func (b *builder) checkedKey(table *Table, d declaration, key Key, declared *Type) []Key {
	key, culprit := b.typedKey(d, key, declared)
	last := key.Path[len(key.Path)-1]
	switch {
	case culprit != nil && last.isMethod():
		b.mistakes.Add(d.pos, "%s returns %s, which cannot be a key; return a number, a string or another key type, or a slice of them",
			key.listed, b.spell(last.Type.Elem.Go))
	case culprit != nil && b.unstorable(culprit) && !isExtracted(key.Path): // reported at the field
	case culprit != nil && culprit.Plain != nil:
		b.mistakes.Add(d.pos, "field %s has store=marshaler, and an index would hold its plain value; take it out of the key, or write store=plain", key.listed)
	case culprit != nil:
		b.mistakes.Add(d.pos, "field %s of type %s cannot be a key; %s", key.listed, b.spell(last.Var.Type()), methodAdvice(table, d, key.listed))
	case d.Kind == tag.Primary && (key.collection != nil || slices.ContainsFunc(key.Parts, func(part Part) bool { return part.Marked })):
		b.mistakes.Add(d.pos, "field %s can repeat or have a nil inside, and a row needs exactly one primary key; make it a plain value", key.listed)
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
