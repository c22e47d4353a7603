package schema

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"reflect"
	"time"
)

// Zeros returns what the marshaler behind a Binary or Text type makes of its zero value, which
// only the program can know.
type Zeros func(typ *Type) (string, error)

// ZerosOf returns the Zeros of a table whose rows have the Go type row.
func ZerosOf(p *Plan, row reflect.Type) Zeros {
	return func(typ *Type) (content string, err error) {
		goType := p.findGoType(typ, p.Table.Row, row, map[*Type]bool{})
		if goType == nil {
			return "", fmt.Errorf("%v has no field of type %v", row, typ)
		}
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("%v panics: %v", goType, cause)
			}
		}()
		return marshalZero(typ.Kind, goType)
	}
}

// findGoType walks a description and its Go type side by side until it reaches wanted.
func (p *Plan) findGoType(wanted, typ *Type, goType reflect.Type, seen map[*Type]bool) reflect.Type {
	typ = p.Table.Resolve(typ)
	if typ == wanted {
		return goType
	}
	if seen[typ] {
		return nil
	}
	seen[typ] = true
	for _, f := range typ.Fields {
		if field, ok := goType.FieldByName(f.Name); ok {
			if found := p.findGoType(wanted, f.Type, field.Type, seen); found != nil {
				return found
			}
		}
	}
	if typ.Key != nil {
		if found := p.findGoType(wanted, typ.Key, goType.Key(), seen); found != nil {
			return found
		}
	}
	if typ.Elem != nil {
		return p.findGoType(wanted, typ.Elem, goType.Elem(), seen)
	}
	return nil
}

// marshalZero also reads the bytes back, because a row that cannot be read must never be stored.
func marshalZero(kind Kind, goType reflect.Type) (string, error) {
	zero, target := reflect.New(goType).Interface(), reflect.New(goType).Interface()
	var marshal func() ([]byte, error)
	var unmarshal func([]byte) error
	if kind == Binary {
		marshal, unmarshal = zero.(encoding.BinaryMarshaler).MarshalBinary, target.(encoding.BinaryUnmarshaler).UnmarshalBinary
	} else {
		marshal, unmarshal = zero.(encoding.TextMarshaler).MarshalText, target.(encoding.TextUnmarshaler).UnmarshalText
	}
	data, err := marshal()
	if err != nil {
		return "", err
	}
	content := string(data)
	return content, unmarshal([]byte(content))
}

// zeroOf returns the zero value of any kind but Array and Struct, unless only the program knows it.
func zeroOf(kind Kind) (zero string, known bool) {
	switch kind {
	case Binary, Text:
		return "", false
	case Time:
		offset := int32(UTCOffset)
		out := binary.LittleEndian.AppendUint64(nil, uint64(time.Time{}.Unix()))
		return string(binary.LittleEndian.AppendUint32(append(out, 0, 0, 0, 0), uint32(offset))), true
	}
	return zeroBytes[:max(kind.Size(), 1)], true
}

// Omitted returns the value for which a sparse struct leaves out a field of this type, if there is one.
func (p *Plan) Omitted(typ *Type) (zero string, ok bool) {
	return p.shapes[typ].zero, p.shapes[typ].omittable
}

// appendZero appends the encoding of a type's zero value.
func (p *Plan) appendZero(out []byte, typ *Type, zeros Zeros) (_ []byte, err error) {
	typ = p.Table.Resolve(typ)
	switch s := p.shapes[typ]; {
	case s.omittable:
		return append(out, s.zero...), nil
	case typ.Kind == Struct:
		b, out := s.startStruct(out)
		for _, f := range typ.Fields {
			if out, err = p.appendZero(out, f.Type, zeros); err != nil {
				return nil, err
			}
			out = b.endField(out)
		}
		return b.end(out), nil
	case typ.Kind == Array:
		for i := 0; i < typ.Len && err == nil && len(out) <= MaxRow; i++ {
			out, err = p.appendZero(out, typ.Elem, zeros)
		}
		return out, err
	case zeros == nil:
		return nil, fmt.Errorf("only the program knows that of %v", typ)
	}
	content, err := zeros(typ)
	return append(binary.AppendUvarint(out, uint64(len(content))), content...), err
}
