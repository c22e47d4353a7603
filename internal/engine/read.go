package engine

import (
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/borrow"
)

// The point reads return the encoded row. Each follows a guess and checks the row that it reaches: a
// row that is current, is synced and holds a unique key is the answer, however it was found. That takes
// no lock, and writes to no memory that another goroutine uses.
//
// A key that is absent, or that the guesses lack, is looked up in the index itself. There a B-tree or a
// hash index takes a lock, and arctic counts the reader in one of 64 shards.

// direct reports whether a point read needs only the directory. It does not while a transaction is being
// published, or while a function of Await runs, which may be the one that reads.
func (h *Handle) direct() bool {
	return h.view == nil && h.tx == nil && h.table.detours.Load() == 0
}

// GetInteger reads through a unique index on one integer.
func (h *Handle) GetInteger(index int, value uint64) (string, bool) {
	c := h.table.contents.Load()
	x := c.indexes[index]
	if x.form == integerKey && h.direct() && (value != 0 || !x.omitZero) {
		if index == 0 {
			if v := c.current.load(c.sequence.link(value)); v != nil && x.integer(v.row()) == value && h.table.shows(v) {
				return v.row(), true
			}
		}
		v := c.current.load(x.guesses.find(hashWord(x.word(value))))
		if v != nil && x.integer(v.row()) == value && h.table.shows(v) {
			return v.row(), true
		}
	}
	return h.getExactly(index, keyplan.Arg{Word: value})
}

// GetText reads through a unique index on one string or array of bytes.
func (h *Handle) GetText(index int, value string) (string, bool) {
	c := h.table.contents.Load()
	x := c.indexes[index]
	if x.form == textKey && h.direct() && (value != "" || !x.omitZero) {
		if v := c.current.load(x.guesses.find(hashText(value))); v != nil {
			text, ok := x.shortText(v.row())
			if !ok {
				text = x.Text(v.row())
			}
			if text == value && h.table.shows(v) {
				return v.row(), true
			}
		}
	}
	return h.getExactly(index, keyplan.Arg{Text: value})
}

// Get reads through any unique index.
func (h *Handle) Get(index int, args ...keyplan.Arg) (string, bool) {
	c := h.table.contents.Load()
	x := c.indexes[index]
	switch {
	case x.form == integerKey:
		return h.GetInteger(index, args[0].Word)
	case x.form == textKey:
		return h.GetText(index, args[0].Text)
	case h.direct() && textBytes(args) <= shortKey/2:
		var buffer [shortKey]byte
		if key, err := x.AppendKey(buffer[:0], args); err == nil {
			v := c.current.load(x.guesses.find(hashText(borrow.String(key))))
			if v != nil && x.Matches(v.row(), args) && h.table.shows(v) {
				return v.row(), true
			}
		}
	}
	return h.getExactly(index, args...)
}

// shortKey is the room on the stack for a key. One whose text may outgrow that is built in pooled memory.
const shortKey = 256

func textBytes(args []keyplan.Arg) (n int) {
	for i := range args {
		n += len(args[i].Text)
	}
	return n
}

func (h *Handle) getExactly(index int, args ...keyplan.Arg) (string, bool) {
	s := borrowScratch()
	var v *version
	if key, err := s.keyOf(&h.table.contents.Load().indexes[index].keyPlan, args); err == nil {
		v = h.lookup(s, index, key)
	} else {
		h.mustBeOpen() // no row has an invalid key
	}
	s.giveBack()
	return v.row(), v != nil
}

// lookup is the exact point read, in any scope.
func (h *Handle) lookup(s *Scratch, index int, key string) *version {
	if h.tx != nil {
		h.tx.lock()
		defer h.unlock()
	}
	if w := h.reading(); w != nil {
		_, v := w.lookup(s, w.contents.indexes[index], key, latestStep)
		return v
	}
	if h.latest {
		return h.table.contents.Load().lookupLatest(s, index, key)
	}
	if h.view == nil {
		return h.table.lookupShown(s, index, key)
	}
	h.view.reads.noteKey(h.table, index, key)
	var v *version
	if past := h.view.pastOf(h.table); past != nil {
		_, v = past.lookup(s, past.contents.indexes[index], key, latestStep)
	} else {
		v = h.view.snapshots[h.table.number].lookup(s, index, key)
	}
	h.mustBeOpen() // checked last, since a Close meanwhile may have dropped the version
	return v
}

// guess returns the current row with a key, if the guesses lead to it.
func (c *contents) guess(s *Scratch, x *tableIndex, key string, hash uint64) (uint32, *version) {
	link := x.guesses.find(hash)
	if v := c.current.load(link); x.holds(s, v, key) {
		return link, v
	}
	return noLink, nil
}

// lookupLatest never waits for a writer. An entry whose row lacks the key means that the key was absent
// at some moment during the call, unless a transaction moved it from row to row; only then it tries again.
func (c *contents) lookupLatest(s *Scratch, index int, key string) *version {
	x := c.indexes[index]
	if c.committing.Load() == nil {
		if _, v := c.guess(s, x, key, x.hash(key)); v != nil {
			return v
		}
	}
	for {
		before := c.commitState()
		link, ok := x.entries.Get(key)
		if !ok {
			return nil
		}
		pause(afterEntryRead)
		if before.visible {
			if _, v := before.commit.owner(s, x, key, link, latestStep); v != nil {
				return v
			}
		} else if v := c.current.load(link); x.holds(s, v, key) {
			return v
		}
		if c.stillIn(before) {
			return nil
		}
	}
}

// A commitState is how far the publication of a transaction has come, if there is one.
type commitState struct {
	seq     uint64
	commit  *txTable
	visible bool
}

func (c *contents) commitState() (state commitState) {
	state.seq = c.commitSeq.Load()
	state.commit = c.holdCommitting()
	state.visible = state.commit != nil && state.commit.tx.visible.Load()
	return state
}

// holdCommitting returns the transaction that is being published, if any, and keeps it from being recycled.
// That is decided after committing is cleared, so the second look shows that the mark came in time.
func (c *contents) holdCommitting() *txTable {
	for {
		w := c.committing.Load()
		if w == nil {
			return nil
		}
		pause(beforeHoldingCommit)
		w.pinned.Store(true)
		if c.committing.Load() == w {
			return w
		}
	}
}

// stillIn reads in the reverse order of commitState, so that no step of a commit falls between the two.
func (c *contents) stillIn(state commitState) bool {
	if state.commit != nil && state.commit.tx.visible.Load() != state.visible {
		return false
	}
	return c.committing.Load() == state.commit && c.commitSeq.Load() == state.seq
}

// lookup returns the version with a key that the snapshot sees, or nil.
func (snap *snapshot) lookup(s *Scratch, index int, key string) *version {
	_, v := snap.find(s, index, key)
	return v
}

// find is lookup that also returns the version's link.
func (snap *snapshot) find(s *Scratch, index int, key string) (uint32, *version) {
	x := snap.contents.indexes[index]
	link := x.guesses.find(x.hash(key))
	if v := snap.versionAt(link); x.holds(s, v, key) {
		return link, v
	}
	if link, ok := x.entries.Get(key); ok {
		if v := snap.versionAt(link); x.holds(s, v, key) {
			return link, v
		}
	}
	if r := snap.findDead(index, key); r != nil {
		return r.link, r.version
	}
	return noLink, nil
}
