// Package gogo gives equal gogo/protobuf messages equal bytes, which replicas compare. Their generated
// Marshal methods write a map's entries in Go's random order.
package gogo

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A field is one of a message's fields that may hold a map.
type field struct {
	isMap   bool
	message reflect.Type // of the field, of each element, or of the map's values; nil if they are no structs
}

var fieldsByType sync.Map // from reflect.Type to map[uint64]field

// fieldsOf reads the tags of a message's struct, and of the wrappers of its oneofs.
func fieldsOf(message reflect.Type) map[uint64]field {
	if fields, ok := fieldsByType.Load(message); ok {
		return fields.(map[uint64]field)
	}
	structs := []reflect.Type{message}
	if m, ok := reflect.New(message).Interface().(interface{ XXX_OneofWrappers() []any }); ok {
		for _, wrapper := range m.XXX_OneofWrappers() {
			structs = append(structs, reflect.TypeOf(wrapper).Elem())
		}
	}
	fields := map[uint64]field{}
	for _, s := range structs {
		for f := range s.Fields() {
			_, rest, _ := strings.Cut(f.Tag.Get("protobuf"), ",")
			digits, _, _ := strings.Cut(rest, ",")
			if number, err := strconv.ParseUint(digits, 10, 32); err == nil {
				fields[number] = field{f.Type.Kind() == reflect.Map, structIn(f.Type)}
			}
		}
	}
	fieldsByType.Store(message, fields)
	return fields
}

// structIn looks as far as the value of a map[K]*M.
func structIn(t reflect.Type) reflect.Type {
	for range 2 {
		if kind := t.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map {
			t = t.Elem()
		}
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return t
}

// mapValue is the number of the value in a map's entry.
const mapValue = 2

// SortMaps sorts the entries of every map in the wire form of a message, in place. It stops at bytes that
// it does not understand.
func SortMaps(data []byte, message reflect.Type) {
	if message = structIn(message); message != nil {
		sortFields(data, fieldsOf(message))
	}
}

func sortFields(data []byte, fields map[uint64]field) {
	for len(data) > 0 {
		number, content, size := cut(data)
		switch f := fields[number]; {
		case size == 0:
			return
		case f.isMap:
			size = sortEntries(data, number, f.message)
		case f.message != nil:
			SortMaps(content, f.message)
		}
		data = data[size:]
	}
}

// sortEntries sorts the run of one map's entries that data starts with, and returns its size.
func sortEntries(data []byte, wanted uint64, value reflect.Type) (end int) {
	var entries [][]byte
	for number, content, size := cut(data); size > 0 && number == wanted; number, content, size = cut(data[end:]) {
		if value != nil {
			sortFields(content, map[uint64]field{mapValue: {message: value}})
		}
		entries, end = append(entries, data[end:end+size]), end+size
	}
	slices.SortFunc(entries, bytes.Compare)
	copy(data, slices.Concat(entries...))
	return end
}

// The wire types.
const (
	varint    = 0
	fixed64   = 1
	delimited = 2
	fixed32   = 5
)

// cut returns the number and size of the field that data starts with, and its content if it has a length.
// The size is 0 if there is no such field.
func cut(data []byte) (number uint64, content []byte, size int) {
	tag, n := binary.Uvarint(data)
	if n <= 0 {
		return 0, nil, 0
	}
	value, m := binary.Uvarint(data[n:])
	switch rest := len(data) - n; {
	case tag&7 == varint && m > 0:
		size = n + m
	case tag&7 == fixed64 && rest >= 8:
		size = n + 8
	case tag&7 == fixed32 && rest >= 4:
		size = n + 4
	case tag&7 == delimited && m > 0 && value <= uint64(rest-m):
		size = n + m + int(value)
		content = data[n+m : size]
	}
	return tag >> 3, content, size
}
