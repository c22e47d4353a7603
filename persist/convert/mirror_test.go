package convert_test

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// This file describes and encodes Go values by reflection, straight from the package comment, so
// that tests can state stored and expected rows as plain structs.

func kindOf(t reflect.Type) schema.Kind {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return schema.Time
	case t == reflect.TypeFor[netip.Addr]():
		return schema.Addr
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.BinaryMarshaler]()):
		return schema.Binary
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return schema.Text
	case t == reflect.TypeFor[[]byte]():
		return schema.Bytes
	case t.Kind() == reflect.Int:
		return schema.Int64
	case t.Kind() == reflect.Pointer:
		return schema.Pointer
	}
	return schema.Kind(t.Kind().String())
}

func describeType(table *schema.Table, t reflect.Type, enclosing map[reflect.Type]*schema.Type) *schema.Type {
	if outer := enclosing[t]; outer != nil && t.Name() != "" {
		table.Types[t.Name()] = outer
		return &schema.Type{Kind: schema.Ref, Name: t.Name()}
	}
	typ := &schema.Type{Kind: kindOf(t)}
	enclosing[t] = typ
	defer delete(enclosing, t)
	switch typ.Kind {
	case schema.Binary, schema.Text:
		typ.Name = t.String()
	case schema.Array:
		typ.Len, typ.Elem = t.Len(), describeType(table, t.Elem(), enclosing)
	case schema.Map:
		typ.Key, typ.Elem = describeType(table, t.Key(), enclosing), describeType(table, t.Elem(), enclosing)
	case schema.Slice, schema.Pointer:
		typ.Elem = describeType(table, t.Elem(), enclosing)
	case schema.Struct:
		for f := range t.Fields() {
			typ.Fields = append(typ.Fields, schema.Field{
				Name: f.Name, Was: f.Tag.Get("was"), Embedded: f.Anonymous, Type: describeType(table, f.Type, enclosing),
			})
		}
	}
	return typ
}

// indexOn returns a stored arctic index on fields such as "A+Base.B".
func indexOn(fields string, unique bool) schema.Index {
	index := schema.Index{Name: fields, Backend: schema.Arctic, Unique: unique, Persist: true}
	for field := range strings.SplitSeq(fields, "+") {
		index.Fields = append(index.Fields, strings.Split(field, "."))
	}
	return index
}

// planOf describes table T with rows like row. Without indexes, the primary key is the field ID.
func planOf(t testing.TB, row any, version int, indexes ...schema.Index) *keyplan.Plan {
	t.Helper()
	if len(indexes) == 0 {
		indexes = []schema.Index{indexOn("ID", true)}
	}
	table := &schema.Table{Name: "T", Version: version, Persist: true, Indexes: indexes, Types: map[string]*schema.Type{}}
	table.Row = describeType(table, reflect.TypeOf(row), map[reflect.Type]*schema.Type{})
	plan, err := keyplan.Compile(table)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func bytesOf(row any) string { return string(appendValue(nil, reflect.ValueOf(row))) }

func appendValue(out []byte, v reflect.Value) []byte {
	sized := func(data []byte, err error) []byte {
		if err != nil {
			panic(err)
		}
		return append(binary.AppendUvarint(out, uint64(len(data))), data...)
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	switch kind := kindOf(v.Type()); kind {
	case schema.String:
		return sized([]byte(v.String()), nil)
	case schema.Binary, schema.Addr:
		return sized(pointer.Interface().(encoding.BinaryMarshaler).MarshalBinary())
	case schema.Text:
		return sized(pointer.Interface().(encoding.TextMarshaler).MarshalText())
	case schema.Time:
		at := v.Interface().(time.Time)
		_, offset := at.Zone()
		if at.Location() == time.UTC {
			offset = schema.UTCOffset
		}
		out = binary.LittleEndian.AppendUint64(out, uint64(at.Unix()))
		out = binary.LittleEndian.AppendUint32(out, uint32(at.Nanosecond()))
		return binary.LittleEndian.AppendUint32(out, uint32(offset))
	case schema.Int64:
		return binary.LittleEndian.AppendUint64(out, uint64(v.Int()))
	case schema.Struct:
		for _, field := range v.Fields() {
			out = appendValue(out, field)
		}
		return out
	case schema.Pointer:
		if v.IsNil() {
			return append(out, 0)
		}
		return appendValue(append(out, 1), v.Elem())
	case schema.Array, schema.Slice, schema.Bytes, schema.Map:
		if kind != schema.Array && v.IsNil() {
			return append(out, 0)
		}
		if kind != schema.Array {
			out = binary.AppendUvarint(out, uint64(v.Len())+1)
		}
		var elements [][]byte
		for key, element := range v.Seq2() {
			var pair []byte
			if kind == schema.Map {
				pair = appendValue(nil, key)
			}
			elements = append(elements, appendValue(pair, element))
		}
		if kind == schema.Map {
			slices.SortFunc(elements, bytes.Compare)
		}
		return append(out, bytes.Join(elements, nil)...)
	}
	out, err := binary.Append(out, binary.LittleEndian, v.Interface())
	if err != nil {
		panic(err)
	}
	return out
}
