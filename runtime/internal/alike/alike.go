// Package alike checks that a value which went through a marshaler or a codec came back as it was.
package alike

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// unremembered is how many pointers are followed before the rest are remembered. Few values have more.
const unremembered = 256

// Check returns an error that says where *read differs from *written, or nil. It compares as
// reflect.DeepEqual does, except that these are alike:
//
//   - values that their type's Equal or Cmp method finds equal, URLs with the same text and host,
//     and time zones with the same name;
//   - a nil slice or map and an empty one, two NaNs, and two functions or channels that are not nil;
//   - fields that are tagged wt:"-", and those that protobuf keeps for itself.
func Check(written, read any) error { return new(comparer).check(written, read) }

// CheckCommand is Check for a Raft command, in which JSON may also change the spacing of a json.RawMessage.
func CheckCommand(sent, decoded any) error { return (&comparer{respacing: true}).check(sent, decoded) }

func (c *comparer) check(written, read any) error {
	if d := c.compare(reflect.ValueOf(written).Elem(), reflect.ValueOf(read).Elem()); d != nil {
		return d
	}
	return nil
}

// Marshaled is the path of the program's own module, for the check of a type with binary or text marshalers.
type Marshaled string

// Check is the function Check for such a type. Its marshalers may leave out a cache, or read back another form of the
// same value, so a difference in unexported fields counts only if it shows a loss:
//
//   - the field was set, and is declared in the program's own module, which can tag a cache wt:"-"; or
//   - the type's Equal, Cmp or String method tells the two values apart; or
//   - just one such field of a struct differs, and it is a number that was rounded.
func (module Marshaled) Check(written, read any) error {
	c := comparer{trusting: true, module: module}
	d := c.compare(reflect.ValueOf(written).Elem(), reflect.ValueOf(read).Elem())
	if d.certain() || d != nil && printDifferently(written, read) {
		return d
	}
	return nil
}

// has reports whether a package is in the module.
func (module Marshaled) has(pkgPath string) bool {
	rest, ok := strings.CutPrefix(strings.TrimSuffix(pkgPath, "_test"), string(module))
	return pkgPath == "main" || ok && (rest == "" || rest[0] == '/')
}

// A difference shows types, not values, which may be secret.
type difference struct {
	path     []string // innermost first
	what     string
	doubtful bool // it may be no part of the value
	rounded  bool // it is between two numbers, or values with an Equal or Cmp, of which neither is zero
}

func (d *difference) Error() string {
	path := slices.Clone(d.path)
	slices.Reverse(path)
	return "the value" + strings.Join(path, "") + " " + d.what
}

func (d *difference) inside(step string) *difference {
	d.path = append(d.path, step)
	return d
}

func (d *difference) certain() bool { return d != nil && !d.doubtful }

// outweighs reports whether d says more than one that was found before it. Either may be nil.
func (d *difference) outweighs(earlier *difference) bool {
	return d.certain() || d != nil && earlier == nil
}

func changedUnless(same bool) *difference {
	if same {
		return nil
	}
	return &difference{what: "would read back changed"}
}

type comparer struct {
	trusting  bool // differences can be doubtful
	respacing bool // see CheckCommand
	module    Marshaled
	followed  int
	seen      map[visit]bool
}

type visit struct {
	a, b   uintptr
	length int
	typ    reflect.Type
}

func (c *comparer) compare(a, b reflect.Value) *difference {
	d := c.compareParts(a, b)
	if d == nil || c.respacing && sameRawJSON(a, b) {
		return nil
	}
	switch equal, answered := equalByMethod(a, b); {
	case equal:
		return nil
	case answered || isNumber(a):
		d.doubtful, d.rounded = false, !a.IsZero() && !b.IsZero()
	case a.Kind() != reflect.Struct && a.Kind() != reflect.Pointer:
		d.rounded = false // elements may only have moved
	}
	return d
}

func sameRawJSON(a, b reflect.Value) bool {
	if a.Type() != reflect.TypeFor[json.RawMessage]() {
		return false
	}
	respaced, err := json.Marshal(json.RawMessage(a.Bytes()))
	return err == nil && bytes.Equal(respaced, b.Bytes())
}

func isNumber(v reflect.Value) bool { return v.CanInt() || v.CanUint() || v.CanFloat() }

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
	case reflect.Func, reflect.Chan:
		return changedUnless(a.IsNil() == b.IsNil())
	case reflect.Float32, reflect.Float64:
		x, y := a.Float(), b.Float()
		return changedUnless(x == y || x != x && y != y)
	}
	return changedUnless(a.Equal(b))
}

func (c *comparer) compareFields(a, b reflect.Value) *difference {
	var first *difference
	differing := 0
	for i := range a.NumField() {
		d := c.compare(a.Field(i), b.Field(i))
		if d == nil {
			continue
		}
		f := a.Type().Field(i)
		if isBookkeeping(f) {
			continue
		}
		if d.certain() && (!c.trusting || isVisible(f)) {
			return d.inside("." + f.Name)
		}
		if d.certain() && c.module.has(f.PkgPath) && !a.Field(i).IsZero() {
			d.what += ` (if it is only a cache, tag it wt:"-")`
			return d.inside("." + f.Name)
		}
		differing++
		if first == nil {
			first = d.inside("." + f.Name)
		}
	}
	if first != nil {
		// A number that became zero may be a cache, unless there is nothing else that it could be a cache of.
		first.rounded = first.rounded && differing == 1
		first.doubtful = !first.rounded && (a.NumField() > 1 || !isNumber(a.Field(0)))
	}
	return first
}

// isVisible reports whether other packages can read a field, or those promoted from it.
func isVisible(f reflect.StructField) bool {
	return f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct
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
	case a.Kind() == reflect.Pointer && c.settled(a, b, 1):
		return nil
	}
	return c.compare(a.Elem(), b.Elem())
}

// settled reports whether two pointers, maps or slices of that length are the same, or have been met before.
func (c *comparer) settled(a, b reflect.Value, length int) bool {
	if a.Pointer() == b.Pointer() {
		return true
	}
	c.followed++
	if c.followed <= unremembered {
		return false
	}
	if c.seen == nil {
		c.seen = map[visit]bool{}
	}
	v := visit{a.Pointer(), b.Pointer(), length, a.Type()}
	met := c.seen[v]
	c.seen[v] = true
	return met
}

func (c *comparer) compareElements(a, b reflect.Value) (found *difference) {
	if a.Len() != b.Len() || a.Kind() == reflect.Slice && c.settled(a, b, a.Len()) {
		return changedUnless(a.Len() == b.Len())
	}
	for i := 0; i < a.Len() && !found.certain(); i++ {
		if d := c.compare(a.Index(i), b.Index(i)); d.outweighs(found) {
			found = d.inside(fmt.Sprintf("[%d]", i))
		}
	}
	return found
}

func (c *comparer) comparePairs(a, b reflect.Value) (found *difference) {
	if a.Len() != b.Len() || c.settled(a, b, a.Len()) {
		return changedUnless(a.Len() == b.Len())
	}
	for key, value := range a.Seq2() {
		var d *difference
		if other := b.MapIndex(key); other.IsValid() {
			d = c.compare(value, other)
		} else {
			// A pointer, or a struct such as a time, can read back alike and yet be another key.
			d = changedUnless(false)
			d.doubtful = c.trusting && (key.Kind() == reflect.Pointer || key.Kind() == reflect.Struct)
		}
		if d.outweighs(found) {
			found = d.inside(fmt.Sprintf("[%#v]", key))
		}
		if found.certain() {
			break
		}
	}
	return found
}
