package hiding

import (
	"cmp"
	"reflect"
)

// These bound the work for one type, which grows with the square of its leaves.
const (
	maxLeaves      = 128
	maxSampleDepth = 6
)

// A sample makes up a value of any type, with an element in every slice and map.
type sample struct {
	text string // of every string and every run of bytes

	// If vary is set, one leaf differs. A number is then the variation, and a text is changed at that place.
	vary      bool
	varied    int
	variation uint64

	pkg        string // whose unexported fields may be set
	leaves     []leaf
	incomplete bool // some part was left zero, on which the printing of a number may depend
}

// A leaf is a text or a number in a sample.
type leaf struct {
	field  string // of the outermost struct
	isText bool
}

var numberKinds = map[reflect.Kind]struct{}{
	reflect.Int: {}, reflect.Int8: {}, reflect.Int16: {}, reflect.Int32: {}, reflect.Int64: {}, reflect.Float32: {}, reflect.Float64: {},
	reflect.Uint: {}, reflect.Uint8: {}, reflect.Uint16: {}, reflect.Uint32: {}, reflect.Uint64: {},
}

func (s *sample) build(t reflect.Type) reflect.Value {
	v := reflect.New(t).Elem()
	s.pkg = t.PkgPath()
	s.fill(v, "", 0)
	return v
}

// next adds a leaf, and reports whether it is the one that differs.
func (s *sample) next(field string, isText bool) (differs bool) {
	s.leaves = append(s.leaves, leaf{field, isText})
	return s.vary && s.varied == len(s.leaves)-1
}

func (s *sample) nextText(field string, length int) []byte {
	text := make([]byte, length)
	for i := range text {
		text[i] = s.text[i%len(s.text)]
	}
	if s.next(field, true) {
		text[s.variation%uint64(length)]++
	}
	return text
}

func (s *sample) fill(v reflect.Value, name string, depth int) {
	t := v.Type()
	_, isNumber := numberKinds[t.Kind()]
	hasBytes := (t.Kind() == reflect.Slice || t.Kind() == reflect.Array && t.Len() > 0) && t.Elem().Kind() == reflect.Uint8
	switch kind := t.Kind(); {
	case depth > maxSampleDepth || len(s.leaves) == maxLeaves:
		s.incomplete = true
	case kind == reflect.Bool:
		v.SetBool(true)
	case isNumber:
		n := uint64(1)
		if s.next(name, false) {
			n = s.variation
		}
		v.Set(reflect.ValueOf(n).Convert(t))
	case kind == reflect.String:
		v.SetString(string(s.nextText(name, len(s.text))))
	case hasBytes && kind == reflect.Slice:
		v.SetBytes(s.nextText(name, len(s.text)))
	case hasBytes:
		copy(v.Bytes(), s.nextText(name, t.Len()))
	case kind == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		s.fill(v.Elem(), name, depth+1)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(t, 1, 1))
		s.fill(v.Index(0), name, depth+1)
	case kind == reflect.Array && t.Len() > 0:
		s.fill(v.Index(0), name, depth+1)
	case kind == reflect.Map:
		key, element := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		s.fill(key, name, depth+1)
		s.fill(element, name, depth+1)
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(key, element)
	case kind == reflect.Interface && t.NumMethod() == 0:
		v.Set(reflect.ValueOf(string(s.nextText(name, len(s.text)))))
	case kind == reflect.Struct:
		s.fillStruct(v, name, depth)
	default:
		s.incomplete = true
	}
}

// fillStruct leaves another package's unexported fields alone, since they may be a lock's.
func (s *sample) fillStruct(v reflect.Value, name string, depth int) {
	for i := range v.NumField() {
		switch f := v.Type().Field(i); {
		case f.Name == "_" || f.Tag.Get("wt") == "-":
		case f.IsExported() || f.PkgPath == s.pkg:
			s.fill(field(v, i), cmp.Or(name, f.Name), depth+1)
		default:
			s.incomplete = true
		}
	}
}
