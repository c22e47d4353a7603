package schema

import (
	"errors"
	"fmt"
	"slices"
)

// keyClass groups the kinds that become key bytes in the same way.
type keyClass uint8

const (
	unsignedKey keyClass = iota // booleans too
	signedKey
	floatKey
	timeKey
	arrayKey
	textKey // strings and byte slices
	addrKey
)

// A keyField finds one field of an index in an encoded row.
type keyField struct {
	offset   int   // fixed bytes before the first hop
	hops     []hop // what else lies before the value, or before the slice that holds the values
	element  *shape
	pointers int // between a slice's element and the value

	kind     Kind
	class    keyClass
	width    int // as a key; 0 if it varies
	optional bool
	fold     bool
	bare     bool // the entry ends here, so the text needs no escapes or terminator
}

// A hop passes one thing of unknown length, then some fixed bytes.
type hop struct {
	over *shape // nil to enter a pointer
	then int
}

func (f *keyField) pass(s *shape) {
	switch {
	case s == nil || s.size == variable:
		f.hops = append(f.hops, hop{over: s})
		f.optional = f.optional || s == nil
	case len(f.hops) == 0:
		f.offset += s.size
	default:
		f.hops[len(f.hops)-1].then += s.size
	}
}

func (p *Plan) compileField(path []string) (f keyField, err error) {
	typ := p.Table.Resolve(p.Table.Row)
	for _, name := range path {
		i := slices.IndexFunc(typ.Fields, func(field Field) bool { return field.Name == name })
		if i < 0 || typ.Kind != Struct {
			return f, errors.New("there is no such field")
		}
		for _, before := range p.shapes[typ].fields[:i] {
			f.pass(before)
		}
		var pointers int
		typ, pointers = p.pointee(typ.Fields[i].Type)
		for range pointers {
			f.pass(nil)
		}
	}
	if typ.Kind == Slice {
		f.element, f.optional = p.shapes[typ.Elem], true
		typ, f.pointers = p.pointee(typ.Elem)
	}
	f.kind, f.width = typ.Kind, typ.Kind.Size()
	switch k := typ.Kind; {
	case k == Bool || k.Unsigned():
		f.class = unsignedKey
	case k.Signed():
		f.class = signedKey
	case k == Float32 || k == Float64:
		f.class = floatKey
	case k == Time:
		f.class, f.width = timeKey, 12
	case k == Array && typ.Elem.Kind == Uint8 && typ.Len > 0:
		f.class, f.width = arrayKey, typ.Len
	case k == String || k == Bytes:
		f.class = textKey
	case k == Addr:
		f.class = addrKey
	default:
		return f, fmt.Errorf("kind %s cannot be a key", k)
	}
	return f, nil
}

func (p *Plan) pointee(typ *Type) (target *Type, pointers int) {
	typ = p.Table.Resolve(typ)
	for ; typ.Kind == Pointer && pointers < MaxDepth; pointers++ {
		typ = p.Table.Resolve(typ.Elem)
	}
	return typ, pointers
}

// locate returns the row from the field's value on, or "" if a nil pointer is in the way.
// Every key value takes at least a byte, so the two cannot be confused.
func (f *keyField) locate(row string) string {
	if len(f.hops) == 0 {
		return row[f.offset:]
	}
	return f.follow(row)
}

func (f *keyField) follow(row string) string {
	row = row[f.offset:]
	for _, h := range f.hops {
		n := 1
		switch {
		case h.over == nil:
			if row[0] == 0 {
				return ""
			}
		case h.over.kind == String && row[0] < 0x80:
			n += int(row[0])
		default:
			n = h.over.lengthOf(row)
		}
		row = row[n+h.then:]
	}
	return row
}

// text returns the content of the string, bytes or address that data starts with, and where it ends.
func (f *keyField) text(data string) (content string, end int) {
	size, n := uint64(data[0]), 1
	if size >= 0x80 {
		size, n = Uvarint(data)
	}
	if size > 0 && f.kind == Bytes {
		size--
	}
	end = n + int(size)
	return data[n:end], end
}

// encoded returns the bytes of the row that the field's keys depend on.
func (f *keyField) encoded(row string) string {
	data := f.locate(row)
	switch {
	case data == "":
		return ""
	case f.element != nil:
		count, n := Uvarint(data)
		n, _ = skipEach([]*shape{f.element}, int(max(count, 1)-1), data, n, 0)
		return data[:n]
	case f.width > 0:
		return data[:f.width]
	}
	_, end := f.text(data)
	return data[:end]
}
