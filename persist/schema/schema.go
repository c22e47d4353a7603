// Package schema describes a table and the bytes of its rows, so that rows can be keyed, checked,
// printed and converted without the Go type that they came from.
//
// A row is a struct, and each value in it is encoded by its kind:
//
//	bool                    1 byte, 0 or 1
//	intN uintN floatN       N/8 bytes, little-endian; int, uint and uintptr take 64 bits
//	string                  uvarint length, bytes
//	binary text addr proto  uvarint length, the marshaler's bytes (MarshalBinary for netip.Addr)
//	bytes                   uvarint 0 for nil or length+1, bytes
//	json codec              uvarint 0 for Go's zero value or length+1, the codec's bytes
//	time                    int64 Unix seconds, uint32 nanoseconds, int32 zone; see package zones
//	any                     uvarint length, 0 for nil; the code of a rowcodec.Dynamic, and the value
//	array                   the elements
//	slice                   uvarint 0 for nil or count+1, the elements
//	map                     uvarint 0 for nil or count+1, key and value pairs ordered by their bytes
//	pointer                 0 for nil, or 1 and the element
//	struct                  the fields, in declaration order
//
// That is the plain layout, and the only one in format 1. A description can mark a type as packed in
// one of two ways, which let a reader pass over a value without looking inside it:
//
//	framed slice or map     uvarint 0 for nil or count+1; unless empty, uvarint length of the elements; the elements
//	sparse struct           uvarint length of the rest; a bitmap of the fields, lowest bit first; the fields in it
//
// A sparse struct leaves out each field that is zero, and is the single byte 0 if that is all of them.
// Two kinds of field are never left out: one that directly holds a binary or text value, whose zero
// only the program knows, and one whose zero takes more than 256 bytes. So equal rows have equal bytes.
//
// The row itself is never sparse, nor is a struct on the way to its automatic key or its revision,
// which are set in place. Its last fields may hold the keys that its methods returned.
//
// This package serves the runtime and the commands. Programs do not import it, and its API may change.
package schema

import (
	"fmt"
	"math"
	"strings"
)

// Limits on what a table holds.
const (
	MaxRow   = 16 << 20 // encoded bytes of a row, and elements of one slice or map
	MaxKey   = 4 << 10  // bytes of the fields of one key
	MaxDepth = 100      // pointers, slices and maps that are not nil, inside one another
)

// UTCOffset stands for time.UTC, as distinct from a zone that happens to have offset zero.
const UTCOffset = math.MinInt32

// Kind says how a value is encoded.
type Kind string

// The kinds. The package comment gives their bytes.
const (
	Bool    Kind = "bool"
	Int8    Kind = "int8"
	Int16   Kind = "int16"
	Int32   Kind = "int32"
	Int64   Kind = "int64"
	Uint8   Kind = "uint8"
	Uint16  Kind = "uint16"
	Uint32  Kind = "uint32"
	Uint64  Kind = "uint64"
	Float32 Kind = "float32"
	Float64 Kind = "float64"
	String  Kind = "string"
	Bytes   Kind = "bytes"
	Time    Kind = "time"
	Addr    Kind = "addr"
	Binary  Kind = "binary"
	Text    Kind = "text"
	JSON    Kind = "json"
	Proto   Kind = "proto"
	Codec   Kind = "codec"
	Any     Kind = "any"
	Array   Kind = "array"
	Slice   Kind = "slice"
	Map     Kind = "map"
	Pointer Kind = "pointer"
	Struct  Kind = "struct"
	Ref     Kind = "ref" // stands for Table.Types[Name]; only recursive types need it
)

// Size returns the encoded size of a boolean, number or time, and 0 for any other kind.
func (k Kind) Size() int {
	switch k {
	case Bool, Int8, Uint8:
		return 1
	case Int16, Uint16:
		return 2
	case Int32, Uint32, Float32:
		return 4
	case Int64, Uint64, Float64:
		return 8
	case Time:
		return 16
	default:
		return 0
	}
}

