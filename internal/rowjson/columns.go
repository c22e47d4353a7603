package rowjson

import (
	"errors"
	"slices"
	"unicode"

	"github.com/worktable/worktable/persist/schema"
)

// A Column is a field that a sheet can have a column for.
type Column struct {
	Path []string // the members that lead to it in an export
	Type *schema.Type
}

// Columns returns the members of a row in an export.
func Columns(table *schema.Table) (columns []Column) {
	o := newObject(table, table.Resolve(table.Row))
	for _, i := range o.columns {
		columns = append(columns, Column{[]string{o.slots[i].Name}, o.slots[i].Type})
	}
	return columns
}

// longestHeading bounds the search for a path.
const longestHeading = 256

// Column returns the field that a heading names, by a Go name, a json name or a path of those. The result has
// no path if the column is to be passed over.
func (r *Reader) Column(heading string) (Column, error) {
	if r.ignores(heading) {
		return Column{}, nil
	}
	return r.column(r.rowObject, heading, map[deadEnd]bool{})
}

// A deadEnd is the rest of a heading that names nothing in a struct.
type deadEnd struct {
	in   *object
	rest string
}

func (r *Reader) column(o *object, heading string, tried map[deadEnd]bool) (Column, error) {
	source := func() Source { return r.From }
	i, err := o.find(heading, source)
	switch {
	case err == nil && i == unstored:
		return Column{}, nil
	case err == nil:
		return Column{o.path(i), o.slots[i].Type}, nil
	case !isNoField(err) || len(heading) > longestHeading || tried[deadEnd{o, heading}]:
		return Column{}, err
	}
	var found []Column
	for cut, next := range heading {
		i, findErr := o.find(heading[:cut], source)
		if findErr != nil || i == unstored || !unicode.IsLetter(next) {
			continue
		}
		inner := r.plan.Table.Resolve(o.slots[i].Type)
		if inner.Kind == schema.Pointer {
			inner = r.plan.Table.Resolve(inner.Elem)
		}
		if inner.Kind != schema.Struct {
			continue
		}
		switch c, innerErr := r.column(r.objectOf(inner), heading[cut:], tried); {
		case innerErr == nil && c.Path == nil:
			return c, nil
		case innerErr == nil:
			found = append(found, Column{slices.Concat(o.path(i), c.Path), c.Type})
		case !isNoField(innerErr):
			return c, innerErr
		}
	}
	switch len(found) {
	case 0:
		tried[deadEnd{o, heading}] = true
		return Column{}, err
	case 1:
		return found[0], nil
	}
	return Column{}, errors.New("it fits the paths of several fields")
}

// path returns the members that lead to a slot in an export. The struct's own embedded ones count as members too.
func (o *object) path(i int) []string {
	s := o.slots[i]
	if slices.Contains(o.columns, i) || s.parent == noSlot {
		return []string{s.Name}
	}
	return append(o.path(s.parent), s.Name)
}
