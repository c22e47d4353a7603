package rowjson

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// An object is the members that JSON has for a struct, in the order of their bytes.
type object struct {
	members []schema.Field
	byName  map[string]int
}

func newObject(members []schema.Field) *object {
	o := &object{members, map[string]int{}}
	for i, f := range members {
		o.byName[f.Name] = i
	}
	return o
}

// objectOf follows rowcodec.Printer: the fields of embedded structs stand in their place, unless a name
// would then repeat.
func (r *Reader) objectOf(typ *schema.Type) *object {
	o := r.objects[typ]
	if o == nil {
		o = newObject(r.flatten(typ))
		if len(o.byName) < len(o.members) {
			o = newObject(typ.Fields)
		}
		r.objects[typ] = o
	}
	return o
}

func (r *Reader) flatten(typ *schema.Type) (members []schema.Field) {
	for _, f := range typ.Fields {
		if inner := r.plan.Table.Resolve(f.Type); f.Embedded && inner.Kind == schema.Struct {
			members = append(members, r.flatten(inner)...)
		} else {
			members = append(members, f)
		}
	}
	return members
}

// find returns the member with a name, or the only one that has it in another letter case.
func (o *object) find(name string) (int, error) {
	if i, ok := o.byName[name]; ok {
		return i, nil
	}
	alike := func(f schema.Field) bool { return strings.EqualFold(f.Name, name) }
	if i := slices.IndexFunc(o.members, alike); i >= 0 && !slices.ContainsFunc(o.members[i+1:], alike) {
		return i, nil
	}
	names := make([]string, len(o.members))
	for i, f := range o.members {
		names[i] = f.Name
	}
	return 0, fmt.Errorf("there is no field %.60q; the fields are %s", name, strings.Join(names, ", "))
}

// fields appends a struct.
func (r *Reader) fields(typ *schema.Type, v value) error {
	o := r.objectOf(typ)
	given := make([]value, len(o.members))
	if v != nil && !v.isObject() && typ.Name != "" {
		return fmt.Errorf("%w; format 1 stored a %s by its marshaler, so open such a store with regenerated code before you export it",
			v.isNot("an object"), typ.Name)
	}
	if v != nil {
		if err := o.collect(given, v); err != nil {
			return err
		}
	}
	for i, f := range o.members {
		start := len(r.out)
		if err := r.value(f.Type, given[i]); err != nil {
			return under("."+f.Name, err)
		}
		if f.NonZero && !r.makesZero && r.isZero(f.Type, start) {
			return under("."+f.Name, fmt.Errorf("%w: it is tagged nonzero, and has no value", errs.ErrInvalid))
		}
	}
	return nil
}

// isZero reports whether the value from start on is zero or empty.
func (r *Reader) isZero(typ *schema.Type, start int) bool {
	end := len(r.out)
	if kind := r.plan.Table.Resolve(typ).Kind; kind == schema.Slice || kind == schema.Map || kind == schema.Bytes {
		return end == start+1
	}
	r.makesZero = true
	same := r.value(typ, nil) == nil && bytes.Equal(r.out[start:end], r.out[end:])
	r.out, r.makesZero = r.out[:end], false
	return same
}

// collect puts each member of v in its place.
func (o *object) collect(given []value, v value) error {
	if !v.isObject() {
		return v.isNot("an object")
	}
	for quoted, member := range v.members() {
		name, err := quoted.text()
		if err != nil {
			return err
		}
		i, err := o.find(name)
		if err != nil {
			return err
		}
		if given[i] != nil {
			return under("."+o.members[i].Name, errors.New("it is given twice"))
		}
		given[i] = member
	}
	return nil
}
