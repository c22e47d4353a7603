package engine

import (
	"github.com/worktable/worktable/internal/hashtable"
	"github.com/worktable/worktable/internal/prefetch"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
)

// The point reads return the encoded row. Each first tries a short way: it takes the first link that the
// hash table has for the key, and loads the current version. If that holds the key and the reader may see
// it, it is the answer. If there is no link, the key is absent, unless the reader sees an older state that
// may have had it. In any other case the read goes the long way, in read.go, which is right in every scope.
//
// A processor overlaps the cache misses of one read with those of the next only if both are short, and have
// no branch that it cannot predict. That is why these functions repeat themselves instead of calling a
// common one. They take no lock, and write to no memory that another goroutine uses.

// direct reports whether the short way is open, and must be asked before the directory is read. It is not
// while a transaction is being published, or while a function of Await runs, which may be the one that reads.
func (h *Handle) direct() bool { return h.table.detours.Load() == 0 }

// seesLive reports whether h reads the live table, and may see a version that was current a moment ago.
func (h *Handle) seesLive(v *version) bool { return h.view == nil && h.tx == nil && h.table.shows(v) }

// seesInScope is seesLive for a view or a transaction.
func (h *Handle) seesInScope(link uint32, v *version) bool {
	if h.tx == nil {
		snap := h.plainSnapshot()
		return snap != nil && v.stamp <= snap.epoch
	}
	h.tx.lock()
	w := h.lockedPart()
	sees := w != nil && w.writes.find(link) < 0
	h.unlock()
	return sees
}

// lacks reports whether a key is absent for h, given that it had no entry a moment ago.
func (h *Handle) lacks(c *contents, index int) bool {
	var snap *snapshot
	switch {
	case h.tx != nil:
		h.tx.lock()
		lacks := h.lockedPart() != nil
		h.unlock()
		return lacks
	case h.view != nil:
		snap = h.plainSnapshot()
	case h.table.isHeldBack():
		snap = h.table.shown()
	default:
		return true
	}
	return snap != nil && snap.contents == c && !snap.hasMoved(index)
}

// plainSnapshot returns the snapshot of an open view whose reads need nothing else, or nil.
func (h *Handle) plainSnapshot() *snapshot {
	if v := h.view; v != nil && v.reads == nil && v.past == nil && !v.closed.Load() {
		return v.snapshots[h.table.number]
	}
	return nil
}

// lockedPart returns the transaction's part in the table if it holds the gate, and has since before this
// read began. It needs the guard.
func (h *Handle) lockedPart() *txTable {
	if h.table.gate.holder.Load() == h.tx {
		for _, w := range h.tx.used {
			if w.table == h.table {
				return w
			}
		}
	}
	return nil
}

// GetInteger reads through a unique index on one integer.
func (h *Handle) GetInteger(index int, value uint64) (string, bool) {
	c := h.table.contents.Load()
	if x := c.indexes[index]; x.form == integerKey && h.direct() && (value != 0 || !x.omitZero) {
		if link := c.sequence.link(value); link != noLink && index == 0 {
			if v := c.current.load(link); v != nil && x.integer(v.row()) == value && (h.seesLive(v) || h.seesInScope(link, v)) {
				return v.row(), true
			}
		}
		link := x.hashed.First(hashtable.Word(x.word(value)))
		if link == noLink {
			if h.lacks(c, index) {
				return "", false
			}
		} else if v := c.current.load(link); v != nil && x.integer(v.row()) == value && (h.seesLive(v) || h.seesInScope(link, v)) {
			return v.row(), true
		}
	}
	return h.getExactly(index, keyplan.Arg{Word: value})
}

