package format

// With these, about one in 400 keys that a filter lacks passes it.
const (
	filterBytesPerKey = 2
	filterProbes      = 4
)

// A KeyHash stands for a key in filters. It is part of the format.
type KeyHash uint64

// HashKey returns the CRC-32C of a key, spread over 64 bits.
func HashKey(key []byte) KeyHash {
	const golden = 0x9e3779b97f4a7c15
	h := uint64(Checksum(0, key)) * golden
	return KeyHash((h ^ h>>32) * golden)
}

// probe returns the byte and the bit of a key's i-th probe in a filter of a size.
func (h KeyHash) probe(i uint32, size int) (at uint64, bit byte) {
	position := uint64(uint32(h>>32)+i*uint32(h)) * uint64(size) >> 29 // of size*8 bits
	return position / 8, 1 << (position % 8)
}

// A Filter is a Bloom filter of primary keys.
type Filter []byte

// NewFilter returns the filter of some keys.
func NewFilter(keys []KeyHash) Filter {
	f := make(Filter, filterBytesPerKey*len(keys))
	for _, key := range keys {
		for i := range uint32(filterProbes) {
			at, bit := key.probe(i, len(f))
			f[at] |= bit
		}
	}
	return f
}

// MayHave reports false only for a key that is not in the filter.
func (f Filter) MayHave(key KeyHash) bool {
	if len(f) == 0 {
		return false
	}
	for i := range uint32(filterProbes) {
		if at, bit := key.probe(i, len(f)); f[at]&bit == 0 {
			return false
		}
	}
	return true
}
