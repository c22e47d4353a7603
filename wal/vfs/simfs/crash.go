package simfs

import (
	"maps"
	"math/rand/v2"
	"slices"
)

const sectorSize = 512

// node is a file or a directory: what calls see, what the disk holds, and the changes in between.
type node struct {
	data, stored []byte
	edits        []edit

	entries, storedEntries map[string]*node // nil in a file
	links                  []link

	handles, locks int
	lockedForWrite bool
}

func newDir() *node {
	return &node{entries: map[string]*node{}, storedEntries: map[string]*node{}}
}

func (n *node) isDir() bool { return n.entries != nil }

// bytes returns the size of a file, or of all that is in a directory.
func (n *node) bytes() int64 {
	size := int64(len(n.data))
	for _, entry := range n.entries {
		size += entry.bytes()
	}
	return size
}

// edit is a write, or a truncation at offset. Its data never changes, so copies share it.
type edit struct {
	offset   int
	data     []byte
	truncate bool
}

func (n *node) edit(e edit) {
	n.data = e.apply(n.data)
	n.edits = append(n.edits, e)
}

func resize(b []byte, size int) []byte {
	if size <= len(b) {
		return b[:size]
	}
	return append(b, make([]byte, size-len(b))...)
}

func (e edit) apply(b []byte) []byte {
	if e.truncate {
		return resize(b, e.offset)
	}
	b = resize(b, max(len(b), e.offset+len(e.data)))
	copy(b[e.offset:], e.data)
	return b
}

// applySome applies all, none or part of an edit.
func (e edit) applySome(b []byte, rng *rand.Rand) []byte {
	fate := rng.IntN(6)
	if fate < 2 {
		return b
	}
	if fate < 4 || e.truncate {
		return e.apply(b)
	}
	end := e.offset + len(e.data)
	if rng.IntN(2) == 0 { // the length reached the disk before the bytes
		b = resize(b, max(len(b), end))
	}
	if fate == 4 {
		return edit{offset: e.offset, data: e.data[:rng.IntN(len(e.data))]}.apply(b)
	}
	for start := e.offset; start < end; {
		stop := min(end, (start/sectorSize+1)*sectorSize)
		if rng.IntN(2) == 0 {
			b = edit{offset: start, data: e.data[start-e.offset : stop-e.offset]}.apply(b)
		}
		start = stop
	}
	return b
}

// link is one atomic change to a directory: a removal, an addition, or both in a rename.
type link struct {
	remove, add string
	node        *node
}

func (n *node) relink(l link) {
	l.apply(n.entries)
	n.links = append(n.links, l)
}

func (l link) apply(entries map[string]*node) {
	delete(entries, l.remove)
	if l.node != nil {
		entries[l.add] = l.node
	}
}

// PowerCut returns a copy of what the disk might hold if the power failed now. The copy has no hook,
// no open files and no steps. Equal seeds give equal copies of equal file systems.
func (f *FS) PowerCut(seed uint64) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	rng := newRand(seed)
	// Losing everything is the likeliest way to expose a missing sync, so it gets its own share.
	cut := powerCut{rng: rng, loseEdits: rng.IntN(4) == 0, loseLinks: rng.IntN(4) == 0}
	return &FS{root: cut.survivor(f.root), rng: rng}
}

type powerCut struct {
	rng                  *rand.Rand
	loseEdits, loseLinks bool
}

func (c powerCut) survivor(n *node) *node {
	if !n.isDir() {
		data := slices.Clone(n.stored)
		for _, e := range n.edits {
			if !c.loseEdits {
				data = e.applySome(data, c.rng)
			}
		}
		return &node{data: data, stored: slices.Clone(data)}
	}
	entries := maps.Clone(n.storedEntries)
	for _, l := range n.links {
		if !c.loseLinks && c.rng.IntN(2) == 0 {
			l.apply(entries)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entries[name] = c.survivor(entries[name])
	}
	return &node{entries: entries, storedEntries: maps.Clone(entries)}
}

// Kill returns a copy of what a new process would find if this one died now: every change is there,
// and what was unsynced still is. The copy has no hook, no open files and no steps.
func (f *FS) Kill() *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	return &FS{root: copier{}.node(f.root), rng: newRand(uint64(f.steps))}
}

// copier maps nodes to their copies, since entries, stored entries and links share them.
type copier map[*node]*node

func (c copier) node(n *node) *node {
	if n == nil || c[n] != nil {
		return c[n]
	}
	copied := &node{
		data: slices.Clone(n.data), stored: slices.Clone(n.stored), edits: slices.Clone(n.edits),
		entries: c.entries(n.entries), storedEntries: c.entries(n.storedEntries),
	}
	c[n] = copied
	for _, l := range n.links {
		copied.links = append(copied.links, link{l.remove, l.add, c.node(l.node)})
	}
	return copied
}

func (c copier) entries(entries map[string]*node) map[string]*node {
	copied := maps.Clone(entries)
	for name, n := range entries {
		copied[name] = c.node(n)
	}
	return copied
}
