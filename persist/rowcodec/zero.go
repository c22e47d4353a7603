package rowcodec

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"iter"
	"maps"
	"reflect"
	"sync"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// Zeros returns what the marshaler behind a Binary or Text type makes of its zero value, which
// only the program can know.
type Zeros func(typ *schema.Type) (string, error)

// ZerosOf returns the Zeros of a table whose rows have the Go type row.
func ZerosOf(l *Layout, row reflect.Type) Zeros {
	goTypes := sync.OnceValue(func() map[*schema.Type]reflect.Type { return maps.Collect(l.GoTypes(row)) })
	return func(typ *schema.Type) (content string, err error) {
		goType := goTypes()[typ]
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

// GoTypes yields each type of the row's own fields once, with the Go type that it describes in rows of type row.
func (l *Layout) GoTypes(row reflect.Type) iter.Seq2[*schema.Type, reflect.Type] {
	return func(yield func(*schema.Type, reflect.Type) bool) {
		seen := map[*schema.Type]bool{}
		var walk func(*schema.Type, reflect.Type) bool
		walk = func(typ *schema.Type, goType reflect.Type) bool {
			if typ = l.Table.Resolve(typ); seen[typ] {
				return true
			}
			seen[typ] = true
			more := yield(typ, goType)
			for _, f := range typ.Fields {
				if field, ok := goType.FieldByName(f.Name); ok {
					more = more && walk(f.Type, field.Type)
				}
			}
			return more && (typ.Plain == nil || walk(typ.Plain, goType)) &&
				(typ.Key == nil || walk(typ.Key, goType.Key())) && (typ.Elem == nil || walk(typ.Elem, goType.Elem()))
		}
		walk(l.Table.Row, row)
	}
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
	case typ.Zero != nil:
		return append(out, typ.Zero...), nil
	case zeros == nil:
		return nil, fmt.Errorf("only the program knows that of %v", typ)
	}
	content, err := zeros(typ)
	return append(binary.AppendUvarint(out, uint64(len(content))), content...), err
}
