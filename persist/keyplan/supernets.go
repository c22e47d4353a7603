package keyplan

import (
	"math/bits"
	"sort"
	"strings"

	"github.com/worktable/worktable/wal/borrow"
)

// Supernets is the ranges of an index in which the prefixes that hold an address can lie: one for each
// length, the longest first. It works each one out when asked, since a look-up needs few.
type Supernets struct {
	part    *keyPart
	within  Bounds // of the steps before
	address Arg
	count   int
}

// Supernets returns the ranges inside b, whose next field is a netip.Prefix. As with Prefix.Contains,
// no prefix holds the zero address or one with a zone.
func (x *IndexPlan) Supernets(b *Bounds, address Arg) Supernets {
	s := Supernets{part: &x.partsOf(b.field)[0], within: *b, address: address}
	if address.Size > 0 && address.Text == "" {
		s.count = 8*int(address.Size) + 1
	}
	return s
}

// Len returns the number of ranges.
func (s *Supernets) Len() int { return s.count }

// At returns range i. The steps before may have left it no keys.
func (s *Supernets) At(i int) Bounds {
	b := s.whole(i)
	b.From(s.within.Low)
	if s.within.High != "" {
		b.Below(s.within.High)
	}
	return b
}

// whole is At without the bounds of the steps before.
func (s *Supernets) whole(i int) Bounds {
	var buf [96]byte
	low := s.appendStart(buf[:0], s.count-1-i)
	ends := string(increment(append(low, low...))) // one allocation for both
	return Bounds{Low: ends[:len(low)], High: ends[len(low):]}
}

// reorder turns the number of a range into its number in the order of the keys, and back.
func (s *Supernets) reorder(i int) int {
	if s.part.desc {
		return i
	}
	return s.count - 1 - i
}

// Find returns how many of the ranges come before key, and whether the next one has it.
func (s *Supernets) Find(key string) (i int, inside bool) {
	switch {
	case s.count == 0 || key < s.within.fixed:
		return 0, false
	case !strings.HasPrefix(key, s.within.fixed):
		return s.count, false
	}
	below := s.below(key)
	i = s.reorder(below)
	switch {
	case below == s.count || key < s.whole(i).Low:
		if !s.part.desc { // the range above the key is that of a longer prefix
			i++
		}
		return i, false
	case s.within.High != "" && key >= s.within.High:
		return i + 1, false
	}
	return i, key >= s.within.Low
}

// appendStart appends the bytes that start the keys of the address's prefix of that length.
func (s *Supernets) appendStart(key []byte, length int) []byte {
	network := s.address.network(uint8(length))
	return s.part.appendNetwork(key, s.within.fixed, &network)
}

// increment turns start into the least key above all that begin with it. There is always such a key, since an address's size is never 0xFF.
func increment(start []byte) []byte {
	for start[len(start)-1] == 0xff {
		start = start[:len(start)-1]
	}
	start[len(start)-1]++
	return start
}

// Leap returns the first range from number i on that may have an entry, or Len. lastBelow gives the index's
// greatest key below high, which lies in buf until it returns.
//
// The nearest key below a range rules out all the ranges between the two, and so does a length that no
// prefix has. So a match takes a few seeks, and not one for each length.
func (s *Supernets) Leap(i int, lengths *PrefixLengths, buf *[]byte, lastBelow func(high string) (key string, ok bool)) int {
	if s.part.desc {
		return i
	}
	length := lengths.atMost(s.address.Size, s.reorder(i))
	for ; length > 0; length = lengths.atMost(s.address.Size, length-1) {
		*buf = increment(s.appendStart((*buf)[:0], length))
		key, ok := lastBelow(borrow.String(*buf))
		if !ok {
			return s.count
		}
		length = min(length, s.below(key))
		*buf = s.appendStart((*buf)[:0], length)
		if strings.HasPrefix(key, borrow.String(*buf)) {
			break
		}
	}
	return s.reorder(length)
}

// below returns how many of the whole ranges lie below key.
func (s *Supernets) below(key string) int {
	network, ok := s.networkOf(key)
	if !ok {
		return sort.Search(s.count, func(i int) bool { return key < s.whole(s.reorder(i)).High })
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
	key, ok = strings.CutPrefix(key, s.within.fixed)
	if ok && s.part.marked {
		key, ok = strings.CutPrefix(key, "\x01")
	}
	if !ok || s.part.desc {
		return network, false
	}
	network, rest, ok := cutAddress(key)
	if !ok || rest == "" || network.Size != s.address.Size || network.Text != "" {
		return network, false
	}
	network.Bits = rest[0]
	return network, network.validPrefix() && network == network.network(network.Bits)
}
