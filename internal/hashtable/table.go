// Package hashtable leads from the hash of a key to the link of its row, in one cache miss.
//
// It keeps 36 bits of each hash and no keys, so whoever asks checks the row. It never lacks an entry,
// so a key whose hash has none is absent.
//
// Readers take no lock and write nothing. They find every entry that is there throughout their call, because
// an entry never moves: a shard that grows is copied, and the old one is not written again. Each of the 64
// shards grows by itself, so no insert waits for the whole table.
package hashtable

import (
	"iter"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/worktable/worktable/internal/prefetch"
)

// NoLink is what First returns for a hash without an entry. It cannot be added.
const NoLink = math.MaxUint32

const shardCount = 64

// A Table is a collection of entries, each a hash and a link. The same entry may be in it several times.
// Its methods are safe beside each other.
type Table struct {
	shards  [shardCount]atomic.Pointer[shard]
	writers [shardCount]writer
}

// A writer is the lock of one shard, in a cache line that readers never touch.
type writer struct {
	sync.Mutex
	entries int
	_       [bucketBytes - 16]byte
}

// New returns an empty table.
func New() *Table {
	t := new(Table)
	for i := range t.shards {
		t.shards[i].Store(noEntries)
	}
	return t
}

// First returns the first link that Links would yield, or NoLink.
func (t *Table) First(hash uint64) uint32 {
	s := t.shards[hash%shardCount].Load()
	for b := s.home(hash); b != nil; b = s.after(b) {
		for m := b.match(tagOf(hash)); m != 0; m = m.rest() {
			if link := s.linkIn(b.first(m), hash); link < s.linkMask {
				return link
			}
		}
	}
	return NoLink
}

// A Place is the first bucket of a hash. Its methods are the steps of First for the usual case, each small
// enough to be inlined in a point read.
type Place struct {
	bucket   *bucket
	linkMask uint32
}

// Place returns that of a hash.
func (t *Table) Place(hash uint64) Place {
	s := t.shards[hash%shardCount].Load()
	return Place{s.home(hash), s.linkMask}
}

// Match returns 0 if the bucket has no entry with the hash, and otherwise a value for Link.
func (p Place) Match(hash uint64) uint64 { return uint64(p.bucket.match(tagOf(hash))) }

// Overflows reports whether the entry may be in a further bucket.
func (p Place) Overflows() bool { return atomic.LoadUint32(&p.bucket.next) != 0 }

// Link returns the link in the first slot that matches. If that slot has another hash, it is any number.
func (p Place) Link(match, hash uint64) uint32 {
	return atomic.LoadUint32(p.bucket.first(matches(match))) ^ uint32(hash>>32)&^p.linkMask - 1
}

// Links yields the link of every entry with a hash, and rarely that of another.
func (t *Table) Links(hash uint64) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		s := t.shards[hash%shardCount].Load()
		for b := s.home(hash); b != nil; b = s.after(b) {
			for m := b.match(tagOf(hash)); m != 0; m = m.rest() {
				if link := s.linkIn(b.first(m), hash); link < s.linkMask && !yield(link) {
					return
				}
			}
		}
	}
}

// Prefetch starts to load the bucket of a hash, so that the wait overlaps other work.
func (t *Table) Prefetch(hash uint64) { prefetch.Line(t.shards[hash%shardCount].Load().home(hash)) }

// Address returns that of the bucket of a hash, for a caller that prefetches several things together.
func (t *Table) Address(hash uint64) uintptr {
	return uintptr(unsafe.Pointer(t.shards[hash%shardCount].Load().home(hash)))
}

// Add puts in an entry.
func (t *Table) Add(hash uint64, link uint32) {
	w := &t.writers[hash%shardCount]
	w.Lock()
	w.entries++
	s := t.shards[hash%shardCount].Load()
	if !hasRoom(s.linkMask, link, w.entries) {
		s = t.withRoom(hash%shardCount, link, w.entries)
	}
	// The first slot with the tag of a free one nearly always is free.
	b := s.home(hash)
	free := b.match(0)
	slot := free.slot()
	if free == 0 || b.slots[slot] != 0 {
		b, slot = s.vacancy(hash)
	}
	atomic.StoreUint32(&b.slots[slot], s.word(hash, link))
	b.flipTag(slot, tagOf(hash))
	w.Unlock()
}

// Remove takes out an entry, if it is there.
func (t *Table) Remove(hash uint64, link uint32) {
	w := &t.writers[hash%shardCount]
	w.Lock()
	s := t.shards[hash%shardCount].Load()
	if b, slot := s.find(hash, link); b != nil {
		w.entries--
		b.flipTag(slot, tagOf(hash))
		atomic.StoreUint32(&b.slots[slot], 0)
		if home := s.home(hash); b != home {
			s.trim(home)
		}
	}
	w.Unlock()
}

// Replace gives an entry another link. A reader finds one link or the other.
func (t *Table) Replace(hash uint64, old, link uint32) {
	w := &t.writers[hash%shardCount]
	w.Lock()
	s := t.withRoom(hash%shardCount, link, w.entries)
	if b, slot := s.find(hash, old); b != nil {
		atomic.StoreUint32(&b.slots[slot], s.word(hash, link))
	}
	w.Unlock()
}

// Reserve makes room for so many entries in all, which spares growing step by step.
func (t *Table) Reserve(entries int) {
	for i := range uint64(shardCount) {
		t.writers[i].Lock()
		t.withRoom(i, 0, entries/shardCount)
		t.writers[i].Unlock()
	}
}

// withRoom returns a shard, grown if need be. It needs the shard's lock.
func (t *Table) withRoom(number uint64, link uint32, entries int) *shard {
	s := t.shards[number].Load()
	if !hasRoom(s.linkMask, link, entries) {
		s = s.grown(link, entries)
		t.shards[number].Store(s)
	}
	return s
}

// Size returns the number of entries and the bytes of the buckets. It costs the same at any size.
func (t *Table) Size() (entries int, bytes int64) {
	for i := range t.shards {
		w := &t.writers[i]
		w.Lock()
		if s := t.shards[i].Load(); s != noEntries {
			entries, bytes = entries+w.entries, bytes+bucketBytes*int64(len(s.buckets)+len(s.overflowBuckets()))
		}
		w.Unlock()
	}
	return entries, bytes
}
