package model

import (
	"go/types"
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/tag"
	"github.com/worktable/worktable/persist/schema"
)

// Nullable returns the paths to the Valid field and to the value of a struct that has only those two,
// or only embeds such a struct. For any other type they are nil.
func (t *Type) Nullable() (valid, value []*Field) {
	wrappers, inner := t.unwrapped()
	fields := slices.DeleteFunc(slices.Clone(inner.Fields), func(f *Field) bool { return t.Modifier != nil && f == t.Modifier[len(wrappers)] })
	i := slices.IndexFunc(fields, func(f *Field) bool { return f.Var.Name() == "Valid" && f.Type.Kind == schema.Bool })
	if i < 0 || len(fields) != 2 {
		return nil, nil
	}
	return append(slices.Clip(wrappers), fields[i]), append(slices.Clip(wrappers), fields[1-i])
}

// unwrapped goes through structs that only embed another.
func (t *Type) unwrapped() (wrappers []*Field, inner *Type) {
	for len(t.Fields) == 1 && t.Fields[0].Var.Embedded() && len(wrappers) < maxNesting {
		wrappers, t = append(wrappers, t.Fields[0]), t.Fields[0].Type
	}
	return wrappers, t
}

// withModifier returns a copy of t that is nullable, if t has Valid, a time and a modifier, as pgx's times
// do, or points to such a struct. Otherwise it returns nil.
func withModifier(t *Type) *Type {
	marked := *t
	if target, _ := pointee(t); t.Kind == schema.Pointer && target.Kind == schema.Struct {
		if marked.Elem = withModifier(t.Elem); marked.Elem == nil {
			return nil
		}
		return &marked
	}
	wrappers, inner := t.unwrapped()
	i := slices.IndexFunc(inner.Fields, func(f *Field) bool { return schema.IsModifier(f.Var.Name(), f.Type.Kind) })
	if i < 0 {
		return nil
	}
	marked.Modifier = append(wrappers, inner.Fields[i])
	if _, value := marked.Nullable(); value == nil || value[len(value)-1].Type.Kind != schema.Time {
		return nil
	}
	return &marked
}

// pastNils goes through pointers and nullable structs, and reports whether there were any.
func pastNils(t *Type) (target *Type, nilable bool) {
	for range schema.MaxDepth {
		_, value := t.Nullable()
		switch {
		case value != nil:
			t = value[len(value)-1].Type
		case t.Kind == schema.Pointer:
			t = t.Elem
		default:
			return t, nilable
		}
		nilable = true
	}
	return t, nilable
}

// keepsEmpty reports whether keepnil gives a row with an empty slice or map a nil key. It does not in an index
// that starts with one and has a pointer to keep: no look-up of a value misses such a row.
func keepsEmpty(d declaration, keys []Key) bool {
	return d.KeepNil && slices.ContainsFunc(keys, func(key Key) bool { return key.collection != nil }) &&
		(keys[0].collection == nil || !slices.ContainsFunc(keys, func(key Key) bool { return key.nilable }))
}

// methodGaps names the embedded pointers that the method behind a derived field is promoted through.
func methodGaps(table *Table, f *Field) (gaps []string) {
	var path []string
	for _, via := range table.Methods[slices.IndexFunc(table.Methods, func(m *Method) bool { return m.Field == f })].Via {
		path = append(path, via.Name())
		if _, isPointer := types.Unalias(via.Type()).(*types.Pointer); isPointer {
			gaps = append(gaps, "*"+strings.Join(path, "."))
		}
	}
	return gaps
}

// checkNils asks about an index in which a look-up by the first field would miss rows that have it.
func (b *builder) checkNils(d declaration, x *Index) {
	switch optional := slices.ContainsFunc(x.Keys, func(key Key) bool { return len(key.gaps) > 0 }); {
	case d.KeepNil && d.OmitNil:
		b.mistakes.Add(d.pos, "index %s has both keepnil and omitnil; remove one", x.Name)
	case d.KeepNil && !slices.ContainsFunc(x.Keys, func(key Key) bool { return key.nilable }):
		b.mistakes.Add(d.pos, "index %s has no pointer, nullable struct, slice or map; remove keepnil", x.Name)
	case d.OmitNil && !optional:
		b.mistakes.Add(d.pos, "index %s has nothing that can be nil or empty; remove omitnil", x.Name)
	case d.KeepNil || d.OmitNil || d.Kind == tag.Primary:
	default:
		for _, key := range x.Keys[1:] {
			if slices.ContainsFunc(key.gaps, func(gap string) bool { return !slices.Contains(x.Keys[0].gaps, gap) }) {
				b.mistakes.Add(d.pos, "in index %s, %s can be nil or empty, and a look-up by %s alone would miss such a row; "+
					"add keepnil to keep it in the index, or omitnil to leave it out", x.Name, key.shown(), x.Keys[0].shown())
				return
			}
		}
	}
}

// shown names a key in a message.
func (k Key) shown() string {
	if k.side == "" {
		return k.listed
	}
	return "the " + strings.Trim(k.side, "()") + " of " + k.listed
}