// IsOpaque reports whether a marshaler, protobuf or a codec makes the bytes.
func (k Kind) IsOpaque() bool {
	return k == Binary || k == Text || k == JSON || k == Proto || k == Codec
}

// Signed reports whether k is a signed integer.
func (k Kind) Signed() bool { return k == Int8 || k == Int16 || k == Int32 || k == Int64 }

// Unsigned reports whether k is an unsigned integer.
func (k Kind) Unsigned() bool { return k == Uint8 || k == Uint16 || k == Uint32 || k == Uint64 }

// Nilable reports whether k is a length and bytes, with the length raised by 1 so that 0 can be nil.
func (k Kind) Nilable() bool { return k == Bytes || k == JSON || k == Codec }

// Type describes a value. Name is the Go type, as big.Int, of a value that a marshaler stores, and of
// one that is stored plain in spite of them. For a Codec it names the codec too, and for a Ref the key in Table.Types.
type Type struct {
	Kind   Kind    `json:"kind"`
	Name   string  `json:"name,omitempty"`
	Len    int     `json:"len,omitempty"`    // Array
	Key    *Type   `json:"key,omitempty"`    // Map
	Elem   *Type   `json:"elem,omitempty"`   // Array, Slice, Map, Pointer
	Fields []Field `json:"fields,omitempty"` // Struct
	Sparse bool    `json:"sparse,omitempty"` // Struct: it has its length, and leaves out zero fields
	Framed bool    `json:"framed,omitempty"` // Slice, Map: it has its length
	Go     *GoJSON `json:"go,omitempty"`

	// Only a stored description has these; see Lineage.
	Zero    []byte `json:"zero,omitempty"`    // Binary, Text: the zero value, as it lies in a row
	Carries bool   `json:"carries,omitempty"` // JSON: the members that the program does not read are carried
	// Plain is the form that a type with store=marshaler has without it. Rows are converted from that.
	Plain *Type `json:"plain,omitempty"`
}

// Field is a stored field of a struct. An embedded struct is a field named after its type.
type Field struct {
	Name     string `json:"name"`
	Was      string `json:"was,omitempty"`
	Embedded bool   `json:"embedded,omitempty"`
	Hidden   bool   `json:"hidden,omitempty"`  // not shown by the page that looks into a running program
	NonZero  bool   `json:"nonzero,omitempty"` // a write must not leave it zero or empty
	Tag      string `json:"tag,omitempty"`     // the name in its json tag, and the option "string"
	Type     *Type  `json:"type"`

	// Only a stored description has these; see Lineage.
	Origin  string `json:"origin,omitempty"` // the name that the field first had, unless that is Name
	Carried bool   `json:"carried,omitempty"`
}

// IsModifier reports whether a field of a nullable struct says that its time is infinite.
func IsModifier(name string, kind Kind) bool {
	return strings.HasSuffix(name, "Modifier") && kind == Int8
}

// IsMethod reports whether the field holds what a method of the row returned. Such fields end the
// row, and only indexes read them.
func (f Field) IsMethod() bool { return strings.HasSuffix(f.Name, "()") }

// String spells the type much as Go does, without the fields of a struct.
func (t *Type) String() string {
	switch t.Kind {
	case Bytes:
		return "[]byte"
	case Time:
		return "time.Time"
	case Addr:
		return "netip.Addr"
	case Binary, Text, JSON, Proto, Codec:
		return fmt.Sprintf("%s (%s)", t.Name, t.Kind)
	case Ref:
		return t.Name
	case Array:
		return fmt.Sprintf("[%d]%v", t.Len, t.Elem)
	case Slice:
		return "[]" + t.Elem.String()
	case Map:
		return fmt.Sprintf("map[%v]%v", t.Key, t.Elem)
	case Pointer:
		return "*" + t.Elem.String()
	default:
		return string(t.Kind)
	}
}
