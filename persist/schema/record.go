package schema

import (
	"math"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/worktable/worktable/internal/zoneoffset"
)

// A Record is a stored row, or a struct inside one, read by field name. It owns its bytes, so it
// and its values can be kept. The zero Record has no fields.
type Record struct {
	plan *Plan
	typ  *Type
	data string
}

// Record returns a copy of a valid row as a Record.
func (p *Plan) Record(row string) Record {
	return Record{p, p.Table.Resolve(p.Table.Row), strings.Clone(row)}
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
//	struct                       Record
//	pointer                      what it points to; nil if it, or one on the path, is nil
//	slice, array, map            the same of the above: []string, [16]byte, map[string]int64, []Record
//
// Elements that are pointers, or slices or maps of their own type, have type any.
func (r Record) Get(name string) (any, bool) {
	if r.plan == nil {
		return nil, false
	}
	p, typ, data, present := r.plan, r.typ, r.data, true
	for part := range strings.SplitSeq(name, ".") {
		route := p.route(typ, part)
		if route == nil {
			return nil, false
		}
		for _, i := range route {
			if present {
				data = p.shapes[typ].field(data, i)
			}
			var pointers int
			typ, pointers = p.pointee(typ.Fields[i].Type)
			for ; present && pointers > 0; pointers-- {
				data, present = data[1:], data[0] == 1
			}
		}
	}
	if !present {
		return nil, true
	}
	value, _ := p.decode(typ, data, false)
	return value, true
}

// Fields returns the names of the stored fields, in order. An embedded struct is one field.
func (r Record) Fields() []string {
	if r.plan == nil {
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
func (p *Plan) route(typ *Type, name string) []int {
	type scope struct {
		typ   *Type
		route []int
	}
	if (Field{Name: name}).IsMethod() {
		return nil
	}
	for i := range typ.Fields {
		if typ.Fields[i].Name == name {
			return []int{i}
		}
	}
	searched := map[*Type]bool{}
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
				if inner, _ := p.pointee(f.Type); f.Embedded && !searched[inner] {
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
func (p *Plan) decode(typ *Type, data string, inKey bool) (value any, rest string) {
	switch typ = p.Table.Resolve(typ); typ.Kind {
	case Struct:
		n := p.shapes[typ].lengthOf(data)
		return Record{p, typ, data[:n]}, data[n:]
	case Pointer:
		if data[0] == 0 {
			return nil, data[1:]
		}
		return p.decode(typ.Elem, data[1:], inKey)
	case Array, Slice, Map:
		return p.decodeElements(typ, data, inKey)
	case String, Text, Binary, Bytes, Addr, JSON, Proto, Codec:
		content, isNil, rest := cutContent(typ.Kind, data)
		switch {
		case typ.Kind == Addr:
			return addrOf(content), rest
		case typ.Kind == String || typ.Kind == Text || inKey:
			return content, rest
		case isNil:
			return []byte(nil), rest
		}
		return []byte(content), rest
	case Time:
		return timeOf(data), data[Time.Size():]
	}
	return scalarOf(typ.Kind, data), data[typ.Kind.Size():]
}

func (p *Plan) decodeElements(typ *Type, data string, inKey bool) (value any, rest string) {
	all := reflect.New(p.goType(typ, inKey, true)).Elem()
	isNil := p.shapes[typ].isNil(data)
	count, data := p.shapes[typ].elements(data)
	switch {
	case isNil:
	case typ.Kind == Slice:
		all.Set(reflect.MakeSlice(all.Type(), count, count))
	case typ.Kind == Map:
		all.Set(reflect.MakeMapWithSize(all.Type(), count))
	}
	next := func(of *Type, as reflect.Type, inKey bool) reflect.Value {
		var element any
		element, data = p.decode(of, data, inKey)
		if element == nil {
			return reflect.Zero(as)
		}
		return reflect.ValueOf(element)
	}
	for i := range count {
		if typ.Kind != Map {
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
func (p *Plan) goType(typ *Type, inKey, outermost bool) reflect.Type {
	resolved := p.Table.Resolve(typ)
	if typ.Kind == Ref && resolved.Kind != Struct && !outermost {
		return reflect.TypeFor[any]()
	}
	switch typ = resolved; typ.Kind {
	case Struct:
		return reflect.TypeFor[Record]()
	case Pointer:
		return reflect.TypeFor[any]()
	case Array:
		return reflect.ArrayOf(typ.Len, p.goType(typ.Elem, inKey, false))
	case Slice:
		return reflect.SliceOf(p.goType(typ.Elem, inKey, false))
	case Map:
		key := p.goType(typ.Key, true, false)
		if !key.Comparable() {
			key = reflect.TypeFor[any]()
		}
		return reflect.MapOf(key, p.goType(typ.Elem, inKey, false))
	}
	zero, _ := p.decode(typ, zeroBytes, inKey)
	return reflect.TypeOf(zero)
}

// zeroBytes starts with a valid value of every kind but Array and Struct.
const zeroBytes = "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"

// cutContent splits off the value of a kind that is a length and bytes.
func cutContent(kind Kind, data string) (content string, isNil bool, rest string) {
	size, n := Uvarint(data)
	if kind.nilable() {
		isNil, size = size == 0, max(size, 1)-1
	}
	return data[n : n+int(size)], isNil, data[n+int(size):]
}

func scalarOf(kind Kind, data string) any {
	switch bits := littleEndian(data, kind.Size()); kind {
	case Bool:
		return bits == 1
	case Int8:
		return int8(bits)
	case Int16:
		return int16(bits)
	case Int32:
		return int32(bits)
	case Int64:
		return int64(bits)
	case Uint8:
		return uint8(bits)
	case Uint16:
		return uint16(bits)
	case Uint32:
		return uint32(bits)
	case Float32:
		return math.Float32frombits(uint32(bits))
	case Float64:
		return math.Float64frombits(bits)
	default:
		return bits
	}
}

// signedOf reads a signed integer of size bytes.
func signedOf(data string, size int) int64 {
	unused := 64 - 8*size
	return int64(littleEndian(data, size)<<unused) >> unused
}

func timeOf(data string) time.Time {
	t := time.Unix(signedOf(data, 8), int64(littleEndian(data[8:], 4)))
	offset := signedOf(data[12:], 4)
	if offset == UTCOffset {
		return t.UTC()
	}
	seconds, _ := zoneoffset.Read(int(offset))
	return t.In(time.FixedZone("", seconds))
}

func addrOf(content string) netip.Addr {
	size := min(len(content), 16)
	addr, _ := netip.AddrFromSlice([]byte(content[:size])) // an empty one is the zero Addr
	return addr.WithZone(content[size:])
}
