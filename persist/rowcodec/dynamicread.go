package rowcodec

import (
	"math"
	"reflect"
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// Any returns the valid value of kind Any that data starts with, and the rest. Its strings share the
// memory of data. b may be nil.
func (b *Boxes) Any(data string) (value any, rest string) {
	content, rest := cutString(data)
	// What decoded JSON holds is read without reflection.
	switch {
	case content == "":
		return nil, rest
	case content[0] == stringCode:
		text, _ := cutString(content[1:])
		return b.text(text), rest
	case content[0] == boolCode:
		return content[1] == 1, rest
	case content[0] == int64Code:
		return b.integer(int64(LittleEndian(content[1:], 8))), rest
	case content[0] == floatCode:
		return b.float(math.Float64frombits(LittleEndian(content[1:], 8))), rest
	case strings.HasPrefix(content, AnyMap.Code):
		return b.anyMap(content[len(AnyMap.Code):]), rest
	case strings.HasPrefix(content, AnySlice.Code):
		return b.anySlice(content[len(AnySlice.Code):]), rest
	}
	d, encoded := cutDynamic(content)
	v := reflect.New(d.Go).Elem()
	b.fill(v, d, encoded)
	return v.Interface(), rest
}

func cutString(data string) (content, rest string) {
	size, n := length(data)
	return data[n : n+size], data[n+size:]
}

func (b *Boxes) anyMap(data string) map[string]any {
	header, n := length(data)
	if header == 0 {
		return nil
	}
	m, data := make(map[string]any, header-1), data[n:]
	for range header - 1 {
		var key string
		key, data = cutString(data)
		m[key], data = b.Any(data)
	}
	return m
}

func (b *Boxes) anySlice(data string) any {
	header, n := length(data)
	if header == 0 {
		return []any(nil)
	}
	elements, data := b.makeSlice(header-1), data[n:]
	for i := range elements {
		elements[i], data = b.Any(data)
	}
	return b.slice(elements)
}

// fill sets the zero v to the value of type d that data starts with, and returns the rest.
func (b *Boxes) fill(v reflect.Value, d *Dynamic, data string) (rest string) {
	var value any
	switch d.Type.Kind {
	case schema.Slice, schema.Map:
		return b.fillElements(v, d, data)
	case schema.Any:
		value, rest = b.Any(data)
	default:
		value, rest = d.layout.decode(d.Type, data, false)
	}
	switch parts := value.(type) {
	case nil:
	case [2]float32:
		v.SetComplex(complex128(complex(parts[0], parts[1])))
	case [2]float64:
		v.SetComplex(complex(parts[0], parts[1]))
	default:
		v.Set(reflect.ValueOf(value).Convert(d.Go))
	}
	return rest
}

func (b *Boxes) fillElements(v reflect.Value, d *Dynamic, data string) string {
	count, rest := d.shape().Elements(data)
	switch {
	case data[0] == 0:
	case d.Type.Kind == schema.Slice:
		v.Set(reflect.MakeSlice(d.Go, count, count))
		for i := range count {
			rest = b.fill(v.Index(i), d.Elem, rest)
		}
	default:
		v.Set(reflect.MakeMapWithSize(d.Go, count))
		var key string
		keyValue, element := reflect.ValueOf(&key).Elem(), reflect.New(d.Elem.Go).Elem()
		for range count {
			key, rest = cutString(rest)
			element.SetZero()
			rest = b.fill(element, d.Elem, rest)
			v.SetMapIndex(keyValue, element)
		}
	}
	return rest
}
