// Package btreeindex is the B-tree backend: tidwall/btree behind one lock, which is never held
// while a caller's code runs.
package btreeindex

import (
	"strings"
	"sync"

	"github.com/tidwall/btree"

	"github.com/worktable/worktable/artfork"
)

// entryOverhead estimates what an entry takes beside its key: a string header and a link, in leaves
// that are two thirds full.
const entryOverhead = 36

// Tree maps keys to links. It keeps copies of the keys that it is given.
type Tree struct {
	mu       sync.RWMutex
	entries  btree.Map[string, uint32]
	keyBytes int64
}

// New returns an empty tree.
func New() *Tree { return new(Tree) }

// HasRoom is always true: only the heap limits the tree.
func (t *Tree) HasRoom() bool { return true }

// Get returns the link of key.
func (t *Tree) Get(key string) (uint32, bool) {
	t.mu.RLock()
	link, ok := t.entries.Get(key)
	t.mu.RUnlock()
	return link, ok
}

// Insert adds key unless it is there, in which case it returns the link that it has.
func (t *Tree) Insert(key string, link uint32) (held uint32, existed bool) {
	key = strings.Clone(key)
	t.mu.Lock()
	defer t.mu.Unlock()
	// One descent serves the usual case; the lock hides the moment that the wrong link is in.
	held, existed = t.entries.Set(key, link)
	if existed {
		t.entries.Set(key, held)
	} else {
		t.keyBytes += int64(len(key))
	}
	return held, existed
}

// Set adds key or replaces its link.
func (t *Tree) Set(key string, link uint32) (old uint32, existed bool) {
	key = strings.Clone(key)
	t.mu.Lock()
	defer t.mu.Unlock()
	old, existed = t.entries.Set(key, link)
	if !existed {
		t.keyBytes += int64(len(key))
	}
	return old, existed
}

// Append adds a key that is above all the others, without a search.
func (t *Tree) Append(key string, link uint32) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.entries.Load(strings.Clone(key), link)
	t.keyBytes += int64(len(key))
}

// Delete removes key.
func (t *Tree) Delete(key string) (old uint32, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	old, ok = t.entries.Delete(key)
	if ok {
		t.keyBytes -= int64(len(key))
	}
	return old, ok
}

// Scan appends the first limit entries of r to out.
func (t *Tree) Scan(r artfork.Range, limit int, out *artfork.Batch) {
	visit := func(key string, link uint32) bool {
		if r.High != "" && key >= r.High {
			return r.Desc
		}
		if key < r.Low || limit <= 0 {
			return false
		}
		if !out.LinksOnly {
			out.Add(key, link)
		} else if out.Links = append(out.Links, link); limit == 1 {
			out.Keys = append(out.Keys, key...)
		}
		limit--
		return true
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	switch {
	case !r.Desc:
		t.entries.Ascend(r.Low, visit)
	case r.High == "":
		t.entries.Reverse(visit)
	default:
		t.entries.Descend(r.High, visit)
	}
}

// Len returns the number of entries.
func (t *Tree) Len() int { return t.Stats().Entries }

// Stats returns the number of entries and an estimate of their memory.
func (t *Tree) Stats() artfork.Stats {
	t.mu.RLock()
	defer t.mu.RUnlock()
	n := t.entries.Len()
	return artfork.Stats{Entries: n, Bytes: t.keyBytes + int64(n)*entryOverhead}
}
