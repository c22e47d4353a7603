package hashtable

import (
	"sync/atomic"
	"unsafe"
)

const (
	bucketSlots = 12
	bucketBits  = 6
	bucketBytes = 1 << bucketBits
)

// A bucket is one cache line. Each slot has a tag, which is a byte of its entry's hash, so that a search
// compares all twelve at once and takes no branch that depends on where the entry is. A free slot is zero.
//
// Once readers can reach a bucket, all its words are written atomically.
type bucket struct {
	lowTags  uint64 // of slots 0 to 7
	highTags uint32 // of slots 8 to 11
	next     uint32 // the number of its overflow bucket, from 1; or 0
	slots    [bucketSlots]uint32
}

func tagOf(hash uint64) uint8 { return uint8(hash >> 8) }

// matches has one bit for each slot that may have a certain tag. It never lacks one that has.
type matches uint64

func (b *bucket) match(tag uint8) matches {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	low, high := atomic.LoadUint64(&b.lowTags)^uint64(tag)*ones, atomic.LoadUint32(&b.highTags)^uint32(uint64(tag)*ones)
	// Taking 1 from a byte sets a top bit that was clear only if the byte is 0, or the one below it borrows.
	return matches((low-ones)&^low&tops>>7 | uint64((high-ones>>32)&^high&(tops>>32)>>3))
}

// slot returns the slot of the lowest bit. The bits of the two words alternate, four places apart. The constant
// lists their slots in that order, and the product shifts the right one to the top.
func (m matches) slot() uint64 { return uint64(m&-m) * 0x08192a3b_40506070 >> 60 }

// first returns that slot's word. It checks no bounds, since slot gives none above 11.
func (b *bucket) first(m matches) *uint32 {
	return (*uint32)(unsafe.Add(unsafe.Pointer(&b.slots), 4*m.slot()))
}

func (m matches) rest() matches { return m & (m - 1) }

// tag needs the shard's lock.
func (b *bucket) tag(slot uint64) uint8 {
	if slot < 8 {
		return uint8(b.lowTags >> (8 * slot))
	}
	return uint8(b.highTags >> (8 * (slot - 8)))
}

// flipTag sets the tag of a free slot, or clears the tag that a slot has.
func (b *bucket) flipTag(slot uint64, tag uint8) {
	if slot < 8 {
		atomic.StoreUint64(&b.lowTags, b.lowTags^uint64(tag)<<(8*slot))
	} else {
		atomic.StoreUint32(&b.highTags, b.highTags^uint32(tag)<<(8*(slot-8)))
	}
}

// fill is for a free slot that no reader can reach yet. It spares the atomic stores.
func (b *bucket) fill(slot uint64, tag uint8, word uint32) {
	b.slots[slot] = word
	b.lowTags |= uint64(tag) << (8 * slot)
	b.highTags |= uint32(tag) << (8 * (slot - 8)) // a shift that is out of range gives 0
}

// find returns the slot that has a tag and a word. Zeros find a free slot. It needs the shard's lock.
func (b *bucket) find(tag uint8, word uint32) (slot uint64, ok bool) {
	for m := b.match(tag); m != 0; m = m.rest() {
		if slot := m.slot(); b.slots[slot] == word && b.tag(slot) == tag {
			return slot, true
		}
	}
	return 0, false
}
