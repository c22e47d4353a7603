package engine

import (
	"encoding/binary"
	"unsafe"

	"github.com/worktable/worktable/wal/borrow"
)

// A version is one state of a row: a header and the encoded row in a single allocation that holds
// no pointers, so the garbage collector never looks inside.
//
// The casts below are sound because blankVersion allocates at least a whole header, aligned as every
// allocation of 16 bytes or more is, and because the row's bytes never change once a string of them
// has left the writer.
type version struct {
	stamp uint64 // the table's epoch at publication; written once, just before
	size  uint32
	first [4]byte // where the row begins
}

const rowOffset = int(unsafe.Offsetof(version{}.first))

func blankVersion(size int) *version {
	v := (*version)(unsafe.Pointer(unsafe.SliceData(make([]byte, max(rowOffset+size, int(unsafe.Sizeof(version{})))))))
	v.size = uint32(size)
	return v
}

func newVersion(row string) *version {
	v := blankVersion(len(row))
	copy(v.bytes(), row)
	return v
}

// A Draft is a row on its way into a table, in the memory in which it will stay. It can be put only once.
type Draft struct{ version *version }

// DraftOf copies an encoded row.
func DraftOf(row string) Draft { return Draft{newVersion(row)} }

// NewDraft returns one of a size, and its first byte, from which the caller encodes the row.
func NewDraft(size int) (Draft, unsafe.Pointer) {
	v := blankVersion(size)
	return Draft{v}, unsafe.Pointer(&v.first)
}

// row returns the encoded row, or "" for no version. A row always has at least its key's bytes.
func (v *version) row() string {
	if v == nil {
		return ""
	}
	return borrow.At(unsafe.Pointer(&v.first), int(v.size))
}

// wordBefore returns the 8 bytes that end at a position in the row, as a little-endian number. The load is
// sound for any position inside the row, since the header is longer than that.
func (v *version) wordBefore(end int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(v), rowOffset-8+end))[:])
}

// bytes is row for a function that wants a slice. Only a version that no one else has seen may be written.
func (v *version) bytes() []byte { return unsafe.Slice(&v.first[0], v.size) }

// patch writes a little-endian number into a version that no one else has seen yet.
func (v *version) patch(offset, size int, value uint64) {
	field := v.bytes()[offset : offset+size]
	for i := range field {
		field[i] = byte(value >> (8 * i))
	}
}

// A rowAddress identifies a version by the string that its method row has returned.
type rowAddress struct{ first *byte }

func addressOf(row string) rowAddress { return rowAddress{unsafe.StringData(row)} }

// hash stays the same for as long as the version lives, since the garbage collector moves nothing on the heap.
func (a rowAddress) hash() uint64 {
	return uint64(uintptr(unsafe.Pointer(a.first))) * 0x9e3779b97f4a7c15 >> 32
}