// GetText reads through a unique index on one string or array of bytes.
func (h *Handle) GetText(index int, value string) (string, bool) {
	c := h.table.contents.Load()
	if x := c.indexes[index]; x.form == textKey && h.direct() && (value != "" || !x.omitZero) {
		link := x.hashed.First(hashtable.Text(value))
		if link == noLink {
			if h.lacks(c, index) {
				return "", false
			}
		} else if v := c.current.load(link); v != nil {
			text, ok := x.shortText(v.row())
			if !ok {
				text = x.Text(v.row())
			}
			if text == value && (h.seesLive(v) || h.seesInScope(link, v)) {
				return v.row(), true
			}
		}
	}
	return h.getExactly(index, keyplan.Arg{Text: value})
}

// Candidate is the short way for a compoundKey, whose fields generated code hashes and compares. It returns
// a row that is the answer if it has the key, or else "" and whether the key is known to be absent.
func (h *Handle) Candidate(index int, hash uint64) (row string, absent bool) {
	if c := h.table.contents.Load(); h.direct() {
		link := c.indexes[index].hashed.First(hash)
		if link == noLink {
			return "", h.lacks(c, index)
		}
		if v := c.current.load(link); v != nil && (h.seesLive(v) || h.seesInScope(link, v)) {
			return v.row(), false
		}
	}
	return "", false
}

// Get reads through any unique index.
func (h *Handle) Get(index int, args ...keyplan.Arg) (string, bool) {
	x := h.table.contents.Load().indexes[index]
	switch {
	case x.form == integerKey:
		return h.GetInteger(index, args[0].Word)
	case x.form == textKey:
		return h.GetText(index, args[0].Text)
	case x.form == compoundKey && len(args) == len(x.parts):
		if row, absent := h.Candidate(index, x.hashArgs(args)); absent || row != "" && x.Matches(row, args) {
			return row, !absent
		}
	}
	return h.getExactly(index, args...)
}

// LookaheadKeys is how many reads have their cache misses overlap.
const LookaheadKeys = 32

// A Lookahead collects primary keys that are about to be read, and brings what their reads need into the
// processor's cache. It takes one miss of all the keys at a time, so it waits three times in all.
type Lookahead struct {
	contents *contents
	count    int
	hashes   [LookaheadKeys]uint64
	links    [LookaheadKeys]uint32 // by the sequence, or noLink
}

// Start readies an empty Lookahead. It returns false for a table that is in the cache anyway.
func (a *Lookahead) Start(h *Handle) bool {
	a.contents = h.table.contents.Load()
	return a.contents.links.end() >= cachedRows
}

// AddHash adds a compoundKey.
func (a *Lookahead) AddHash(hash uint64) {
	a.contents.indexes[0].hashed.Prefetch(hash)
	a.hashes[a.count], a.links[a.count] = hash, noLink
	a.count++
}

// AddInteger adds a key that is one integer.
func (a *Lookahead) AddInteger(value uint64) {
	x := a.contents.indexes[0]
	if link := a.contents.sequence.link(value); link != noLink {
		a.links[a.count] = link
		a.count++
	} else if x.form == integerKey {
		a.AddHash(hashtable.Word(x.word(value)))
	} else {
		a.Add(keyplan.Arg{Word: value})
	}
}

// Add adds any key.
func (a *Lookahead) Add(args ...keyplan.Arg) {
	x := a.contents.indexes[0]
	if x.form == textKey {
		a.AddHash(hashtable.Text(args[0].Text))
		return
	}
	var buffer [128]byte
	if key, err := x.AppendKey(buffer[:0], args); err == nil {
		a.AddHash(x.hash(borrow.String(key)))
	}
}

// Fetch follows the last key.
func (a *Lookahead) Fetch() {
	c, links := a.contents, a.links[:a.count]
	for i := range links {
		if links[i] == noLink {
			links[i] = c.indexes[0].hashed.First(a.hashes[i])
		}
		prefetch.Line(c.current.find(links[i]))
	}
	var versions [LookaheadKeys]*version
	c.current.loadAll(versions[:a.count], links)
	prefetch.Objects(versions[:a.count])
}
