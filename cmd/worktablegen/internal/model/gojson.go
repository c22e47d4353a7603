package model

import (
	"cmp"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// The command imports what encoding/json has written without the Go types, so a description says how
// that package treats them.

// goJSON returns nil for a type of which there is nothing to say.
func (d *describer) goJSON(t *Type) *schema.GoJSON {
	if t.Partial || t.Kind == schema.JSON || t.Kind == schema.Proto {
		return nil
	}
	var about schema.GoJSON
	about.Writes, about.Through = jsonWriter(t.Go)
	switch name := types.Unalias(t.Go).String(); {
	case name == "time.Time" || name == "net/netip.Addr" || t.Kind == schema.Text && about.Writes == schema.Text:
		return nil // it is written as an export writes it
	case t.Kind == schema.Codec:
		about = schema.GoJSON{Name: d.storedName(t), Writes: schema.JSON}
	case about.Writes != "" || name == "encoding/json.Number" || name == "time.Duration":
		about.Name = d.storedName(t)
	}
	if s := structOf(t.Go); s != nil && t.Kind == schema.Struct {
		about.Unstored = jsonNames(s, func(v *types.Var) bool {
			return !slices.ContainsFunc(t.Fields, func(f *Field) bool { return f.Var.Name() == v.Name() })
		}, nil)
	}
	if about.Name == "" && about.Unstored == nil {
		return nil
	}
	return &about
}

// jsonWriter returns the marshaler that encoding/json calls, and the embedded field that has it, if any.
func jsonWriter(goType types.Type) (writes schema.Kind, through string) {
	if _, isPointer := goType.Underlying().(*types.Pointer); isPointer {
		return "", "" // its element is described too
	}
	for _, marshaler := range []struct {
		name string
		kind schema.Kind
	}{{"MarshalJSON", schema.JSON}, {"MarshalText", schema.Text}} {
		found, steps, _ := types.LookupFieldOrMethod(goType, true, nil, marshaler.name)
		if method, ok := found.(*types.Func); ok && types.Identical(method.Type(), signature(nil, byteSlice, errorType)) {
			if len(steps) > 1 {
				through = structOf(goType).Field(steps[0]).Name()
			}
			return marshaler.kind, through
		}
	}
	return "", ""
}

// jsonTag returns what matters of the json tag of one of a struct's fields: the name, and the option "string".
func jsonTag(owner *Type, f *Field) string {
	s := structOf(owner.Go)
	for i := 0; s != nil && !owner.Partial && i < s.NumFields(); i++ {
		if s.Field(i).Name() != f.Var.Name() {
			continue
		}
		name, options, hasOptions := strings.Cut(reflect.StructTag(s.Tag(i)).Get("json"), ",")
		switch {
		case slices.Contains(strings.Split(options, ","), "string"):
			return name + ",string"
		case name == "-" && hasOptions:
			return "-,"
		}
		return name
	}
	return ""
}

// jsonNames returns the members that encoding/json writes for some of a struct's fields.
func jsonNames(s *types.Struct, chosen func(*types.Var) bool, outer []*types.Struct) (names []string) {
	for i := range s.NumFields() {
		field, tag := s.Field(i), reflect.StructTag(s.Tag(i)).Get("json")
		name, _, _ := strings.Cut(tag, ",")
		inner := structOf(field.Type())
		if pointer, ok := types.Unalias(field.Type()).(*types.Pointer); ok {
			inner = structOf(pointer.Elem())
		}
		switch {
		case tag == "-" || !chosen(field):
		case field.Embedded() && name == "" && inner != nil:
			if !slices.Contains(outer, inner) && len(outer) < schema.MaxDepth {
				names = append(names, jsonNames(inner, func(*types.Var) bool { return true }, append(outer, s))...)
			}
		case field.Exported():
			names = append(names, cmp.Or(name, field.Name()))
		}
	}
	return names
}
