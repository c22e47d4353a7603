package rowcodec

import (
	"math"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/persist/zones"
)

// A Record is a stored row, or a struct inside one, read by field name. It owns its bytes, so it
// and its values can be kept. The zero Record has no fields.
type Record struct {
	layout *Layout
	typ    *schema.Type
	data   string
}

// Record returns a copy of a valid row as a Record.
func (l *Layout) Record(row string) Record {
	return Record{l, l.Table.Resolve(l.Table.Row), strings.Clone(row)}
}

// NotingReads returns a layout whose records report each field that Get returns or passes through.
func (l *Layout) NotingReads(read func(*schema.Field)) *Layout {
	noting := *l
	noting.read = read
	return &noting
}

// Get returns the field that was stored under name, and whether there is one. The name may be
// promoted from an embedded struct, or be a path such as "Address.City".
//
// The value has the Go type of what was stored, without its type name:
//
//	bool, string, sized numbers  the same: int32 stays int32
//	int, uint, uintptr           int64, uint64
//	[]byte, time.Time, Addr      the same
//	a binary marshaler           its []byte (a string inside a map key)
//	a text marshaler             its string
//	protobuf, JSON, a codec      its []byte; for JSON and a codec, nil if the value was zero
//	any                          the value as it was written
//	struct                       Record
//	pointer                      what it points to; nil if it, or one on the path, is nil
//	slice, array, map            the same of the above: []string, [16]byte, map[string]int64, []Record
//
// Elements that are pointers, or slices or maps of their own type, have type any.
func (r Record) Get(name string) (any, bool) {
	if r.layout == nil {
		return nil, false
	}
	l, typ, data, present := r.layout, r.typ, r.data, true
	for part := range strings.SplitSeq(name, ".") {
		route := l.route(typ, part)
		if route == nil {
			return nil, false
		}
		for _, i := range route {
			if present {
				data = l.Shapes[typ].Field(data, i)
			}
			if l.read != nil {
				l.read(&typ.Fields[i])
			}
			var pointers int
			typ, pointers = l.Pointee(typ.Fields[i].Type)
			for ; present && pointers > 0; pointers-- {
				data, present = data[1:], data[0] == 1
			}
		}
	}
	if !present {
		return nil, true
	}
	value, _ := l.decode(typ, data, false)
	return value, true
}

// Fields returns the names of the stored fields, in order. An embedded struct is one field.
func (r Record) Fields() []string {
	if r.layout == nil {
		return nil
	}
	names := make([]string, 0, len(r.typ.Fields))
	for _, f := range r.typ.Fields {
		if !f.IsMethod() {
			names = append(names, f.Name)
		}
	}
	return names
}

// route returns the field numbers that lead to name by Go's rule for selectors: the shallowest
// field wins, and two at one depth hide each other.
func (l *Layout) route(typ *schema.Type, name string) []int {
	type scope struct {
		typ   *schema.Type
		route []int
	}
	if (schema.Field{Name: name}).IsMethod() {
		return nil
	}
	for i := range typ.Fields {
		if typ.Fields[i].Name == name {
			return []int{i}
		}
	}
	searched := map[*schema.Type]bool{}
	for level := []scope{{typ: typ}}; len(level) > 0; {
		var found [][]int
		var next []scope
		for _, s := range level {
			searched[s.typ] = true
			for i, f := range s.typ.Fields {
				route := append(s.route[:len(s.route):len(s.route)], i)
				if f.Name == name {
					found = append(found, route)
				}
				if inner, _ := l.Pointee(f.Type); f.Embedded && !searched[inner] {
					next = append(next, scope{inner, route})
				}
			}
		}
		if len(found) == 1 {
			return found[0]
		}
		if len(found) > 1 {
			break
		}
		level = next
	}
	return nil
}

// decode returns the value that data starts with, and the rest. Inside a map key it is hashable.
func (l *Layout) decode(typ *schema.Type, data string, inKey bool) (value any, rest string) {
	switch typ = l.Table.Resolve(typ); typ.Kind {
	case schema.Struct:
		n := l.Shapes[typ].LengthOf(data)
		return Record{l, typ, data[:n]}, data[n:]
	case schema.Pointer:
		if data[0] == 0 {
			return nil, data[1:]
		}
		return l.decode(typ.Elem, data[1:], inKey)
	case schema.Array, schema.Slice, schema.Map:
		return l.decodeElements(typ, data, inKey)
	case schema.String, schema.Text, schema.Binary, schema.Bytes, schema.Addr, schema.JSON, schema.Proto, schema.Codec:
		content, isNil, rest := CutContent(typ.Kind, data)
		switch {
		case typ.Kind == schema.Addr:
			return addrOf(content), rest
		case typ.Kind == schema.String || typ.Kind == schema.Text || inKey:
			return content, rest
		case isNil:
			return []byte(nil), rest
		}
		return []byte(content), rest
	case schema.Any:
		return (*Boxes)(nil).Any(data)
	case schema.Time:
		return timeOf(data), data[schema.Time.Size():]
	}
	return scalarOf(typ.Kind, data), data[typ.Kind.Size():]
}

