package impl

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
)

// A description says nothing of the inside of a value that is stored as JSON. This file looks there by reflection.

// A jsonOutline spells the structure of the Go types that a table stores as JSON.
type jsonOutline struct {
	text []byte
	seen map[reflect.Type]int
}

func (o *jsonOutline) add(t reflect.Type) {
	if number, ok := o.seen[t]; ok {
		o.text = fmt.Appendf(o.text, "#%d;", number)
		return
	}
	if o.seen == nil {
		o.seen = map[reflect.Type]int{}
	}
	o.seen[t] = len(o.seen)
	o.text = fmt.Appendf(o.text, "%v(", t.Kind())
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		o.add(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if f.IsExported() || f.Anonymous {
				o.text = fmt.Appendf(o.text, "%s %q ", f.Name, f.Tag.Get("json"))
				o.add(f.Type)
			}
		}
	}
	o.text = append(o.text, ')')
}

// digest tells two releases apart whose descriptions are the same.
func (o *jsonOutline) digest() string {
	if len(o.text) == 0 {
		return ""
	}
	sum := sha256.Sum256(o.text)
	return hex.EncodeToString(sum[:16])
}

// jsonField joins a path of member names in a value of a type, but for those that are the keys of maps.
func jsonField(t reflect.Type, path []string) string {
	var fields []string
	for _, name := range path {
		t = objectType(t)
		if t != nil && t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		fields, t = append(fields, name), memberType(t, name)
	}
	return strings.Join(fields, ".")
}

// objectType returns the struct or map behind pointers, slices and arrays, or nil if there is none.
func objectType(t reflect.Type) reflect.Type {
	for seen := map[reflect.Type]bool{}; t != nil && !seen[t]; t = t.Elem() {
		switch t.Kind() {
		case reflect.Struct, reflect.Map:
			return t
		case reflect.Pointer, reflect.Slice, reflect.Array:
			seen[t] = true
		default:
			return nil
		}
	}
	return nil
}

func memberType(structType reflect.Type, name string) reflect.Type {
	if structType == nil {
		return nil
	}
	for _, f := range reflect.VisibleFields(structType) {
		if tagged, _, _ := strings.Cut(f.Tag.Get("json"), ","); cmp.Or(tagged, f.Name) == name {
			return f.Type
		}
	}
	return nil
}
