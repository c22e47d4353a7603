package impl

import (
	"encoding/binary"
	"math"
	"time"
	"unsafe"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/borrow"
)

// A Position is a place in a row whose fields are strings and values of a fixed size. Its methods read the
// field at a constant offset from there, each in an instruction or two.
//
// They check no bounds, since the checks would keep the processor from overlapping one Get with the next. That
// is sound because a row was either written by the encoder that was generated with the offsets, or has been
// validated against the same description when it was read from a file or from the network.
type Position struct{ p unsafe.Pointer }

// StartOf returns the position of a row's first field.
func StartOf(row string) Position { return Position{unsafe.Pointer(unsafe.StringData(row))} }

// Uint8 reads a uint8.
func (at Position) Uint8(offset int) uint8 { return *(*uint8)(unsafe.Add(at.p, offset)) }

// Uint16 reads a uint16.
func (at Position) Uint16(offset int) uint16 {
	return binary.LittleEndian.Uint16((*[2]byte)(unsafe.Add(at.p, offset))[:])
}

// Uint32 reads a uint32.
func (at Position) Uint32(offset int) uint32 {
	return binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(at.p, offset))[:])
}

// Uint64 reads a uint64.
func (at Position) Uint64(offset int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(at.p, offset))[:])
}

// Uint reads a uint.
func (at Position) Uint(offset int) uint { return uint(at.Uint64(offset)) }

// Uintptr reads a uintptr.
func (at Position) Uintptr(offset int) uintptr { return uintptr(at.Uint64(offset)) }

// Int8 reads an int8.
func (at Position) Int8(offset int) int8 { return int8(at.Uint8(offset)) }

// Int16 reads an int16.
func (at Position) Int16(offset int) int16 { return int16(at.Uint16(offset)) }

// Int32 reads an int32.
func (at Position) Int32(offset int) int32 { return int32(at.Uint32(offset)) }

// Int64 reads an int64.
func (at Position) Int64(offset int) int64 { return int64(at.Uint64(offset)) }

// Int reads an int.
func (at Position) Int(offset int) int { return int(at.Uint64(offset)) }

// Bool reads a bool.
func (at Position) Bool(offset int) bool { return at.Uint8(offset) != 0 }

// Float32 reads a float32.
func (at Position) Float32(offset int) float32 { return math.Float32frombits(at.Uint32(offset)) }

// Float64 reads a float64.
func (at Position) Float64(offset int) float64 { return math.Float64frombits(at.Uint64(offset)) }

// Time reads a time.
func (at Position) Time(offset int) time.Time {
	return NewDecoder(unsafe.String((*byte)(unsafe.Add(at.p, offset)), schema.Time.Size())).Time()
}

// Raw fills a byte array.
func (at Position) Raw(offset int, into []byte) {
	copy(into, borrow.At(unsafe.Add(at.p, offset), len(into)))
}

// length reads that of a string as Decoder.uvarint does, and returns the address of its last byte.
func (at Position) length(offset int) (n int, last unsafe.Pointer) {
	last = unsafe.Add(at.p, offset)
	n = int(*(*byte)(last))
	for scale := 0x80; n >= scale; scale <<= 7 { // the last byte had its top bit set
		last = unsafe.Add(last, 1)
		n += (int(*(*byte)(last)) - 1) * scale
	}
	return n, last
}

// Str reads a string that another field follows, and returns the position of that.
func (at Position) Str(offset int) (string, Position) {
	n, last := at.length(offset)
	return borrow.At(unsafe.Add(last, 1), n), Position{unsafe.Add(last, 1+n)}
}

// LastStr reads a string that may end the row. No pointer may lead past that end, even an empty string's.
func (at Position) LastStr(offset int) string {
	n, last := at.length(offset)
	return borrow.At(unsafe.Add(last, min(n, 1)), n)
}
