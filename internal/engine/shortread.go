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
// A processor overlaps the cache misses of one read with those of the next only if both are few instructions,
// with no branch that it cannot predict. So GetInteger, GetText and Candidate spell out the usual case: a key in
// the first slot that its tag matches. They leave every other case by a call that they do not come back from,
// since any other call would make them save their registers.
//
// The getters of small flat rows take those steps themselves; see probe.go.
//
// Outside transactions, the short way takes no lock, and writes to no memory that another goroutine uses.

// direct reports whether the short way is open, and must be asked before the directory is read. It is not
// while a transaction is being published, or while a function of Await runs, which may be the one that reads.
func (t *Table) direct() bool { return t.detours.Load() == 0 }

func (h *Handle) isLive() bool { return h.live != 0 }

// seesInScope reports whether a view or a transaction sees a version that was current a moment ago.
func (h *Handle) seesInScope(link uint32, v *version) bool {
	switch {
	case h.tx == nil:
		snap := h.plainSnapshot()
		return snap != nil && v.stamp <= snap.epoch
	case h.tx.byHand: // its guard notes which goroutine has used it last
		return h.seesUnderGuard(link)
	}
	// A rollback from outside changes nothing that is read here but the gate's holder, so this needs no guard.
	w := h.lockedPart()
	return w != nil && (len(w.writes.changes) == 0 || w.writes.find(link) < 0)
}

func (h *Handle) seesUnderGuard(link uint32) bool {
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
// read began.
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
	t := h.table
	c := t.contents.Load()
	x := c.indexes[index]
	if x.integerEnd == 0 || value == 0 || !t.direct() {
		return h.getSingle(index, value, "")
	}
	word := x.leftAligned(value)
	if link, ok := c.sequence.link(value); ok && index == 0 {
		if v := c.current.load(link); v != nil && x.hasInteger(v, word) {
			if h.isLive() && t.shows(v) {
				return v.row(), true
			}
			return h.getFound(index, value, "", link, v)
		}
	}
	hash := hashtable.Word(word)
	place := x.hashed.Place(hash)
	matches := place.Match(hash)
	if matches == 0 {
		switch {
		case place.Overflows():
			return h.getSingle(index, value, "")
		case h.isLive() && !t.isHeldBack():
			return "", false
		}
		return h.getMissing(c, index, value, "")
	}
	link := place.Link(matches, hash)
	v := c.current.load(link)
	if v == nil || !x.hasInteger(v, word) {
		return h.getSingle(index, value, "")
	}
	if h.isLive() && t.shows(v) {
		return v.row(), true
	}
	return h.getFound(index, value, "", link, v)
}

// GetText reads through a unique index on one string or array of bytes.
func (h *Handle) GetText(index int, value string) (string, bool) {
	t, n := h.table, len(value)
	c := t.contents.Load()
	x := c.indexes[index]
	if x.textStart < 0 || !hashtable.FitsTwoWords(n) || !t.direct() {
		return h.getSingle(index, 0, value)
	}
	first, last := hashtable.TwoWords(value)
	hash := hashtable.OfTwoWords(first, last, n)
	place := x.hashed.Place(hash)
	matches := place.Match(hash)
	if matches == 0 {
		switch {
		case place.Overflows():
			return h.getSingle(index, 0, value)
		case h.isLive() && !t.isHeldBack():
			return "", false
		}
		return h.getMissing(c, index, 0, value)
	}
	link := place.Link(matches, hash)
	v := c.current.load(link)
	// Once the length is known to be right, both words are inside the field.
	if start := x.textStart; v == nil || x.Width != n && (x.Width != 0 || int(v.wordBefore(start)>>56) != n) ||
		v.wordBefore(start+8) != first || v.wordBefore(start+n) != last {
		return h.getSingle(index, 0, value)
	}
	if h.isLive() && t.shows(v) {
		return v.row(), true
	}
	return h.getFound(index, 0, value, link, v)
}

// getFound goes on from a current version that has the key, which is word or text.
func (h *Handle) getFound(index int, word uint64, text string, link uint32, v *version) (string, bool) {
	if h.seesInScope(link, v) {
		return v.row(), true
	}
	return h.getExactly(index, keyplan.Arg{Word: word, Text: text})
}

// getMissing goes on from a hash table that has no entry for the key.
func (h *Handle) getMissing(c *contents, index int, word uint64, text string) (string, bool) {
	if h.lacks(c, index) {
		return "", false
	}
	return h.getExactly(index, keyplan.Arg{Word: word, Text: text})
}

// getSingle reads by a key of one field, which is word or text.
func (h *Handle) getSingle(index int, word uint64, text string) (string, bool) {
	switch x := h.table.contents.Load().indexes[index]; {
	case x.omitZero && word == 0 && text == "":
	case x.form == integerKey:
		if row, absent := h.Candidate(index, x.hashInteger(word)); absent || row != "" && x.integer(row) == word {
			return row, !absent
		}
	case x.form == textKey:
		if row, absent := h.Candidate(index, hashtable.Text(text)); absent || row != "" && x.text(row) == text {
			return row, !absent
		}
	}
	return h.getExactly(index, keyplan.Arg{Word: word, Text: text})
}

// Candidate is the short way for any key, which the caller hashes and compares. It returns a row that is the
// answer if it has the key, or else "" and whether the key is known to be absent.
func (h *Handle) Candidate(index int, hash uint64) (row string, absent bool) {
	t := h.table
	if c := t.contents.Load(); t.direct() && h.isLive() {
		place := c.indexes[index].hashed.Place(hash)
		if matches := place.Match(hash); matches != 0 {
			if v := c.current.load(place.Link(matches, hash)); v != nil && t.shows(v) {
				return v.row(), false
			}
		}
	}
	return h.anyCandidate(index, hash)
}

// anyCandidate is Candidate in any scope, and for any slot of the hash table.
func (h *Handle) anyCandidate(index int, hash uint64) (row string, absent bool) {
	if c := h.table.contents.Load(); h.table.direct() {
		link := c.indexes[index].hashed.First(hash)
		if link == noLink {
			return "", h.lacks(c, index)
		}
		if v := c.current.load(link); v != nil && (h.isLive() && h.table.shows(v) || h.seesInScope(link, v)) {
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
	return a.contents.isLarge()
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
	if link, ok := a.contents.sequence.link(value); ok {
		a.links[a.count] = link
		a.count++
	} else if x.form == integerKey {
		a.AddHash(x.hashInteger(value))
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
