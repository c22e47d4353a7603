// Package alike checks that a value which went through a marshaler or a codec came back as it was.
package alike

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"
)

// cyclicDepth is the depth from which pointers are remembered, which few values reach.
const cyclicDepth = 64

// Check returns an error that says where *read differs from *written, or nil. It compares as
// reflect.DeepEqual does, except that these are alike:
//
//   - values that their type's Equal or Cmp method finds equal, URLs with the same text, and
//     time zones with the same name;
//   - a nil slice or map and an empty one, two NaNs, and two functions that are not nil;
//   - fields that are tagged wt:"-", and those that protobuf keeps for itself.
func Check(written, read any) error {
	var c comparer
	if d := c.compare(reflect.ValueOf(written).Elem(), reflect.ValueOf(read).Elem()); d != nil {
		return d
	}
	return nil
}

// A difference shows types, not values, which may be secret.
type difference struct{ path, what string }

func (d *difference) Error() string { return "the value" + d.path + " " + d.what }

func (d *difference) inside(step string) *difference {
	d.path = step + d.path
	return d
}

func changedUnless(same bool) *difference {
	if same {
		return nil
	}
	return &difference{what: "would read back changed"}
}

type comparer struct {
	depth int
	seen  map[visit]bool
}

type visit struct {
	a, b uintptr
	typ  reflect.Type
}

func (c *comparer) compare(a, b reflect.Value) *difference {
	c.depth++
	d := c.compareParts(a, b)
	c.depth--
	if d != nil && equalByMethod(a, b) {
		return nil
	}
	return d
}

func (c *comparer) compareParts(a, b reflect.Value) *difference {
	switch a.Kind() {
	case reflect.Struct:
		return c.compareFields(a, b)
	case reflect.Pointer, reflect.Interface:
		return c.compareTargets(a, b)
	case reflect.Slice, reflect.Array:
		return c.compareElements(a, b)
	case reflect.Map:
		return c.comparePairs(a, b)
	case reflect.Func:
		return changedUnless(a.IsNil() == b.IsNil())
	case reflect.Float32, reflect.Float64:
		x, y := a.Float(), b.Float()
		return changedUnless(x == y || x != x && y != y)
	}
	return changedUnless(a.Equal(b))
}

func (c *comparer) compareFields(a, b reflect.Value) *difference {
	for i := range a.NumField() {
		if d := c.compare(a.Field(i), b.Field(i)); d != nil {
			if f := a.Type().Field(i); !isBookkeeping(f) {
				return d.inside("." + f.Name)
			}
		}
	}
	return nil
}

// isBookkeeping reports whether a field is no part of its struct's value.
func isBookkeeping(f reflect.StructField) bool {
	ofProtobuf := f.Name == "sizeCache" || f.Name == "XXX_sizecache" ||
		f.Name == "state" && strings.HasPrefix(f.Type.PkgPath(), "google.golang.org/protobuf/")
	return ofProtobuf || f.Name == "_" || f.Tag.Get("wt") == "-"
}

func (c *comparer) compareTargets(a, b reflect.Value) *difference {
	switch {
	case a.IsNil() || b.IsNil():
		return changedUnless(a.IsNil() == b.IsNil())
	case a.Elem().Type() != b.Elem().Type():
		return &difference{what: fmt.Sprintf("has type %v and would read back as %v", a.Elem().Type(), b.Elem().Type())}
	case a.Kind() == reflect.Pointer && c.settled(a, b):
		return nil
	}
	return c.compare(a.Elem(), b.Elem())
}

// settled reports whether two pointers, maps or slices of one length are the same, or have been met before.
func (c *comparer) settled(a, b reflect.Value) bool {
	if a.Pointer() == b.Pointer() {
		return true
	}
	if c.depth < cyclicDepth {
		return false
	}
	if c.seen == nil {
		c.seen = map[visit]bool{}
	}
	v := visit{a.Pointer(), b.Pointer(), a.Type()}
	met := c.seen[v]
	c.seen[v] = true
	return met
}

func (c *comparer) compareElements(a, b reflect.Value) *difference {
	if a.Len() != b.Len() || a.Kind() == reflect.Slice && c.settled(a, b) {
		return changedUnless(a.Len() == b.Len())
	}
	for i := range a.Len() {
		if d := c.compare(a.Index(i), b.Index(i)); d != nil {
			return d.inside(fmt.Sprintf("[%d]", i))
		}
	}
	return nil
}

func (c *comparer) comparePairs(a, b reflect.Value) *difference {
	if a.Len() != b.Len() || c.settled(a, b) {
		return changedUnless(a.Len() == b.Len())
	}
	for key, value := range a.Seq2() {
		d := changedUnless(false)
		if other := b.MapIndex(key); other.IsValid() {
			d = c.compare(value, other)
		}
		if d != nil {
			return d.inside(fmt.Sprintf("[%#v]", key))
		}
	}
	return nil
}

// equalByMethod asks the type itself. The names are constants, so that the linker can drop other methods.
func equalByMethod(a, b reflect.Value) bool {
	a, b = pointerTo(a), pointerTo(b)
	if !a.IsValid() || !b.IsValid() {
		return false
	}
	switch x := a.Interface().(type) {
	case *url.URL:
		return x.String() == b.Interface().(*url.URL).String()
	case *time.Location:
		return x.String() != "" && x.String() == b.Interface().(*time.Location).String()
	}
	if result := callWith(a.MethodByName("Equal"), b); result.Kind() == reflect.Bool {
		return result.Bool()
	}
	result := callWith(a.MethodByName("Cmp"), b)
	return result.Kind() == reflect.Int && result.Int() == 0
}

// pointerTo returns a pointer whose methods can be called, or the zero Value if there is none to be had.
func pointerTo(v reflect.Value) reflect.Value {
	switch {
	case v.CanAddr():
		return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()) // which also reaches an unexported field
	case v.CanInterface():
		p := reflect.New(v.Type())
		p.Elem().Set(v)
		return p
	}
	return reflect.Value{}
}

// callWith calls a method that takes other or *other and has one result, and otherwise returns the zero Value.
func callWith(method, other reflect.Value) reflect.Value {
	if method.IsValid() && method.Type().NumIn() == 1 && method.Type().NumOut() == 1 {
		for _, arg := range []reflect.Value{other, other.Elem()} {
			if method.Type().In(0) == arg.Type() {
				return method.Call([]reflect.Value{arg})[0]
			}
		}
	}
	return reflect.Value{}
}
