package hiding

import (
	"reflect"
	"slices"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// Only generated code can decode a value, and it decodes whole rows. So a value that is to print itself
// is put into a row that is otherwise zero, and taken out of that row's Go form.

// unprintable stands for a value that fails to print itself.
const unprintable = `"(hidden)"`

// A step leads from a value to one inside it: to a field of a struct, or else to an element.
type step struct {
	from  *schema.Type
	field int
}

// selfPrinter returns a function from the stored values of one of the row's types to their own JSON.
func (t *Table) selfPrinter(typ *schema.Type, marshal marshaler) func(value string) []byte {
	route, _ := t.routeTo(typ, t.schema.Row, map[*schema.Type]bool{})
	zeros := rowcodec.ZerosOf(&t.table.Plan().Layout, t.goTypes[t.schema.Resolve(t.schema.Row)])
	return func(value string) (printed []byte) {
		defer func() {
			if recover() != nil || printed == nil { // decoding panics if an unmarshaler fails
				printed = []byte(unprintable)
			}
		}()
		encoded, err := t.appendAround(nil, route, value, zeros)
		if err != nil {
			return nil
		}
		row := t.table.Codec.New()
		t.table.Codec.Decode(string(encoded), row)
		return marshal(follow(reflect.ValueOf(row).Elem(), route))
	}
}

func (t *Table) routeTo(target, from *schema.Type, seen map[*schema.Type]bool) (route []step, found bool) {
	if from = t.schema.Resolve(from); from == target || seen[from] {
		return nil, from == target
	}
	seen[from] = true
	inner := []*schema.Type{from.Elem}
	if from.Elem == nil {
		inner = nil
		for _, f := range from.Fields {
			inner = append(inner, f.Type)
		}
	}
	for i, typ := range inner {
		if route, found = t.routeTo(target, typ, seen); found {
			return slices.Insert(route, 0, step{from, i}), true
		}
	}
	return nil, false
}

// appendAround appends a value that has another at the end of a route, and zeros everywhere else.
func (t *Table) appendAround(out []byte, route []step, value string, zeros rowcodec.Zeros) (_ []byte, err error) {
	if len(route) == 0 {
		return append(out, value...), nil
	}
	plan, typ := t.table.Plan(), route[0].from
	add := func(part *schema.Type, onRoute bool) {
		switch {
		case err != nil:
		case onRoute:
			out, err = t.appendAround(out, route[1:], value, zeros)
		default:
			out, err = plan.AppendZero(out, part, zeros)
		}
	}
	switch typ.Kind {
	case schema.Struct:
		var builder rowcodec.StructBuilder
		builder, out = plan.Shapes[typ].StartStruct(out)
		for i, f := range typ.Fields {
			if f.IsMethod() || f.Carried {
				zeros = func(*schema.Type) (string, error) { return "", nil } // these end the row, and are not decoded
			}
			if add(f.Type, i == route[0].field); err != nil {
				return nil, err
			}
			out = builder.EndField(out)
		}
		return builder.End(out), nil
	case schema.Array:
		for i := range typ.Len {
			add(typ.Elem, i == 0)
		}
	case schema.Pointer:
		out = append(out, 1)
		add(typ.Elem, true)
	default:
		const oneElement = 2
		out = append(out, oneElement)
		start := len(out)
		if typ.Kind == schema.Map {
			add(typ.Key, false)
		}
		if add(typ.Elem, true); err == nil && typ.Framed {
			out = rowcodec.InsertLength(out, start)
		}
	}
	return out, err
}

// follow returns the addressable value at the end of a route.
func follow(v reflect.Value, route []step) reflect.Value {
	for _, s := range route {
		switch v.Kind() {
		case reflect.Struct:
			f, _ := v.Type().FieldByName(s.from.Fields[s.field].Name) // the struct's own field wins over a promoted one
			v = field(v, f.Index[0])
		case reflect.Pointer:
			v = v.Elem()
		case reflect.Map:
			element, entries := reflect.New(v.Type().Elem()).Elem(), v.MapRange()
			entries.Next()
			element.SetIterValue(entries)
			v = element
		default:
			v = v.Index(0)
		}
	}
	return v
}
