package schema

import (
	"math/bits"
	"sort"
)

// Supernets is the ranges of an index in which the prefixes that hold an address can lie: one for each
// length, in the order of their keys. It works each one out when asked, since a look-up needs few.
type Supernets struct {
	part    *keyPart
	fixed   string // the key bytes of the fields before the prefix
	address Arg
	count   int
}

// Supernets returns the ranges inside b, whose next field is a netip.Prefix. As with Prefix.Contains,
// no prefix holds the zero address or one with a zone.
func (x *IndexPlan) Supernets(b *Bounds, address Arg) Supernets {
	s := Supernets{part: &x.partsOf(b.field)[0], fixed: b.fixed, address: address}
	if address.Size > 0 && address.Text == "" {
		s.count = 8*int(address.Size) + 1
	}
	return s
}

// Len returns the number of ranges.
func (s *Supernets) Len() int { return s.count }

// Backwards reports whether the longest prefix is in the last range, and not the first.
func (s *Supernets) Backwards() bool { return !s.part.desc }

// At returns range i.
func (s *Supernets) At(i int) Bounds {
	if s.part.desc {
		i = s.count - 1 - i
	}
	var buf [96]byte
	network := s.address.network(uint8(i))
	low := s.part.appendNetwork(buf[:0], s.fixed, &network)
	// Both ends take one allocation. The byte of the address's size is never 0xFF, so there is an upper end.
	both := append(low, low...)
	for both[len(both)-1] == 0xff {
		both = both[:len(both)-1]
	}
	both[len(both)-1]++
	ends := string(both)
	return Bounds{Low: ends[:len(low)], High: ends[len(low):]}
}

// Below returns how many of the ranges lie wholly below key.
func (s *Supernets) Below(key string) int {
	network, ok := s.networkOf(key)
	if !ok {
		return sort.Search(s.count, func(i int) bool { return key < s.At(i).High })
	}
	upper, lower := s.address.Word, s.address.Low
	if s.address.Size == 4 {
		lower &= 1<<32 - 1
	}
	if network.Word > upper || network.Word == upper && network.Low > lower {
		return s.count
	}
	// The prefixes of the address that are shorter than the key's, and no longer than what the two share,
	// also hold the key's network, and so come before it. Any other comes after it, or is the key's own.
	differing := bits.Len64(network.Low ^ lower)
	if network.Word != upper {
		differing = 64 + bits.Len64(network.Word^upper)
	}
	return min(s.count-differing, int(network.Bits))
}

// networkOf reads the network and length in an ascending key that is of the address's family.
func (s *Supernets) networkOf(key string) (network Arg, ok bool) {
	if s.part.desc || s.part.marked || len(key) < len(s.fixed) || key[:len(s.fixed)] != s.fixed {
		return network, false
	}
	network, rest, ok := cutAddress(key[len(s.fixed):])
	if !ok || rest == "" || network.Size != s.address.Size || network.Text != "" {
		return network, false
	}
	network.Bits = rest[0]
	return network, network.validPrefix() && network == network.network(network.Bits)
}