func (l *Layout) decodeElements(typ *schema.Type, data string, inKey bool) (value any, rest string) {
	all := reflect.New(l.goType(typ, inKey, true)).Elem()
	isNil := l.Shapes[typ].isNil(data)
	count, data := l.Shapes[typ].Elements(data)
	switch {
	case isNil:
	case typ.Kind == schema.Slice:
		all.Set(reflect.MakeSlice(all.Type(), count, count))
	case typ.Kind == schema.Map:
		all.Set(reflect.MakeMapWithSize(all.Type(), count))
	}
	next := func(of *schema.Type, as reflect.Type, inKey bool) reflect.Value {
		var element any
		element, data = l.decode(of, data, inKey)
		if element == nil {
			return reflect.Zero(as)
		}
		return reflect.ValueOf(element)
	}
	for i := range count {
		if typ.Kind != schema.Map {
			all.Index(i).Set(next(typ.Elem, all.Type().Elem(), inKey))
			continue
		}
		key := next(typ.Key, all.Type().Key(), true)
		if !key.Comparable() { // a pointer to a slice or map, which only its address can stand for
			pointer := reflect.New(key.Type())
			pointer.Elem().Set(key)
			key = pointer
		}
		all.SetMapIndex(key, next(typ.Elem, all.Type().Elem(), inKey))
	}
	return all.Interface(), data
}

// goType returns the type of the values that decode gives for typ.
func (l *Layout) goType(typ *schema.Type, inKey, outermost bool) reflect.Type {
	resolved := l.Table.Resolve(typ)
	if typ.Kind == schema.Ref && resolved.Kind != schema.Struct && !outermost {
		return reflect.TypeFor[any]()
	}
	switch typ = resolved; typ.Kind {
	case schema.Struct:
		return reflect.TypeFor[Record]()
	case schema.Pointer, schema.Any:
		return reflect.TypeFor[any]()
	case schema.Array:
		return reflect.ArrayOf(typ.Len, l.goType(typ.Elem, inKey, false))
	case schema.Slice:
		return reflect.SliceOf(l.goType(typ.Elem, inKey, false))
	case schema.Map:
		key := l.goType(typ.Key, true, false)
		if !key.Comparable() {
			key = reflect.TypeFor[any]()
		}
		return reflect.MapOf(key, l.goType(typ.Elem, inKey, false))
	}
	zero, _ := l.decode(typ, zeroBytes, inKey)
	return reflect.TypeOf(zero)
}

// zeroBytes starts with a valid value of every kind but Array and Struct.
const zeroBytes = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

// CutContent splits off the value of a kind that is a length and bytes.
func CutContent(kind schema.Kind, data string) (content string, isNil bool, rest string) {
	size, n := Uvarint(data)
	if kind.Nilable() {
		isNil, size = size == 0, max(size, 1)-1
	}
	return data[n : n+int(size)], isNil, data[n+int(size):]
}

func scalarOf(kind schema.Kind, data string) any {
	switch bits := LittleEndian(data, kind.Size()); kind {
	case schema.Bool:
		return bits == 1
	case schema.Int8:
		return int8(bits)
	case schema.Int16:
		return int16(bits)
	case schema.Int32:
		return int32(bits)
	case schema.Int64:
		return int64(bits)
	case schema.Uint8:
		return uint8(bits)
	case schema.Uint16:
		return uint16(bits)
	case schema.Uint32:
		return uint32(bits)
	case schema.Float32:
		return math.Float32frombits(uint32(bits))
	case schema.Float64:
		return math.Float64frombits(bits)
	default:
		return bits
	}
}

// SignedOf reads a signed integer of size bytes.
func SignedOf(data string, size int) int64 {
	unused := 64 - 8*size
	return int64(LittleEndian(data, size)<<unused) >> unused
}

func timeOf(data string) time.Time {
	return zones.In(time.Unix(SignedOf(data, 8), int64(LittleEndian(data[8:], 4))), zoneOf(data))
}

func zoneOf(data string) int32 { return int32(SignedOf(data[12:], 4)) }

func addrOf(content string) netip.Addr {
	size := min(len(content), 16)
	addr, _ := netip.AddrFromSlice([]byte(content[:size])) // an empty one is the zero Addr
	return addr.WithZone(content[size:])
}
