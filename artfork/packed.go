package artfork

import (
	"encoding/binary"
	"math/bits"
)

// MaxPacked is the length of the longest key that a Packed holds.
const MaxPacked = 16

// A Packed is an entry with a short key, padded with zeros. Sorting such entries and writing their
// topology straight out costs a fraction of inserting them into a tree and exporting that.
type Packed struct {
	Key  [MaxPacked]byte
	Link uint32
}

func (p *Packed) words() (hi, lo uint64) {
	return binary.BigEndian.Uint64(p.Key[:8]), binary.BigEndian.Uint64(p.Key[8:])
}

func (p *Packed) less(other *Packed) bool {
	hi, lo := p.words()
	otherHi, otherLo := other.words()
	return hi < otherHi || hi == otherHi && lo < otherLo
}

// SharedPrefix returns how many bytes the keys of all the entries start with. There must be an entry.
func SharedPrefix(entries ...Packed) int {
	var differHi, differLo uint64
	firstHi, firstLo := entries[0].words()
	for i := 1; i < len(entries); i++ {
		hi, lo := entries[i].words()
		differHi, differLo = differHi|(hi^firstHi), differLo|(lo^firstLo)
	}
	if differHi != 0 {
		return bits.LeadingZeros64(differHi) / 8
	}
	return 8 + bits.LeadingZeros64(differLo)/8
}

// SortPacked sorts entries by key, in place and in linear time: a radix sort from the first byte on.
func SortPacked(entries []Packed) {
	const fewEntries = 32 // not worth a pass over 256 buckets
	if len(entries) <= fewEntries {
		for i := 1; i < len(entries); i++ {
			moved, at := entries[i], i
			for ; at > 0 && moved.less(&entries[at-1]); at-- {
				entries[at] = entries[at-1]
			}
			entries[at] = moved
		}
		return
	}
	depth := SharedPrefix(entries...)
	if depth == MaxPacked {
		return
	}
	var next, ends [256]int
	for i := range entries {
		ends[entries[i].Key[depth]]++
	}
	for b := 1; b < 256; b++ {
		next[b] = ends[b-1]
		ends[b] += next[b]
	}
	start := 0
	for b, end := range ends {
		for next[b] < end {
			// Each swap puts an entry into its bucket for good.
			e := &entries[next[b]]
			home := &next[e.Key[depth]]
			*e, entries[*home] = entries[*home], *e
			*home++
		}
		if end-start > 1 {
			SortPacked(entries[start:end])
		}
		start = end
	}
}
