package keyplan

import (
	"math"
)

// appendPrefix orders prefixes as Prefix.Compare does. It appends the network, which is the address
// without its host bits, then the length, and then 0x00, or the whole address if a host bit is set.
// A prefix that is not valid has the zero address for a network, and length 0.
func appendPrefix(key []byte, a *Arg) []byte {
	var network Arg
	if a.validPrefix() {
		network = a.network(a.Bits)
	}
	key = append(appendAddress(key, &network), network.Bits)
	if network.Size == a.Size && network.Word == a.Word && network.Low == a.Low {
		return append(key, 0)
	}
	return appendAddress(key, a)
}

func cutPrefix(key string) (a Arg, rest string, ok bool) {
	network, rest, ok := cutAddress(key)
	if !ok || rest == "" {
		return a, "", false
	}
	bits := rest[0]
	if network.Size == 0 {
		bits = math.MaxUint8
	}
	a, rest, ok = cutAddress(rest[1:])
	if a.Size == 0 {
		a = network
	}
	a.Bits = bits
	return a, rest, ok
}

func (a *Arg) validPrefix() bool { return a.Size > 0 && a.Bits <= 8*a.Size }

// hostMask returns the bits of an address that follow the first so many.
func (a *Arg) hostMask(bits uint8) (upper, lower uint64) {
	host := 8*int(a.Size) - int(bits)
	return 1<<max(host-64, 0) - 1, 1<<host - 1 // a shift by 64 or more gives 0, and so every bit
}

// network returns the prefix of that length which holds the address.
func (a *Arg) network(bits uint8) Arg {
	upper, lower := a.hostMask(bits)
	return Arg{Word: a.Word &^ upper, Low: a.Low &^ lower, Size: a.Size, Bits: bits}
}

// appendNetwork appends the bytes that start the keys of the prefixes with this network and length,
// which come after the fields with the bytes fixed.
func (f *keyPart) appendNetwork(key []byte, fixed string, network *Arg) []byte {
	key = append(key, fixed...)
	start := len(key)
	key = append(appendAddress(f.appendMark(key), network), network.Bits)
	f.orient(key[start:])
	return key
}

// between keeps the prefixes from one network and length to another, both included.
func (f *keyPart) between(b *Bounds, low, high *Arg) {
	if f.desc {
		low, high = high, low
	}
	var buf [64]byte
	b.compare(Ge, string(f.appendNetwork(buf[:0], b.fixed, low)), false)
	b.compare(Le, string(f.appendNetwork(buf[:0], b.fixed, high)), false)
}

// within keeps the prefixes that lie inside a. They are one range: a shorter prefix whose network is
// inside a can only have a's own network, and so comes before it.
func (f *keyPart) within(b *Bounds, a Arg) {
	if !a.validPrefix() {
		b.Empty = true
		return
	}
	first := a.network(a.Bits)
	upper, lower := a.hostMask(a.Bits)
	f.between(b, &first, &Arg{Word: a.Word | upper, Low: a.Low | lower, Size: a.Size, Bits: 8 * a.Size})
}
