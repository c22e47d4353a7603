// Package hashindex is the backend for unique keys that are only ever looked up whole. Each operation
// locks one of 64 shards.
package hashindex

import (
	"encoding/binary"
	"hash/maphash"
	"sync"

	"github.com/worktable/worktable/artfork"
)

const (
	shardBits = 6
	minSlots  = 8
)

// Table maps keys to links. It keeps copies of the keys that it is given.
type Table struct {
	seed   maphash.Seed
	shards [1 << shardBits]shard
}

// A shard is an open-addressed table with linear probing. A slot holds 32 bits of the key's hash
// over link+1, or 0 if it is free.
type shard struct {
	mu      sync.Mutex
	offsets []int  // where each slot's key starts in keys
	keys    []byte // each with a 2-byte length before it
	count   int
	garbage int // bytes of keys that were deleted
	slots   []uint64
}

// New returns an empty table.
func New() *Table { return &Table{seed: maphash.MakeSeed()} }

func (t *Table) hash(key string) (s *shard, tag uint32) {
	h := maphash.String(t.seed, key)
	return &t.shards[h>>(64-shardBits)], uint32(h)
}

// Get returns the link of key.
func (t *Table) Get(key string) (uint32, bool) {
	s, tag := t.hash(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	_, link, ok := s.find(key, tag)
	return link, ok
}

// Insert adds key unless it is there, in which case it returns the link that it has.
func (t *Table) Insert(key string, link uint32) (held uint32, existed bool) {
	return t.put(key, link, false)
}

// Set adds key or replaces its link.
func (t *Table) Set(key string, link uint32) (old uint32, existed bool) {
	return t.put(key, link, true)
}

func (t *Table) put(key string, link uint32, replace bool) (uint32, bool) {
	s, tag := t.hash(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	if 4*s.count >= 3*len(s.slots) {
		s.rebuild(max(minSlots, 2*len(s.slots)))
	}
	i, old, existed := s.find(key, tag)
	if !existed {
		s.offsets[i] = len(s.keys)
		s.keys = append(binary.LittleEndian.AppendUint16(s.keys, uint16(len(key))), key...)
		s.count++
	}
	if !existed || replace {
		s.slots[i] = uint64(tag)<<32 | uint64(link+1)
	}
	return old, existed
}

// Delete removes key.
func (t *Table) Delete(key string) (old uint32, ok bool) {
	s, tag := t.hash(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	hole, old, ok := s.find(key, tag)
	if !ok {
		return 0, false
	}
	// Later entries of the run move back, so that no probe stops early at the hole.
	mask := len(s.slots) - 1
	for i := (hole + 1) & mask; s.slots[i] != 0; i = (i + 1) & mask {
		if slot := s.slots[i]; (i-int(slot>>32))&mask >= (i-hole)&mask {
			s.slots[hole] = slot
			s.offsets[hole], hole = s.offsets[i], i
		}
	}
	s.slots[hole] = 0
	s.count--
	s.garbage += 2 + len(key)
	if len(s.slots) > minSlots && 8*s.count < len(s.slots) {
		s.rebuild(len(s.slots) / 2)
	} else if s.garbage > max(len(s.keys)/2, 256) {
		s.rebuild(len(s.slots))
	}
	return old, true
}

// find returns the slot that holds key, or else the free one where it belongs.
func (s *shard) find(key string, tag uint32) (at int, link uint32, ok bool) {
	if len(s.slots) == 0 {
		return 0, 0, false
	}
	for i := int(tag); ; i++ {
		i &= len(s.slots) - 1
		slot := s.slots[i]
		if slot == 0 {
			return i, 0, false
		}
		if uint32(slot>>32) == tag && string(s.record(i)[2:]) == key {
			return i, uint32(slot) - 1, true
		}
	}
}

func (s *shard) record(slot int) []byte {
	record := s.keys[s.offsets[slot]:]
	return record[:2+int(binary.LittleEndian.Uint16(record))]
}

func (s *shard) rebuild(size int) {
	slots, offsets := make([]uint64, size), make([]int, size)
	keys := make([]byte, 0, len(s.keys)-s.garbage)
	for from, slot := range s.slots {
		if slot == 0 {
			continue
		}
		to := int(slot>>32) & (size - 1)
		for slots[to] != 0 {
			to = (to + 1) & (size - 1)
		}
		slots[to] = slot
		offsets[to] = len(keys)
		keys = append(keys, s.record(from)...)
	}
	s.slots, s.offsets, s.keys, s.garbage = slots, offsets, keys, 0
}

// HasRoom is always true: only the heap limits the table.
func (t *Table) HasRoom() bool { return true }

// Len returns the number of entries.
func (t *Table) Len() int { return t.Stats().Entries }

// Stats returns the number of entries and their memory.
func (t *Table) Stats() (stats artfork.Stats) {
	for i := range t.shards {
		s := &t.shards[i]
		s.mu.Lock()
		stats.Entries += s.count
		stats.Bytes += int64(16*len(s.slots) + cap(s.keys))
		s.mu.Unlock()
	}
	return stats
}
