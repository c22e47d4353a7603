package schema

import (
	"fmt"
	"slices"
	"strings"
)

// A Finder reaches one field of a row without decoding any other. It is immutable.
type Finder struct{ steps []findStep }

// A findStep goes to a field of a struct, or through a pointer.
type findStep struct {
	from  *shape
	field int
}

// Finder returns the finder for a path of field names, through structs and pointers.
func (p *Plan) Finder(path []string) (Finder, error) {
	var f Finder
	typ := p.Table.Row
	for _, name := range path {
		s := p.shapes[typ]
		inner, pointers := p.pointee(typ)
		for ; pointers > 0; pointers-- {
			f.steps, s = append(f.steps, findStep{from: s}), s.elem
		}
		i := slices.IndexFunc(inner.Fields, func(field Field) bool { return field.Name == name })
		if i < 0 || inner.Kind != Struct {
			return f, fmt.Errorf("table %s has no field %s", p.Table.Name, strings.Join(path, "."))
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
			data = step.from.field(data, step.field)
		} else if data, ok = step.from.target(data); !ok {
			break
		}
	}
	return data, ok
}
