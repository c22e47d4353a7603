package keyplan

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

// PrefixLengths is the lengths of the network prefixes that an index has ever had. It only grows, so it
// holds for every snapshot. It is safe for concurrent use.
type PrefixLengths struct {
	parts      []keyPart // of the index, up to its last prefix
	ipv4, ipv6 lengthSet
}

// A lengthSet has a bit for each length from 0 to 128.
type lengthSet [3]atomic.Uint64

// NewPrefixLengths returns an empty set, or nil if no field of the index is a netip.Prefix.
func (x *IndexPlan) NewPrefixLengths() *PrefixLengths {
	for i, f := range slices.Backward(x.parts) {
		if f.class == prefixKey {
			return &PrefixLengths{parts: x.parts[:i+1]}
		}
	}
	return nil
}

func (l *PrefixLengths) of(addressSize uint8) *lengthSet {
	if addressSize == 4 {
		return &l.ipv4
	}
	return &l.ipv6
}

// Note adds the lengths in an entry. It must come before any reader can see the entry's row.
func (l *PrefixLengths) Note(entry string) {
	for i := range l.parts {
		var a Arg
		a, entry, _ = l.parts[i].cut(entry)
		if l.parts[i].class != prefixKey || !a.validPrefix() {
			continue
		}
		// Nearly every length is there already, and a load leaves the readers' cache line alone.
		if word, bit := &l.of(a.Size)[a.Bits/64], uint64(1)<<(a.Bits%64); word.Load()&bit == 0 {
			word.Or(bit)
		}
	}
}

// atMost returns the greatest length in the set that is no more than limit, or -1.
func (l *PrefixLengths) atMost(addressSize uint8, limit int) int {
	for ; limit >= 0; limit -= limit%64 + 1 {
		if word := l.of(addressSize)[limit/64].Load() << (63 - limit%64); word != 0 {
			return limit - bits.LeadingZeros64(word)
		}
	}
	return -1
}
