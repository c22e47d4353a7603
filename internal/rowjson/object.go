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

func (r *Reader) objectOf(typ *schema.Type) *object {
	o := r.objects[typ]
	if o == nil {
		o = newObject(r.plan.Table, typ)
		r.objects[typ] = o
	}
	return o
}

// find returns the slot that a member's name stands for, or unstored. It calls source only if it matters.
func (o *object) find(name string, source func() Source) (int, error) {
	asExport, inExport := o.exported.exact[name]
	asGo, inGo := o.marshaled.exact[name]
	if inExport && inGo && asExport == asGo {
		return asExport, nil
	}
	asExport, asGo = o.exported.find(name), o.marshaled.find(name)
	switch {
	case asExport == noSlot && asGo == noSlot:
		if i := o.declared.find(name); i != noSlot {
			return i, nil
		}
		return 0, noFieldError{o, name}
	case asExport == noSlot || asExport == asGo:
		return asGo, nil
	case asGo == noSlot:
		return asExport, nil
	}
	switch from := source(); {
	case from == FromExport || from == "" && inExport && !inGo:
		return asExport, nil
	case from == FromGo || inGo && !inExport:
		return asGo, nil
	}
	return 0, twoSources(fmt.Sprintf("the name %.60q", name), o.describe(asExport), o.describe(asGo))
}

// A noFieldError makes its text only if asked, since a search for a header or a path meets many.
type noFieldError struct {
	in   *object
	name string
}

func (e noFieldError) Error() string {
	var names []string
	for _, i := range e.in.columns {
		if s := e.in.slots[i]; !s.IsMethod() {
			names = append(names, s.Name)
		}
	}
	return fmt.Sprintf("there is no field %.60q; the fields are %s", e.name, strings.Join(names, ", "))
}

func isNoField(err error) bool {
	_, ok := errors.AsType[noFieldError](err)
	return ok
}

func (o *object) describe(slot int) string {
	if slot == unstored {
		return "a field that is not stored"
	}
	return "the field " + o.slots[slot].Name
}

// inParts stands for the value of an embedded struct whose fields are given in its place.
var inParts = value{}

// fields appends a struct.
func (r *Reader) fields(typ *schema.Type, v value) error {
	o := r.objectOf(typ)
	given := make([]value, len(o.slots))
	switch inner := NullableValue(r.plan.Table, typ); {
	case v == nil:
	case inner != nil && !v.isObject():
		given[o.declared.exact["Valid"]], given[o.declared.exact[inner.Name]] = value("true"), v
	default:
		if err := r.collect(o, given, v); err != nil {
			return err
		}
	}
	return r.appendSlots(o, o.own, given)
}

// NullableValue returns the field that holds the value of a struct such as sql.NullString, or nil for another type.
func NullableValue(table *schema.Table, typ *schema.Type) *schema.Field {
	var valid bool
	var values []*schema.Field
	for i, f := range typ.Fields {
		switch kind := table.Resolve(f.Type).Kind; {
		case f.Name == "Valid" && kind == schema.Bool:
			valid = true
		case len(values) > 1:
			return nil
		case !schema.IsModifier(f.Name, kind):
			values = append(values, &typ.Fields[i])
		}
	}
	if !valid || len(values) != 1 || typ == table.Resolve(table.Row) {
		return nil
	}
	return values[0]
}

func (r *Reader) appendSlots(o *object, slots []int, given []value) error {
	for _, i := range slots {
		s, v, start := &o.slots[i], given[i], len(r.out)
		var err error
		switch {
		case s.inner != nil && (v == nil && !s.pointer || v != nil && len(v) == 0):
			if s.pointer {
				r.out = append(r.out, 1)
			}
			if err := r.appendSlots(o, s.parts, given); err != nil {
				return err
			}
		case s.IsMethod() && v == nil && r.inPrimaryKey(s.Name):
			err = errors.New("the primary key needs it, and the command cannot compute it: give it as an export does")
		case v != nil && strings.HasSuffix(s.Tag, ",string"):
			err = r.quoted(s.Type, v)
		default:
			err = r.value(s.Type, v)
		}
		if err == nil && s.NonZero && !s.Carried && !r.makesZero && r.isZero(s.Type, start) {
			err = fmt.Errorf("%w: it is tagged nonzero, and has no value", errs.ErrInvalid)
		}
		if err != nil {
			return under("."+s.Name, err)
		}
	}
	return nil
}

func (r *Reader) inPrimaryKey(field string) bool {
	return slices.ContainsFunc(r.plan.Table.Indexes[0].Fields, func(path []string) bool { return path[0] == field })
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
func (r *Reader) collect(o *object, given []value, v value) error {
	if !v.isObject() {
		return v.isNot("an object")
	}
	for quoted, member := range v.members() {
		name, err := quoted.text()
		if err != nil {
			return err
		}
		if o == r.rowObject && r.ignores(name) {
			continue
		}
		i, err := o.find(name, r.source)
		if o == r.rowObject && isNoField(err) {
			return fmt.Errorf("%w; to leave it out, pass -ignore %.60q", err, name)
		}
		if err != nil {
			return err
		}
		if i == unstored {
			continue
		}
		if o == r.rowObject && r.depth == 0 && r.layout != otherLayout {
			if member, err = r.fromSQLite(o.slots[i].Type, v, member); err != nil {
				return under("."+o.slots[i].Name, err)
			}
		}
		if !o.give(given, i, member) {
			return under("."+o.slots[i].Name, errors.New("it is given twice"))
		}
	}
	return nil
}

// give fills a slot, unless it has a value, or the embedded struct that it is in has one.
func (o *object) give(given []value, i int, v value) bool {
	if given[i] != nil {
		return len(given[i]) == 0 && len(v) == 0
	}
	given[i] = v
	return o.slots[i].parent == noSlot || o.give(given, o.slots[i].parent, inParts)
}

func (r *Reader) ignores(name string) bool {
	return slices.ContainsFunc(r.Ignore, func(ignored string) bool { return loosely(ignored) == loosely(name) })
}
