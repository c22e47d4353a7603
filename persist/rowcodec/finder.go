package rowcodec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// A Finder reaches one field of a row without decoding any other. It is immutable.
type Finder struct{ steps []findStep }

// A findStep goes to a field of a struct, or through a pointer.
type findStep struct {
	from  *Shape
	field int
}

// Finder returns the finder for a path of field names, through structs and pointers.
func (l *Layout) Finder(path []string) (Finder, error) {
	var f Finder
	typ := l.Table.Row
	for _, name := range path {
		s := l.Shapes[typ]
		inner, pointers := l.Pointee(typ)
		for ; pointers > 0; pointers-- {
			f.steps, s = append(f.steps, findStep{from: s}), s.Elem
		}
		i := slices.IndexFunc(inner.Fields, func(field schema.Field) bool { return field.Name == name })
		if i < 0 || inner.Kind != schema.Struct {
			return f, fmt.Errorf("table %s has no field %s", l.Table.Name, strings.Join(path, "."))
		}
		f.steps, typ = append(f.steps, findStep{s, i}), inner.Fields[i].Type
	}
	return f, nil
}

// Find returns a string that starts with the field's value in a valid row, unless a nil is in the way.
func (f Finder) Find(row string) (data string, ok bool) {
	data, ok = row, true
	for _, step := range f.steps {
		if step.from.extent != pointerExtent {
			data = step.from.Field(data, step.field)
		} else if data, ok = step.from.Target(data); !ok {
			break
		}
	}
	return data, ok
}
