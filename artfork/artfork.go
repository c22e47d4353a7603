// Package artfork holds what the two adaptive radix trees, congee and arctic, have in common.
// Both map keys to links, the stable numbers of rows.
//
// These packages serve the runtime. Programs do not import them, and their API may change.
package artfork

// MaxKey is the length of the longest key that a tree must hold: an index key and a primary key
// at their limit, with every byte escaped.
const MaxKey = 20 << 10

// A Range is the keys from Low, included, up to High, left out. An empty High means no upper end.
type Range struct {
	Low, High string
	Desc      bool // walk from the upper end
}

// A Batch is a run of entries in scan order. Its slices are reused from scan to scan.
type Batch struct {
	Links []uint32
	Ends  []uint32 // Ends[i] is where key i ends in Keys
	Keys  []byte

	// LinksOnly asks a scan for no keys, which is several times as fast. The batch must be empty then. If the
	// scan stops at its limit, Keys is the last entry's key, for the caller to go on from.
	LinksOnly bool
}

// Reset empties the batch, and keeps its memory and LinksOnly.
func (b *Batch) Reset() {
	b.Links, b.Ends, b.Keys = b.Links[:0], b.Ends[:0], b.Keys[:0]
}

// Add appends an entry.
func (b *Batch) Add(key string, link uint32) {
	b.Keys = append(b.Keys, key...)
	b.Ends = append(b.Ends, uint32(len(b.Keys)))
	b.Links = append(b.Links, link)
}

// Key returns the key of entry i, which is good until the next Reset.
func (b *Batch) Key(i int) []byte {
	if i == 0 {
		return b.Keys[:b.Ends[0]]
	}
	return b.Keys[b.Ends[i-1]:b.Ends[i]]
}

// A Walk goes down to a key a cache miss at a time, with no check against writers, so that its caller can have the
// misses of several keys or trees overlap. It starts with only Key set.
type Walk struct {
	Key  string
	Edge uint64 // these two are the tree's own
	At   int
}

// Stats describes a tree's size.
type Stats struct {
	Entries int
	Bytes   int64          // memory held, free space included
	Nodes   map[string]int // count by node kind, such as "node48"
}
