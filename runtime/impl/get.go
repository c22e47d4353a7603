package impl

import (
	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/internal/hashtable"
	"github.com/worktable/worktable/wal/borrow"
)

// GetInteger returns the encoded row with a key, in a unique index on one integer.
func (t *Table) GetInteger(index int, v uint64) (string, bool) { return t.handle.GetInteger(index, v) }

// GetText is GetInteger for an index on one string.
func (t *Table) GetText(index int, v string) (string, bool) { return t.handle.GetText(index, v) }

// GetBytes is GetInteger for an index on one array of bytes.
func (t *Table) GetBytes(index int, v []byte) (string, bool) {
	return t.handle.GetText(index, borrow.String(v))
}

// Get is GetInteger for any unique index.
func (t *Table) Get(index int, key ...Arg) (string, bool) { return t.handle.Get(index, key...) }

// Candidate takes the hash of a key that has keyplan.PlainParts. It returns an encoded row that is the answer
// if it has that key, or else "" and whether the key is known to be absent. Get settles what is left.
func (t *Table) Candidate(index int, hash uint64) (row string, absent bool) {
	return t.handle.Candidate(index, hash)
}

// HashInteger adds the next field of such a key to the hash of those before it, which starts at 0.
func HashInteger(before, v uint64) uint64 { return hashtable.Combine(before, v) }

// HashLead is HashInteger for the first of several fields, before which the hash is 0.
func HashLead(_, v uint64) uint64 { return hashtable.Lead(v) }

// HashText is HashInteger for a string.
func HashText(before uint64, v string) uint64 { return hashtable.CombineText(before, v) }

// IsShort reports whether HashShort and SameShort, which make no call, can take a string.
func IsShort(v string) bool { return hashtable.FitsTwoWords(len(v)) }

// HashShort is HashText for such a string.
func HashShort(before uint64, v string) uint64 { return hashtable.CombineShort(before, v) }

// SameShort is == for such a key.
func SameShort(field, key string) bool { return hashtable.SameShort(field, key) }

// TextOf returns the bytes of a key as a string.
func TextOf(v []byte) string { return borrow.String(v) }

// HashBytes is HashInteger for an array of bytes.
func HashBytes(before uint64, v []byte) uint64 { return HashText(before, borrow.String(v)) }

// A Lookahead takes up to LookaheadKeys primary keys that are about to be read, and overlaps their cache misses.
type Lookahead = engine.Lookahead

// LookaheadKeys is the most that a Lookahead takes.
const LookaheadKeys = engine.LookaheadKeys

// Look starts an empty Lookahead, unless the table is too small to gain by one.
func (t *Table) Look(ahead *Lookahead) bool { return ahead.Start(&t.handle) }
