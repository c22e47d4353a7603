package hashtable

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// The seeds keep anyone who chooses keys from making them collide.
var (
	textSeed     = maphash.MakeSeed()
	seed0, seed1 = rand.Uint64(), rand.Uint64() | 1
	leadSeed     = rand.Uint64() | 1 // if this were seed1, a lead of 1 would make a factor in mix zero
)

// mix multiplies twice, since once leaves a pattern in the hashes of neighbouring numbers.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^seed0, b^seed1)
	high, low = bits.Mul64(high^low, 0x9e3779b97f4a7c15)
	return high ^ low
}

// Word returns the hash of a number.
func Word(word uint64) uint64 { return mix(word, 0) }

// Combine returns the hash of a sequence, from the hash of what came before and the next number.
func Combine(before, next uint64) uint64 { return mix(next, before) }

// Lead returns the hash of a sequence's first number. One product is enough, since the next part mixes it again.
func Lead(first uint64) uint64 {
	high, low := bits.Mul64(first, leadSeed)
	return high ^ low
}

// Text returns the hash of a string.
func Text(text string) uint64 { return CombineText(0, text) }

// CombineText is Combine for a string.
func CombineText(before uint64, text string) uint64 {
	if !FitsTwoWords(len(text)) {
		return Combine(before, maphash.String(textSeed, text))
	}
	return CombineShort(before, text)
}

// FitsTwoWords reports whether a string of a length is covered by its first 8 bytes and its last 8, as a UUID is.
// Such a string is hashed and compared with no call.
func FitsTwoWords(length int) bool { return uint(length-8) <= 8 }

// TwoWords returns those bytes, as little-endian numbers. It checks no bounds, so the text must fit.
func TwoWords(text string) (first, last uint64) { return wordAt(text, 0), wordAt(text, len(text)-8) }

func wordAt(text string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), i))[:])
}

// OfTwoWords is Text for such a string. Its words overlap unless it has 16 bytes, so the length has to count too.
func OfTwoWords(first, last uint64, length int) uint64 { return mix(first, last+seed0*uint64(length)) }

// CombineShort is CombineText for such a string.
func CombineShort(before uint64, text string) uint64 {
	return mix(wordAt(text, 0), wordAt(text, len(text)-8)+before+seed0*uint64(len(text)))
}

// SameShort is == for such a string b.
func SameShort(a, b string) bool {
	return len(a) == len(b) && wordAt(a, 0) == wordAt(b, 0) && wordAt(a, len(b)-8) == wordAt(b, len(b)-8)
}
