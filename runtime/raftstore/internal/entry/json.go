package entry

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"time"
)

// encodeJSON goes through a pointer, so that marshalers with pointer receivers are used.
func encodeJSON[C any](command C) ([]byte, error) { return json.Marshal(&command) }

// decodeJSON refuses unknown fields: a node that passed over one would apply another command than
// its peers do.
func decodeJSON[C any](body []byte) (command C, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&command)
	return command, err
}

// checkSurvived fails if a round trip through JSON has changed a command.
func checkSurvived[C any](sent, decoded C) error {
	path, differs := difference(reflect.ValueOf(&sent).Elem(), reflect.ValueOf(&decoded).Elem())
	if !differs {
		return nil
	}
	return fmt.Errorf("JSON would lose or change command%s: it cannot carry unexported or omitted fields, "+
		"the type in an interface, or text that is not UTF-8; change the field or use OpenWithCodec", path)
}

// difference returns the path to the first part in which two values of one type differ.
func difference(a, b reflect.Value) (path string, differs bool) {
	switch kind := a.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		if a.IsNil() || b.IsNil() {
			return "", a.IsNil() != b.IsNil()
		}
		if a.Elem().Type() != b.Elem().Type() {
			return "", true
		}
		return difference(a.Elem(), b.Elem())
	case a.CanInterface() && a.Type() == reflect.TypeFor[time.Time]():
		first, _ := reflect.TypeAssert[time.Time](a)
		second, _ := reflect.TypeAssert[time.Time](b)
		return "", !first.Equal(second)
	case a.CanInterface() && marshalsItself(a.Type()):
		return "", !bytes.Equal(marshaled(a), marshaled(b))
	case kind == reflect.Struct:
		for i := range a.NumField() {
			if path, differs := difference(a.Field(i), b.Field(i)); differs {
				return "." + a.Type().Field(i).Name + path, true
			}
		}
		return "", false
	case kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		return elementDifference(a, b)
	case kind == reflect.Func:
		return "", !a.IsNil()
	}
	return "", !a.Equal(b)
}

// elementDifference takes nil and empty as equal. Only omitempty confuses them, and that is its purpose.
func elementDifference(a, b reflect.Value) (path string, differs bool) {
	switch {
	case a.Len() != b.Len():
		return "", true
	case a.Type() == reflect.TypeFor[[]byte]():
		return "", !bytes.Equal(a.Bytes(), b.Bytes())
	case a.Kind() == reflect.Map:
		for key, value := range a.Seq2() {
			other := b.MapIndex(key)
			differs = !other.IsValid()
			if !differs {
				path, differs = difference(value, other)
			}
			if differs {
				return fmt.Sprintf("[%#v]%s", key, path), true
			}
		}
		return "", false
	}
	for i := range a.Len() {
		if path, differs := difference(a.Index(i), b.Index(i)); differs {
			return fmt.Sprintf("[%d]%s", i, path), true
		}
	}
	return "", false
}

// marshalsItself reports whether a type says what its own content is. A marshaler that may have been
// promoted from an embedded field does not speak for the other fields.
func marshalsItself(t reflect.Type) bool {
	if !hasMarshaler(t) {
		return false
	}
	if t.Kind() == reflect.Struct {
		for field := range t.Fields() {
			if field.Anonymous && hasMarshaler(field.Type) {
				return false
			}
		}
	}
	return true
}

func hasMarshaler(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer && t.Kind() != reflect.Interface {
		t = reflect.PointerTo(t)
	}
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// marshaled returns a value's JSON, or the text of the error.
func marshaled(v reflect.Value) []byte {
	addressable := reflect.New(v.Type())
	addressable.Elem().Set(v)
	data, err := json.Marshal(addressable.Interface())
	if err != nil {
		return []byte(err.Error())
	}
	return data
}
