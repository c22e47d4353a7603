package engine

import (
	"iter"
	"strings"
	"sync"

	"github.com/worktable/worktable/artfork"
)

// Every change to an index's entries goes through this file, which keeps its two structures alike. The
// tree has the keys and their order. The hash table of a unique index has the same entries by hash, for
// point reads. An index with backend=hash has only the hash table, and takes its keys from the rows.

// addEntry adds an entry unless its key has one, in which case it returns that entry's link.
func (c *contents) addEntry(s *Scratch, x *tableIndex, k hashedKey, link uint32) (held uint32, existed bool) {
	if x.staged == nil {
		if held, existed = x.entries.Insert(k.key, link); !existed && x.hashed != nil {
			x.hashed.Add(k.hash, link)
		}
		return held, existed
	}
	held, staged := x.staged.link(k.key)
	if !staged {
		held, _ = c.holder(s, x, k.key, k.hash)
	}
	if existed = held != noLink; !existed {
		x.hashed.Add(k.hash, link)
		held = link
	}
	x.staged.note(k.key, held)
	return held, existed
}

// holder returns the current row that has a unique key, and its link. The caller must keep out other
// writers of the key.
func (c *contents) holder(s *Scratch, x *tableIndex, key string, hash uint64) (uint32, *version) {
	for link := range x.hashed.Links(hash) {
		if v := c.current.load(link); x.holds(s, v, key) {
			return link, v
		}
	}
	return noLink, nil
}

// removeEntry takes out an entry that is known to lead to link.
func (x *tableIndex) removeEntry(k hashedKey, link uint32) {
	if x.staged != nil {
		x.removeOwnEntry(k, link)
	} else if _, ok := x.entries.Delete(k.key); ok && x.hashed != nil {
		x.hashed.Remove(k.hash, link)
	}
}

// removeOwnEntry is removeEntry for an entry that may have gone, or may be another row's.
func (x *tableIndex) removeOwnEntry(k hashedKey, link uint32) {
	if x.staged == nil {
		if held, ok := x.entries.Get(k.key); ok && held == link {
			x.removeEntry(k, link)
		}
	} else if held, staged := x.staged.link(k.key); !staged || held == link {
		x.hashed.Remove(k.hash, link)
		x.staged.note(k.key, noLink)
	}
}

// handOver gives an entry to another row in one step, so that its key is never missing.
func (x *tableIndex) handOver(key string, link uint32) {
	old, _ := x.entryOf(key)
	if x.staged == nil {
		x.entries.Set(key, link)
	} else {
		x.staged.note(key, link)
	}
	if x.hashed != nil {
		x.hashed.Replace(x.hash(key), old, link)
	}
}

// entryOf is for a transaction. It returns the link in the entry of a key that one of its versions has had.
func (x *tableIndex) entryOf(key string) (link uint32, ok bool) {
	if x.staged == nil {
		return x.entries.Get(key)
	}
	link, staged := x.staged.link(key)
	return link, staged && link != noLink
}

// candidates yields the link in the entry of a unique key, if it has one, and rarely some other links.
func (x *tableIndex) candidates(key string) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		if x.hashed == nil {
			if link, ok := x.entries.Get(key); ok {
				yield(link)
			}
			return
		}
		x.hashed.Links(x.hash(key))(yield)
	}
}

// hasRoom reports whether a key may be added. Only the heap limits a hash table.
func (x *tableIndex) hasRoom() bool { return x.staged != nil || x.entries.HasRoom() }

// stats counts the tree's entries if there is one, and the bytes of both structures.
func (x *tableIndex) stats() (stats artfork.Stats) {
	var hashBytes int64
	if x.hashed != nil {
		stats.Entries, hashBytes = x.hashed.Size()
	}
	if x.entries != nil {
		stats = x.entries.Stats()
	}
	stats.Bytes += hashBytes
	return stats
}

// stagedKeys stands in for the tree of an index that has none, during a transaction. The current rows then
// no longer tell which key an entry has, so it remembers each key whose entry the transaction has touched.
type stagedKeys struct {
	table *Table
	mu    sync.Mutex        // the end of a large transaction is shared among goroutines
	links map[string]uint32 // noLink for an entry that has gone
}

func (k *stagedKeys) inTransaction() bool { return k.table.gate.holder.Load() != nil }

func (k *stagedKeys) link(key string) (link uint32, staged bool) {
	if !k.inTransaction() {
		return 0, false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	link, staged = k.links[key]
	return link, staged
}

func (k *stagedKeys) note(key string, link uint32) {
	if !k.inTransaction() {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.links == nil {
		k.links = map[string]uint32{}
	}
	k.links[strings.Clone(key)] = link
}

// forgetStagedKeys comes once a transaction's stale entries have gone.
func (c *contents) forgetStagedKeys() {
	for _, x := range c.indexes {
		if x.staged != nil {
			x.staged.links = nil
		}
	}
}

// hashGroup is how many rows have the cache misses of their hashes overlap.
const hashGroup = 32

// hashRows fills the hash table beside a tree from the rows of up to hashGroup links, for contents that no
// one else can see yet.
func (c *contents) hashRows(s *Scratch, x *tableIndex, links []uint32) {
	var hashes [hashGroup]uint64
	var found [hashGroup]uint32
	n := 0
	for _, link := range links {
		v := c.current.load(link)
		if v == nil {
			continue
		}
		if key, ok, _ := x.onlyKey(&s.probe, v.row()); ok {
			hashes[n], found[n] = x.hash(key), link
			x.hashed.Prefetch(hashes[n])
			n++
		}
	}
	for i, hash := range hashes[:n] {
		x.hashed.Add(hash, found[i])
	}
}
