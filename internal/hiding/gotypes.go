package hiding

import (
	"reflect"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// A description says nothing of the inside of a value that is stored whole. This file looks there by reflection.

// reachable returns a type, and then every other type that its values can hold.
func reachable(root reflect.Type) []reflect.Type {
	types, seen := []reflect.Type{root}, map[reflect.Type]bool{root: true}
	add := func(t reflect.Type) {
		if !seen[t] {
			seen[t], types = true, append(types, t)
		}
	}
	for i := 0; i < len(types); i++ {
		switch t := types[i]; t.Kind() {
		case reflect.Map:
			add(t.Key())
			add(t.Elem())
		case reflect.Pointer, reflect.Slice, reflect.Array:
			add(t.Elem())
		case reflect.Struct:
			for f := range t.Fields() {
				add(f.Type)
			}
		}
	}
	return types
}

func hasHiddenTag(root reflect.Type) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune(";, ", r) }
	for _, t := range reachable(root) {
		for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
			if slices.Contains(strings.FieldsFunc(t.Field(i).Tag.Get("wt"), isSeparator), "hidden") {
				return true
			}
		}
	}
	return false
}

// hasRedactingPart reports whether a value that is stored whole holds, in full, one of a type that redacts itself.
func (p prober) hasRedactingPart(root reflect.Type, stored schema.Kind) bool {
	return slices.ContainsFunc(reachable(root)[1:], func(part reflect.Type) bool {
		if stored != schema.JSON {
			return stored != schema.Proto && p.redaction(part, "") != nil
		}
		// Package json has stored what the part prints, unless the part has JSON beside its text.
		return implements(part, jsonMarshaler) && p.redaction(part, schema.JSON) != nil && p.redaction(part, schema.Text) == nil
	})
}

// hasPath reports whether names lead from field to field of a type, through any pointers, slices and maps.
func hasPath(t reflect.Type, path []string) bool {
	for _, name := range path {
		for n := 0; n < schema.MaxDepth && slices.Contains(containers, t.Kind()); n++ {
			t = t.Elem()
		}
		if t.Kind() != reflect.Struct {
			return false
		}
		f, ok := t.FieldByName(name)
		if !ok {
			return false
		}
		t = f.Type
	}
	return true
}

var containers = []reflect.Kind{reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map}

// field returns a field of an addressable struct so that it can be set, also if it is unexported. That is sound,
// since the struct is this package's own copy, and the pointer has the field's type.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
}
