package rowcodec

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"github.com/worktable/worktable/persist/schema"
	"reflect"
	"time"
) // Zeros returns what the marshaler behind a Binary or Text type makes of its zero value, which
// only the program can know.
type Zeros func(typ *schema.Type) (string, error)

// ZerosOf returns the Zeros of a table whose rows have the Go type row.
func ZerosOf(l *Layout, row reflect.Type) Zeros {
	return func(typ *schema.Type) (content string, err error) {
		goType := l.findGoType(typ, l.Table.Row, row, map[*schema.Type]bool{})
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
func (l *Layout) findGoType(wanted, typ *schema.Type, goType reflect.Type, seen map[*schema.Type]bool) reflect.Type {
	typ = l.Table.Resolve(typ)
	if typ == wanted {
		return goType
	}
	if seen[typ] {
		return nil
	}
	seen[typ] = true
	for _, f := range typ.Fields {
		if field, ok := goType.FieldByName(f.Name); ok {
			if found := l.findGoType(wanted, f.Type, field.Type, seen); found != nil {
				return found
			}
		}
	}
	if typ.Key != nil {
		if found := l.findGoType(wanted, typ.Key, goType.Key(), seen); found != nil {
			return found
		}
	}
	if typ.Elem != nil {
		return l.findGoType(wanted, typ.Elem, goType.Elem(), seen)
	}
	return nil
}

// marshalZero also reads the bytes back, because a row that cannot be read must never be stored.
func marshalZero(kind schema.Kind, goType reflect.Type) (string, error) {
	zero, target := reflect.New(goType).Interface(), reflect.New(goType).Interface()
	var marshal func() ([]byte, error)
	var unmarshal func([]byte) error
	if kind == schema.Binary {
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
func zeroOf(kind schema.Kind) (zero string, known bool) {
	switch kind {
	case schema.Binary, schema.Text:
		return "", false
	case schema.Time:
		offset := int32(schema.UTCOffset)
		out := binary.LittleEndian.AppendUint64(nil, uint64(time.Time{}.Unix()))
		return string(binary.LittleEndian.AppendUint32(append(out, 0, 0, 0, 0), uint32(offset))), true
	}
	return zeroBytes[:max(kind.Size(), 1)], true
}

// Omitted returns the value for which a sparse struct leaves out a field of this type, if there is one.
func (l *Layout) Omitted(typ *schema.Type) (zero string, ok bool) {
	return l.Shapes[typ].zero, l.Shapes[typ].omittable
}

// AppendZero appends the encoding of a type's zero value.
func (l *Layout) AppendZero(out []byte, typ *schema.Type, zeros Zeros) (_ []byte, err error) {
	typ = l.Table.Resolve(typ)
	switch s := l.Shapes[typ]; {
	case s.omittable:
		return append(out, s.zero...), nil
	case typ.Kind == schema.Struct:
		b, out := s.StartStruct(out)
		for _, f := range typ.Fields {
			if out, err = l.AppendZero(out, f.Type, zeros); err != nil {
				return nil, err
			}
			out = b.EndField(out)
		}
		return b.End(out), nil
	case typ.Kind == schema.Array:
		for i := 0; i < typ.Len && err == nil && len(out) <= schema.MaxRow; i++ {
			out, err = l.AppendZero(out, typ.Elem, zeros)
		}
		return out, err
	case zeros == nil:
		return nil, fmt.Errorf("only the program knows that of %v", typ)
	}
	content, err := zeros(typ)
	return append(binary.AppendUvarint(out, uint64(len(content))), content...), err
}
