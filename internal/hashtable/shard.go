package hashtable

import (
	"math"
	"sync/atomic"
	"unsafe"
)

const (
	// A shard with one bucket has this many bits for a link, and one more each time that it doubles.
	fewestLinkBits = 10
	// mostPerBucket is the average number of entries at which a shard doubles. One bucket in 16 has overflowed by
	// then, and at 10 it would be one in 5.
	mostPerBucket = 8
)

// A shard holds the entries whose hashes end in the same six bits.
//
// The upper half of a hash places its entry. The bits of that half under linkMask, without the lowest
// fewestLinkBits, are the number of its bucket. The bits above linkMask are kept in the slot, and the link
// plus one takes the rest. So when a shard doubles, one bit moves from the slot to the bucket's number,
// which is just the bit that links need next. Growing never has to ask for a key.
type shard struct {
	buckets  []bucket
	homeMask uint64 // the offset of the last bucket, in bytes
	linkMask uint32
	overflow atomic.Pointer[[]bucket] // replaced by a longer copy when all are in use

	overflowUsed uint32
	overflowFree []uint32
}

// noEntries serves every shard that never had one. It has no room for a link, so it stays empty.
var noEntries = &shard{buckets: make([]bucket, 1)}

func newShard(linkMask uint32) *shard {
	last := uint64(linkMask >> fewestLinkBits)
	return &shard{buckets: make([]bucket, last+1), homeMask: last * bucketBytes, linkMask: linkMask}
}

// hasRoom reports whether a shard with a mask can hold a link, and so many entries. The largest takes any
// number, in overflow buckets.
func hasRoom(linkMask, link uint32, entries int) bool {
	return linkMask == math.MaxUint32 || link < linkMask && entries <= mostPerBucket*int(linkMask>>fewestLinkBits+1)
}

// home needs no check of bounds, since the number of buckets is a power of two.
func (s *shard) home(hash uint64) *bucket {
	const shift = 32 + fewestLinkBits - bucketBits
	return (*bucket)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(s.buckets)), hash>>shift&s.homeMask))
}

// after returns the bucket that b overflows into, or nil.
func (s *shard) after(b *bucket) *bucket {
	if next := atomic.LoadUint32(&b.next); next != 0 {
		return &(*s.overflow.Load())[next-1]
	}
	return nil
}

func (s *shard) word(hash uint64, link uint32) uint32 {
	return uint32(hash>>32)&^s.linkMask | (link + 1)
}

// linkIn returns the link in a slot. That is not below linkMask if the slot is free or has another hash.
func (s *shard) linkIn(slot *uint32, hash uint64) uint32 {
	return atomic.LoadUint32(slot) ^ uint32(hash>>32)&^s.linkMask - 1
}

// The methods below need the shard's lock.

// find returns the place of an entry, or nil.
func (s *shard) find(hash uint64, link uint32) (*bucket, uint64) {
	for b := s.home(hash); b != nil && link < s.linkMask; b = s.after(b) {
		if slot, ok := b.find(tagOf(hash), s.word(hash, link)); ok {
			return b, slot
		}
	}
	return nil, 0
}

// vacancy returns a free slot for a hash.
func (s *shard) vacancy(hash uint64) (*bucket, uint64) {
	for b := s.home(hash); b != nil; b = s.after(b) {
		if slot, ok := b.find(0, 0); ok {
			return b, slot
		}
	}
	number := s.takeOverflow() // first, since it may move the chain
	last := s.home(hash)
	for last.next != 0 {
		last = s.after(last)
	}
	atomic.StoreUint32(&last.next, number)
	return s.after(last), 0
}

// takeOverflow returns the number of an empty overflow bucket.
func (s *shard) takeOverflow() (number uint32) {
	if last := len(s.overflowFree) - 1; last >= 0 {
		number, s.overflowFree = s.overflowFree[last], s.overflowFree[:last]
		return number
	}
	if old := s.overflowBuckets(); int(s.overflowUsed) == len(old) {
		longer := make([]bucket, len(old)+len(old)/4+1)
		copy(longer, old)
		s.overflow.Store(&longer)
	}
	s.overflowUsed++
	return s.overflowUsed
}

func (s *shard) overflowBuckets() []bucket {
	if buckets := s.overflow.Load(); buckets != nil {
		return *buckets
	}
	return nil
}

// trim frees the empty buckets at the end of a chain. A reader that is still in one had no entry left to find.
func (s *shard) trim(b *bucket) {
	next := s.after(b)
	if next == nil {
		return
	}
	s.trim(next)
	if next.next == 0 && next.slots == [bucketSlots]uint32{} {
		s.overflowFree = append(s.overflowFree, b.next)
		atomic.StoreUint32(&b.next, 0)
	}
}

// grown returns a copy with room for a link and so many entries.
func (s *shard) grown(link uint32, entries int) *shard {
	mask := s.linkMask | (1<<fewestLinkBits - 1)
	for !hasRoom(mask, link, entries) {
		mask = mask<<1 | 1
	}
	larger := newShard(mask)
	used := make([]uint8, len(larger.buckets)) // slots fill in order, so most need no search
	for number := range s.buckets {
		for b := &s.buckets[number]; b != nil; b = s.after(b) {
			for slot, word := range b.slots {
				if word == 0 {
					continue
				}
				hash := uint64(word&^s.linkMask|uint32(number)<<fewestLinkBits) << 32
				at := uint32(hash>>32) & mask >> fewestLinkBits
				to, free := &larger.buckets[at], uint64(used[at])
				if free < bucketSlots {
					used[at]++
				} else {
					to, free = larger.vacancy(hash)
				}
				to.fill(free, b.tag(uint64(slot)), larger.word(hash, word&s.linkMask-1))
			}
		}
	}
	return larger
}
