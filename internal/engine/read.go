package engine

import (
	"encoding/binary"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/persist/schema"
)

// The point reads return the encoded row. Each follows its backend's guess and checks the row that
// it reaches; a row that is current and holds a unique key is the answer however it was found. They
// take no lock and write to no shared memory.

// direct reports whether the directory alone says what is current.
func (h *Handle) direct() bool {
	return h.view == nil && h.tx == nil && h.table.committing.Load() == nil
}

// CongeeInt reads through a congee index on one integer.
func (h *Handle) CongeeInt(index int, value uint64) (string, bool) {
	x := h.table.indexes[index]
	if h.direct() && (value != 0 || !x.OmitZero) {
		if index == 0 {
			if _, v := h.table.inSequence(value); v != nil {
				return v.row(), true
			}
		}
		word := x.Word(value)
		if link, ok := x.congee.HintWord(word); ok {
			if v := h.table.current.load(link); v != nil && x.Integer(v.row()) == value {
				return v.row(), true
			}
		}
		var key [8]byte
		binary.BigEndian.PutUint64(key[:], word)
		if _, ok := x.congee.Get(Borrow(key[:x.Width])); !ok {
			return "", false
		}
	}
	return h.Congee(index, schema.Arg{Word: value})
}

// ArcticString reads through an arctic index on one string that is not folded.
func (h *Handle) ArcticString(index int, value string) (string, bool) {
	x := h.table.indexes[index]
	if h.direct() && value != "" { // omitzero may have left out a row that has ""
		if link, ok := x.arctic.Hint(value); ok {
			if v := h.table.current.load(link); v != nil && x.Text(v.row()) == value {
				return v.row(), true
			}
		}
		if _, ok := x.arctic.Get(value); !ok {
			return "", false
		}
	}
	return h.Arctic(index, schema.Arg{Text: value})
}

// Congee reads through any unique congee index.
func (h *Handle) Congee(index int, args ...schema.Arg) (string, bool) {
	r := h.startRead(index, args)
	return h.finishRead(r.guess(r.x.congee.Hint(r.key)))
}

// Arctic reads through any unique arctic index.
func (h *Handle) Arctic(index int, args ...schema.Arg) (string, bool) {
	r := h.startRead(index, args)
	return h.finishRead(r.guess(r.x.arctic.Hint(r.key)))
}

// BTree reads through a unique B-tree index.
func (h *Handle) BTree(index int, args ...schema.Arg) (string, bool) {
	r := h.startRead(index, args)
	return h.finishRead(r.guess(r.x.btree.Get(r.key)))
}

// Hash reads through a hash index.
func (h *Handle) Hash(index int, args ...schema.Arg) (string, bool) {
	x := h.table.indexes[index]
	if value := args[0].Text; x.PlainString && value != "" && h.direct() {
		if link, ok := x.hash.Hint(value); ok {
			if v := h.table.current.load(link); v != nil && x.Text(v.row()) == value {
				return v.row(), true
			}
		}
	}
	r := h.startRead(index, args)
	return h.finishRead(r.guess(r.x.hash.Hint(r.key)))
}

type pointRead struct {
	x       *index
	scratch *Scratch
	key     string
	link    uint32
	valid   bool // some row could have the key
	guessed bool
}

func (h *Handle) startRead(index int, args []schema.Arg) pointRead {
	r := pointRead{x: h.table.indexes[index], scratch: scratchPool.Get().(*Scratch)}
	key, err := r.scratch.keyOf(r.x, args)
	if r.key, r.valid = key, err == nil; err != nil {
		r.key = zeroKey[:min(r.x.Width, len(zeroKey))]
	}
	return r
}

// zeroKey stands in for an invalid key, at a length that congee accepts.
const zeroKey = "\x00\x00\x00\x00\x00\x00\x00\x00"

func (r pointRead) guess(link uint32, ok bool) pointRead {
	r.link, r.guessed = link, ok
	return r
}

func (h *Handle) finishRead(r pointRead) (string, bool) {
	var v *version
	if r.valid && r.guessed && h.direct() {
		if v = h.table.current.load(r.link); !r.x.holds(r.scratch, v, r.key) {
			v = nil
		}
	}
	if !r.valid {
		h.mustBeOpen()
	} else if v == nil {
		v = h.lookup(r.scratch, r.x, r.key)
	}
	r.scratch.Forget()
	scratchPool.Put(r.scratch)
	return v.row(), v != nil
}

// lookup is the exact point read, in any scope.
func (h *Handle) lookup(s *Scratch, x *index, key string) *version {
	switch {
	case h.tx != nil:
		return h.tx.mustUse(h.table).lookup(s, x, key, latestStep)
	case h.view != nil:
		v := h.table.lookupAt(s, x, key, h.view.snapshots[h.table.number].epoch)
		h.mustBeOpen() // checked last, since a Close meanwhile may have dropped the version
		return v
	}
	return h.table.lookupLatest(s, x, key)
}

// lookupLatest never waits. An entry whose row lacks the key means that the key was absent at some
// moment during the call, unless a transaction moved it from row to row; only then it tries again.
func (t *Table) lookupLatest(s *Scratch, x *index, key string) *version {
	for {
		seq := t.commitSeq.Load()
		commit := t.committing.Load()
		visible := commit != nil && commit.tx.visible.Load()
		link, ok := x.entries.Get(key)
		if !ok {
			return nil
		}
		if visible {
			if v := commit.holder(s, x, key, link, latestStep); v != nil {
				return v
			}
		} else if v := t.current.load(link); x.holds(s, v, key) {
			return v
		}
		if (commit == nil || commit.tx.visible.Load() == visible) && t.committing.Load() == commit && t.commitSeq.Load() == seq {
			return nil
		}
	}
}

func (t *Table) lookupAt(s *Scratch, x *index, key string, epoch uint64) *version {
	if link, ok := x.entries.Get(key); ok {
		if v := t.versionAt(link, epoch); x.holds(s, v, key) {
			return v
		}
	}
	if t.ghosts.latest.Load() > epoch {
		if seen := t.ghostsAt(x, artfork.Range{Low: key, High: key + "\x00"}, epoch, 1); len(seen) > 0 {
			return seen[0].version
		}
	}
	return nil
}
