package impl

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/worktable/worktable/wal/errs"
)

// MustHaveFields panics unless the struct T has exactly these fields, each a name and then its wt
// tag if it has one. Generated code calls it at start-up for a struct that it cannot spell out for
// the compiler to compare, such as one from another package with a blank field. The result only
// lets the call stand in a declaration.
func MustHaveFields[T any](want ...string) bool {
	var got []string
	for field := range reflect.TypeFor[T]().Fields() {
		got = append(got, strings.TrimSpace(field.Name+" "+field.Tag.Get("wt")))
	}
	if !slices.Equal(got, want) {
		panic(fmt.Errorf("%w: %v has the fields %q, but its table was generated for %q; run go generate",
			errs.ErrSchema, reflect.TypeFor[T](), got, want))
	}
	return true
}

// StoredPlain lets generated code stop compiling when a type gains one of these methods.
type StoredPlain struct{ UnmarshalBinary, UnmarshalText struct{} }
