package items

import (
	"math/rand/v2"
	"strings"
)

const (
	// Groups is the number of values in the non-unique index.
	Groups = 10_000

	refBytes  = 16
	noteBytes = 32
	symbols   = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_"
)

// Scramble maps the 64-bit numbers onto themselves, one to one, so that they look random.
func Scramble(x uint64) uint64 {
	for range 3 {
		x = (x ^ x>>31) * 0x9e3779b97f4a7c15
	}
	return x ^ x>>32
}

// Picks returns count numbers below n, uniformly drawn, and the same for the same seed.
func Picks(seed uint64, count, n int) []int {
	random := rand.New(rand.NewPCG(seed, 0))
	picks := make([]int, count)
	for i := range picks {
		picks[i] = random.IntN(n)
	}
	return picks
}

// Distinct returns count different numbers below n in random order, and the same for the same seed.
func Distinct(seed uint64, count, n int) []int {
	random := rand.New(rand.NewPCG(seed, 0))
	taken := make([]bool, n)
	picks := make([]int, 0, count)
	for len(picks) < count {
		if pick := random.IntN(n); !taken[pick] {
			taken[pick] = true
			picks = append(picks, pick)
		}
	}
	return picks
}

// A Source makes row number n from n alone, so that every process makes the same rows and can check
// any answer without keeping them.
type Source struct {
	Random bool // primary keys are spread over all 64 bits, instead of counting from 1
}

// ID returns the primary key of row n.
func (s Source) ID(n int) uint64 {
	if s.Random {
		return Scramble(uint64(n) + 1)
	}
	return uint64(n) + 1
}

// Numbers returns row n without its strings. Revisions of a row differ in Price alone.
func (s Source) Numbers(n int, revision uint8) Item {
	bits := Scramble(uint64(n) | 1<<60)
	return Item{ID: s.ID(n), Group: bits % Groups, Price: bits>>44 + uint64(revision), Stock: bits >> 20 & 0xffff}
}

// Digest returns the digest of a revision of row n, without making its strings.
func (s Source) Digest(n int, revision uint8) uint64 {
	item := s.Numbers(n, revision)
	return item.Digest() + refBytes + noteBytes
}

// Row returns a revision of row n. Each string is an allocation of its own, as in a real program.
func (s Source) Row(n int, revision uint8) Item {
	item := s.Numbers(n, revision)
	ref, note := refOf(n), noteOf(n)
	item.Ref, item.Note = string(ref[:]), string(note[:])
	return item
}

// Rows returns the first revision of the rows from number from up to, but without, number to.
func (s Source) Rows(from, to int) []Item {
	rows := make([]Item, to-from)
	for i := range rows {
		rows[i] = s.Row(from+i, 0)
	}
	return rows
}

// Revised returns a revision of the picked rows. Their strings lie in order in one buffer, so that
// walking the result misses no cache and the collector has little to mark.
func (s Source) Revised(picks []int, revision uint8) []Item {
	var text strings.Builder
	text.Grow(len(picks) * (refBytes + noteBytes))
	rows := make([]Item, len(picks))
	for i, n := range picks {
		ref, note := refOf(n), noteOf(n)
		rows[i] = s.Numbers(n, revision)
		rows[i].Ref, rows[i].Note = Pack(&text, ref[:]), Pack(&text, note[:])
	}
	return rows
}

// IDs returns the primary keys of the picked rows.
func (s Source) IDs(picks []int) []uint64 {
	ids := make([]uint64, len(picks))
	for i, n := range picks {
		ids[i] = s.ID(n)
	}
	return ids
}

// Refs returns the unique strings of the picked rows, in order in one buffer.
func Refs(picks []int) []string {
	var text strings.Builder
	text.Grow(len(picks) * refBytes)
	refs := make([]string, len(picks))
	for i, n := range picks {
		ref := refOf(n)
		refs[i] = Pack(&text, ref[:])
	}
	return refs
}

// Pack appends bytes to a buffer and returns them as a string that shares its memory.
func Pack(buffer *strings.Builder, bytes []byte) string {
	buffer.Write(bytes)
	return buffer.String()[buffer.Len()-len(bytes):]
}

// FillText fills text with random letters and digits, six bits a byte, which compress poorly.
func FillText(text []byte, seed uint64) {
	var bits uint64
	for i := range text {
		if i%8 == 0 {
			bits = Scramble(seed<<16 + uint64(i) + 1)
		}
		text[i], bits = symbols[bits&63], bits>>6
	}
}

// refOf spells a scrambled number in hexadecimal, so no two rows have the same.
func refOf(n int) (ref [refBytes]byte) {
	bits := Scramble(uint64(n) | 1<<61)
	for i := range ref {
		ref[i], bits = symbols[bits&15], bits>>4
	}
	return ref
}

func noteOf(n int) (note [noteBytes]byte) {
	FillText(note[:], uint64(n))
	return note
}
