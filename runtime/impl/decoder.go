package impl

import (
	"encoding/binary"
	"math"
	"net/netip"

	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/runtime/internal/arena"
)

// A Decoder reads a row that an Encoder wrote or that schema has validated, so it checks nothing
// beyond Go's own bounds. Strings alias the row; everything mutable is made afresh.
//
// The methods for numbers and strings are small enough to be inlined, and the compiler does not
// copy a string that is converted to bytes only to be read.
type Decoder struct {
	row   string
	at    int
	arena *arena.Arena    // may be nil
	boxes *rowcodec.Boxes // made when first needed
}

// NewDecoder returns a decoder at the start of row.
func NewDecoder(row string) *Decoder { return &Decoder{row: row} }

// Prefetch comes before all of a row is read. Each field is found from the length of the one before, so the
// cache lines of a long row would otherwise be waited for one after another.
func (d *Decoder) Prefetch() {
	if len(d.row) >= prefetch.LongText {
		prefetch.Whole(d.row)
	}
}

func (d *Decoder) take(n int) string {
	d.at += n
	return d.row[d.at-n : d.at]
}

// uvarint does no shifting for a length of one byte. In a longer one, each further byte is added
// less 1, which takes out the continuation bit of the byte before it.
func (d *Decoder) uvarint() int {
	b := int(d.row[d.at])
	d.at++
	n := b
	for shift := uint(7); b >= 0x80; shift += 7 {
		b = int(d.row[d.at])
		d.at++
		n += (b - 1) << shift
	}
	return n
}

// Bool reads a bool.
func (d *Decoder) Bool() bool { return d.Uint8() != 0 }

// Uint8 reads a uint8.
func (d *Decoder) Uint8() uint8 {
	d.at++
	return d.row[d.at-1]
}

// Uint16 reads a uint16.
func (d *Decoder) Uint16() uint16 { return binary.LittleEndian.Uint16([]byte(d.take(2))) }

// Uint32 reads a uint32.
func (d *Decoder) Uint32() uint32 { return binary.LittleEndian.Uint32([]byte(d.take(4))) }

// Uint reads a uint.
func (d *Decoder) Uint() uint { return uint(d.Uint64()) }

// Uintptr reads a uintptr.
func (d *Decoder) Uintptr() uintptr { return uintptr(d.Uint64()) }

// Int8 reads an int8.
func (d *Decoder) Int8() int8 { return int8(d.Uint8()) }

// Int16 reads an int16.
func (d *Decoder) Int16() int16 { return int16(d.Uint16()) }

// Int32 reads an int32.
func (d *Decoder) Int32() int32 { return int32(d.Uint32()) }

// Int64 reads an int64.
func (d *Decoder) Int64() int64 { return int64(d.Uint64()) }

// Int reads an int.
func (d *Decoder) Int() int { return int(d.Uint64()) }

// Float32 reads a float32.
func (d *Decoder) Float32() float32 { return math.Float32frombits(d.Uint32()) }

// Float64 reads a float64.
func (d *Decoder) Float64() float64 { return math.Float64frombits(d.Uint64()) }

// Str reads a string.
func (d *Decoder) Str() string { return d.take(d.uvarint()) }

// Blob reads a byte slice, or the bytes of a codec. These are nil for Go's zero value.
func (d *Decoder) Blob() []byte {
	n := d.uvarint()
	if n == 0 {
		return nil
	}
	return d.copied(n - 1)
}

// Raw fills a byte array.
func (d *Decoder) Raw(v []byte) { copy(v, d.take(len(v))) }

// Addr reads an IP address.
func (d *Decoder) Addr() (v netip.Addr) {
	MustRead("netip.Addr", v.UnmarshalBinary([]byte(d.Str())))
	return v
}

// MakeMap reads the start of a map into the nil *m, and returns how many pairs follow.
func MakeMap[M ~map[K]V, K comparable, V any](d *Decoder, m *M) int {
	n := d.uvarint()
	if n == 0 {
		return 0
	}
	*m = make(M, n-1)
	return n - 1
}

// ZeroPair returns variables to read a pair of the map into, without the caller naming their types.
func ZeroPair[M ~map[K]V, K comparable, V any](M) (key K, value V) { return key, value }
