package congee

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// MaxWidth is the length of the widest key.
const MaxWidth = 16

// A key is a key's bytes, big-endian and left-aligned, so that numeric order is byte order.
type key struct{ hi, lo uint64 }

var maxKey = key{math.MaxUint64, math.MaxUint64}

// keyOf packs up to MaxWidth bytes.
func keyOf(s string) key {
	if len(s) == 8 {
		return key{hi: binary.BigEndian.Uint64([]byte(s))}
	}
	var buf [MaxWidth]byte
	copy(buf[:], s)
	return keyFromBytes(&buf)
}

func keyFromBytes(buf *[MaxWidth]byte) key {
	return key{binary.BigEndian.Uint64(buf[:8]), binary.BigEndian.Uint64(buf[8:])}
}

// appendTo appends the first width bytes. It works in whole words, so it uses a little spare capacity.
func (k key) appendTo(dst []byte, width int) []byte {
	end := len(dst) + width
	dst = binary.BigEndian.AppendUint64(dst, k.hi)
	if width > 8 {
		dst = binary.BigEndian.AppendUint64(dst, k.lo)
	}
	return dst[:end]
}

// at returns byte i.
func (k key) at(i int) byte {
	word := k.hi
	if i >= 8 {
		word = k.lo
	}
	return byte(word >> (^i & 7 * 8))
}

// with returns the key with byte i, which must be zero, set to b.
func (k key) with(i int, b byte) key {
	shifted := uint64(b) << (^i & 7 * 8)
	if i >= 8 {
		return key{k.hi, k.lo | shifted}
	}
	return key{k.hi | shifted, k.lo}
}

// join returns the key with rest in the place of its bytes from i on, which must be zero.
func (k key) join(i int, rest key) key {
	shift := uint(i) * 8
	if i >= 8 {
		return key{k.hi, k.lo | rest.hi>>(shift-64)}
	}
	return key{k.hi | rest.hi>>shift, k.lo | rest.hi<<(64-shift) | rest.lo>>shift}
}

// first returns the first n bytes, followed by zeros.
func (k key) first(n int) key {
	if n >= 8 {
		return key{k.hi, k.lo &^ (math.MaxUint64 >> (uint(n-8) * 8))}
	}
	return key{hi: k.hi &^ (math.MaxUint64 >> (uint(n) * 8))}
}

// common returns the length of the prefix shared with other.
func (k key) common(other key) int {
	if k.hi != other.hi {
		return bits.LeadingZeros64(k.hi^other.hi) >> 3
	}
	return 8 + bits.LeadingZeros64(k.lo^other.lo)>>3
}

func (k key) less(other key) bool {
	return k.hi < other.hi || k.hi == other.hi && k.lo < other.lo
}

// next returns the following 128-bit value, or false after the last.
func (k key) next() (key, bool) {
	lo, carry := bits.Add64(k.lo, 1, 0)
	return key{k.hi + carry, lo}, k != maxKey
}

// previous returns the preceding 128-bit value, or false before the first.
func (k key) previous() (key, bool) {
	lo, borrow := bits.Sub64(k.lo, 1, 0)
	return key{k.hi - borrow, lo}, k != key{}
}
