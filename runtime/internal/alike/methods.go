package alike

import (
	"fmt"
	"net/url"
	"reflect"
	"strings"
	"time"
)

// This file asks a type about its own values.

// equalByMethod gives the type's answer, if it has one. The names are constants, so that the linker can
// drop other methods.
func equalByMethod(a, b reflect.Value) (equal, answered bool) {
	a, b = pointerTo(a), pointerTo(b)
	if !a.IsValid() || !b.IsValid() {
		return false, false
	}
	switch x := a.Interface().(type) {
	case *url.URL:
		y := b.Interface().(*url.URL)
		return x.Host == y.Host && urlText(*x) == urlText(*y), true // a relative path can turn into a host
	case **time.Location: // nil means UTC
		return sameZone(*x, *b.Interface().(**time.Location)), true
	case *time.Location:
		return sameZone(x, b.Interface().(*time.Location)), true
	}
	if result := callWith(a.MethodByName("Equal"), b); result.Kind() == reflect.Bool {
		return result.Bool(), true
	}
	if result := callWith(a.MethodByName("Cmp"), b); result.Kind() == reflect.Int {
		return result.Int() == 0, true
	}
	return false, false
}

func sameZone(a, b *time.Location) bool { return a.String() != "" && a.String() == b.String() }

func urlText(u url.URL) string {
	u.Scheme = strings.ToLower(u.Scheme) // as parsing does
	return u.String()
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

// callWith calls a method that takes other or *other and has one result. It returns the zero Value for
// any other method, and for one that panics, as many do on a zero value or a NaN.
func callWith(method, other reflect.Value) (result reflect.Value) {
	if !method.IsValid() || method.Type().NumIn() != 1 || method.Type().NumOut() != 1 {
		return result
	}
	defer func() { _ = recover() }()
	for _, arg := range []reflect.Value{other, other.Elem()} {
		if method.Type().In(0) == arg.Type() {
			return method.Call([]reflect.Value{arg})[0]
		}
	}
	return result
}

// printDifferently reports whether the type's String method tells two values apart. A zero value has
// nothing to lose, and often prints as no other does.
func printDifferently(written, read any) bool {
	_, prints := written.(fmt.Stringer)
	return prints && !reflect.ValueOf(written).Elem().IsZero() && fmt.Sprint(written) != fmt.Sprint(read) // Sprint survives a panic
}
