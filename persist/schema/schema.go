// Package schema describes a table and the bytes of its rows, so that rows can be keyed, checked,
// printed and converted without the Go type that they came from.
//
// A row is its fields in declaration order, each encoded by its kind:
//
//	bool              1 byte, 0 or 1
//	intN uintN floatN N/8 bytes, little-endian; int, uint and uintptr take 64 bits
//	string            uvarint length, bytes
//	binary text addr  uvarint length, the marshaler's bytes (MarshalBinary for netip.Addr)
//	bytes             uvarint 0 for nil or length+1, bytes
//	time              int64 Unix seconds, uint32 nanoseconds, int32 offset in seconds or UTCOffset
//	array             the elements
//	slice             uvarint 0 for nil or count+1, the elements
//	map               uvarint 0 for nil or count+1, key and value pairs ordered by their bytes
//	pointer           0 for nil, or 1 and the element
//	struct            the fields
//
// This package serves the runtime and the commands. Programs do not import it, and its API may change.
package schema

import "math"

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

// Signed reports whether k is a signed integer.
func (k Kind) Signed() bool { return k == Int8 || k == Int16 || k == Int32 || k == Int64 }

// Unsigned reports whether k is an unsigned integer.
func (k Kind) Unsigned() bool { return k == Uint8 || k == Uint16 || k == Uint32 || k == Uint64 }

// Type describes a value.
type Type struct {
	Kind   Kind    `json:"kind"`
	Name   string  `json:"name,omitempty"`   // Binary and Text: the Go type, as big.Int; Ref: the key in Table.Types
	Len    int     `json:"len,omitempty"`    // Array
	Key    *Type   `json:"key,omitempty"`    // Map
	Elem   *Type   `json:"elem,omitempty"`   // Array, Slice, Map, Pointer
	Fields []Field `json:"fields,omitempty"` // Struct
}

// Field is a stored field of a struct. An embedded struct is a field named after its type.
type Field struct {
	Name     string `json:"name"`
	Was      string `json:"was,omitempty"`
	Embedded bool   `json:"embedded,omitempty"`
	Hidden   bool   `json:"hidden,omitempty"` // not shown by the page that looks into a running program
	Type     *Type  `json:"type"`
}
