package model

import (
	"go/types"
	"slices"

	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

// A key may lie inside a protobuf message or a codec's value, whose bytes only Go code can read. So the
// row ends in an extract of the field that holds it: a copy with only the fields on the way to such keys.
// An extract of Msg is stored as the result of a method Msg() would be, and is kept up to date like one.

// An Extract is that copy of one of the row's fields.
type Extract struct {
	Of    *Field
	Field *Field // named as a method, and a pointer that is never nil
}

// isClosed reports whether a path that goes on from t enters a message or a codec's value.
func isClosed(t *Type) bool {
	t = structBehind(t)
	return t.Kind == schema.Proto || t.Kind == schema.Codec || t.Generic
}

func isExtracted(path []*Field) bool {
	return slices.ContainsFunc(path, func(f *Field) bool { return f.opened })
}

// enter returns f, which follows path, in a form that the path can go on from.
func (b *builder) enter(path []*Field, f *Field) *Field {
	if f.opened || !isExtracted(path) && !isClosed(f.Type) {
		return f
	}
	if b.opened[f] == nil {
		b.opened[f] = &Field{Var: f.Var, Tag: f.Tag, Type: b.open(f.Var.Type(), 0), opened: true}
	}
	return b.opened[f]
}

// open describes a Go type down to its first struct, of which it takes the fields that generated code can read.
func (b *builder) open(goType types.Type, depth int) *Type {
	t := &Type{Go: goType, Partial: true}
	if depth > schema.MaxDepth {
		return t
	}
	switch u := goType.Underlying().(type) {
	case *types.Pointer:
		t.Kind, t.Elem = schema.Pointer, b.open(u.Elem(), depth+1)
	case *types.Slice:
		t.Kind, t.Elem = schema.Slice, b.open(u.Elem(), depth+1)
	case *types.Struct:
		b.fillStruct(t, u)
		t.unreachable = nil
	}
	return t
}

// fieldsInside is fieldsNamed for a name that only an embedded message or codec's value has.
func (b *builder) fieldsInside(owner *Type, prefix []*Field, name string) (found [][]*Field) {
	for _, f := range slices.Concat(owner.Fields, owner.unstored) {
		if f.Var.Name() == name {
			found = append(found, append(slices.Clip(prefix), f))
		}
		repeats := slices.ContainsFunc(prefix, func(outer *Field) bool { return outer.Var == f.Var })
		if f.Type != nil && f.Var.Embedded() && !repeats {
			f = b.enter(prefix, f)
			inner, _ := pointee(f.Type)
			found = append(found, b.fieldsInside(inner, append(slices.Clip(prefix), f), name)...)
		}
	}
	slices.SortStableFunc(found, func(p, q []*Field) int { return len(p) - len(q) })
	return found
}

// extractKeys moves those of an index's keys that need it to the table's extracts. Keys in one slice pair up by
// element, so a key goes with any other that starts at the same field.
func (b *builder) extractKeys(table *Table, keys []Key) {
	for i := range keys {
		key, root := &keys[i], keys[i].Path[0]
		key.extracted = slices.ContainsFunc(keys, func(k Key) bool { return k.Path[0].Var == root.Var && isExtracted(k.Path) })
		if !key.extracted {
			continue
		}
		n := slices.IndexFunc(table.Extracts, func(x *Extract) bool { return x.Of.Var == root.Var })
		if n < 0 {
			pointer := &Type{Kind: schema.Pointer, Go: types.NewPointer(root.Var.Type()), Partial: true}
			field := &Field{Var: types.NewField(root.Var.Pos(), b.pkg.Types, root.Var.Name()+"()", pointer.Go, false), Type: pointer}
			n, table.Extracts = len(table.Extracts), append(table.Extracts, &Extract{root, field})
		}
		leaf := key.Path[len(key.Path)-1].Type
		if key.side == schema.MapKey && (i+1 == len(keys) || keys[i+1].side != schema.MapValue) {
			leaf = withoutValues(leaf)
		}
		pointer := table.Extracts[n].Field.Type
		pointer.Elem = graft(pointer.Elem, key.Path, leaf)
	}
}

// withoutValues returns a map, or a pointer to one, that stores only its keys.
func withoutValues(t *Type) *Type {
	out := &Type{Kind: t.Kind, Go: t.Go, Key: t.Key, Partial: true, Elem: &Type{Kind: schema.Struct, Go: t.Elem.Go, Partial: true}}
	if t.Kind == schema.Pointer {
		out.Elem = withoutValues(t.Elem)
	}
	return out
}

// graft adds a path to the extract of its first field, which is nil so far if no key has used it. It ends in leaf.
func graft(extract *Type, path []*Field, leaf *Type) *Type {
	switch {
	case len(path) == 1:
		return leaf
	case extract == nil:
		extract = outline(path[0].Type)
	case !extract.Partial: // another key has taken all of it
		return extract
	}
	s := structBehind(extract)
	i := slices.IndexFunc(s.Fields, func(f *Field) bool { return f.Var == path[1].Var })
	if i < 0 {
		i, s.Fields = len(s.Fields), append(s.Fields, &Field{Var: path[1].Var, Tag: tag.Tag{Hidden: path[1].Tag.Hidden}})
	}
	s.Fields[i].Type = graft(s.Fields[i].Type, path[1:], leaf)
	return extract
}

// outline copies the pointers and the slice that lead to a struct, and the struct without its fields.
func outline(t *Type) *Type {
	out := &Type{Kind: t.Kind, Go: t.Go, Partial: true}
	if t.Kind != schema.Struct {
		out.Elem = outline(t.Elem)
	}
	return out
}
