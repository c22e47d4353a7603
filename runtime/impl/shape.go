package impl

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/worktable/worktable/wal/errs"
)

// MustHaveFields panics unless the struct T has exactly these fields. Generated code calls it at
// start-up for a struct that it cannot spell out for the compiler to compare, such as one from
// another package with a blank field. The result only lets the call stand in a declaration.
func MustHaveFields[T any](want ...string) bool {
	var got []string
	for field := range reflect.TypeFor[T]().Fields() {
		got = append(got, field.Name)
	}
	if !slices.Equal(got, want) {
		panic(fmt.Errorf("%w: %v has the fields %v, but its table was generated for %v; run go generate",
			errs.ErrSchema, reflect.TypeFor[T](), got, want))
	}
	return true
}
