package hashtable

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// The seeds keep anyone who chooses keys from making them collide.
var (
	textSeed     = maphash.MakeSeed()
	seed0, seed1 = rand.Uint64(), rand.Uint64() | 1
)

// mix multiplies twice, since once leaves a pattern in the hashes of neighbouring numbers.
func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a^seed0, b^seed1)
	high, low = bits.Mul64(high^low, 0x9e3779b97f4a7c15)
	return high ^ low
}

// Word returns the hash of a number.
func Word(word uint64) uint64 { return mix(word, 0) }

// Combine returns the hash of a sequence, from the hash of what came before and the next number or hash.
func Combine(before, next uint64) uint64 { return mix(next, before) }

// Text returns the hash of a string. One that fits in two words, as a UUID does, is hashed in a third of
// the instructions that maphash takes.
func Text(text string) uint64 {
	n := len(text)
	if n < 8 || n > 16 {
		return maphash.String(textSeed, text)
	}
	// The words overlap unless there are 16 bytes, so the length has to count too.
	return mix(binary.LittleEndian.Uint64([]byte(text)), binary.LittleEndian.Uint64([]byte(text[n-8:]))+seed0*uint64(n))
}
