package engine

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/worktable/worktable/internal/hashtable"
	"github.com/worktable/worktable/persist/index"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/borrow"
	"github.com/worktable/worktable/wal/errs"
)

// A keyForm says whether a unique key can be hashed and compared straight from a row's bytes.
type keyForm uint8

const (
	builtKey    keyForm = iota // it has to be put together first
	integerKey                 // it is one integer field
	textKey                    // it is the bytes of one field
	compoundKey                // it is several such fields, which are hashed one by one
)

// A keyPlan is what does not change about an index: how its keys are made, hashed and locked.
type keyPlan struct {
	*keyplan.IndexPlan
	number   int
	form     keyForm
	omitZero bool
	// An integer of 8 bytes, a string or an array that starts at the same offset in every row is read from
	// there. Otherwise this is -1.
	offset int
	// integerEnd is where an integer of any size ends that is at the same offset in every row, and otherwise 0.
	integerEnd int
	textStart  int                 // where the bytes of a short textKey start, if that is the same in every row; or else -1
	shift      uint8               // moves an integer to the left of a word,
	flip       uint64              // and these bits then make it the key
	scale      uint64              // does what shift does, as a factor, which takes fewer instructions
	parts      []keyplan.PlainPart // of a compoundKey
	stripes    *[stripeCount]stripe
}

func newKeyPlan(plan *keyplan.IndexPlan, number int) keyPlan {
	x := keyPlan{IndexPlan: plan, number: number, omitZero: plan.OmitZero, offset: -1, textStart: -1, parts: plan.PlainParts()}
	if !plan.Unique {
		return x
	}
	x.stripes = new([stripeCount]stripe)
	switch {
	case plan.PlainInteger:
		x.form, x.shift, x.flip = integerKey, uint8(64-8*plan.Width), plan.Word(0)
		x.scale = 1 << x.shift
	case plan.PlainString, plan.PlainArray && !plan.OmitZero:
		x.form = textKey
	case x.parts != nil:
		x.form = compoundKey
	}
	if offset, fixed := plan.FixedOffset(); fixed && (x.form == textKey || plan.PlainInteger && plan.Width == 8) {
		x.offset = offset
	}
	if offset, fixed := plan.FixedOffset(); fixed && x.form == integerKey {
		x.integerEnd = offset + plan.Width
	}
	if x.form == textKey && x.offset >= 0 {
		if x.textStart = x.offset; plan.PlainString {
			x.textStart++ // past its length
		}
	}
	return x
}

// integer returns the field of an integerKey.
func (x *keyPlan) integer(row string) uint64 {
	if x.offset >= 0 {
		return binary.LittleEndian.Uint64([]byte(row[x.offset:]))
	}
	return x.Integer(row)
}

// leftAligned returns an integer as hasInteger and the hash table take it.
func (x *keyPlan) leftAligned(value uint64) uint64 { return value * x.scale }

// hasInteger reports whether the field of an index that has an integerEnd has a value. What lies before a
// narrow field can only add less than the scale.
func (x *keyPlan) hasInteger(v *version, leftAligned uint64) bool {
	return v.wordBefore(x.integerEnd)-leftAligned < x.scale
}

// hashInteger is hash for the value of an integerKey.
func (x *keyPlan) hashInteger(value uint64) uint64 { return hashtable.Word(x.leftAligned(value)) }

// shortText returns the field of a textKey, if it is at a fixed offset, and its length is fixed or takes a byte.
func (x *keyPlan) shortText(row string) (text string, ok bool) {
	if x.offset < 0 {
		return "", false
	}
	row = row[x.offset:]
	if x.Width > 0 {
		return row[:x.Width], true
	}
	if row[0] >= 0x80 {
		return "", false
	}
	return row[1:][:row[0]], true
}

// text returns the field of a textKey.
func (x *keyPlan) text(row string) string {
	if text, ok := x.shortText(row); ok {
		return text
	}
	return x.Text(row)
}

// word returns the key of an integer, aligned to the left.
func (x *keyPlan) word(value uint64) uint64 { return x.leftAligned(value) ^ x.flip }

// valueOf returns the integer that an integerKey was made of.
func (x *keyPlan) valueOf(key string) uint64 {
	word := wordOf(key) ^ x.flip
	if x.flip != 0 { // it is signed
		return uint64(int64(word) >> (x.shift & 63))
	}
	return word >> (x.shift & 63)
}

// wordOf is word for the key's bytes.
func wordOf(key string) uint64 {
	if len(key) == 8 {
		return binary.BigEndian.Uint64([]byte(key))
	}
	var word uint64
	for i := range len(key) {
		word |= uint64(key[i]) << ((56 - 8*i) & 63)
	}
	return word
}

// hash picks a unique key's stripe and its place in the hash table.
func (x *keyPlan) hash(key string) uint64 {
	switch x.form {
	case integerKey:
		return hashtable.Word(wordOf(key) ^ x.flip)
	case compoundKey:
		return x.hashParts(key)
	}
	return hashtable.Text(key)
}

// A hashedKey is the key of an entry, with its hash if the index is unique.
type hashedKey struct {
	key  string
	hash uint64
}

func (x *keyPlan) withHash(key string) hashedKey {
	if !x.Unique {
		return hashedKey{key: key}
	}
	return hashedKey{key, x.hash(key)}
}

// hashOfRow is hash for the key of a row. It gives any number if that is invalid.
func (x *keyPlan) hashOfRow(row string) (hash uint64) {
	switch x.form {
	case integerKey:
		return x.hashInteger(x.integer(row))
	case textKey:
		return hashtable.Text(x.text(row))
	}
	s := borrowScratch()
	if key, _, err := x.onlyKey(&s.primary, row); err == nil {
		hash = x.hash(key)
	}
	s.giveBack()
	return hash
}

// hashParts gives the hash that generated code works out from the fields of a compoundKey, without making the key.
func (x *keyPlan) hashParts(key string) (hash uint64) {
	for i, part := range x.parts {
		word, text, rest := part.Cut(key, i == len(x.parts)-1)
		hash, key = combinePart(hash, i, part, word, text), rest
	}
	return hash
}

// hashArgs is hashParts for the values of the fields.
func (x *keyPlan) hashArgs(args []keyplan.Arg) (hash uint64) {
	for i, part := range x.parts {
		hash = combinePart(hash, i, part, part.Convert(args[i].Word), args[i].Text)
	}
	return hash
}

func combinePart(hash uint64, i int, part keyplan.PlainPart, word uint64, text string) uint64 {
	switch {
	case !part.Integer:
		return hashtable.CombineText(hash, text)
	case i == 0:
		return hashtable.Lead(word)
	}
	return hashtable.Combine(hash, word)
}

// onlyKey returns the key of a row in an index that is not on a slice, if the row has one. It is good
// until buffer is used again.
func (x *keyPlan) onlyKey(buffer *keyBuffer, row string) (key string, ok bool, err error) {
	switch {
	case x.omitZero:
	case x.form == integerKey:
		binary.BigEndian.PutUint64(buffer.word[:], x.word(x.integer(row)))
		return borrow.String(buffer.word[:x.Width]), true, nil
	case x.form == textKey:
		if key, ok := x.shortText(row); ok {
			return key, true, nil
		}
		if key := x.Text(row); len(key) <= schema.MaxKey {
			return key, true, nil
		}
	}
	if err := x.Entries(&buffer.Entries, row); err != nil || buffer.Len() == 0 {
		return "", false, err
	}
	return buffer.At(0), true, nil
}

// sameFields is SameFields, with a short way for a key at a fixed offset.
func (x *keyPlan) sameFields(a, b string) bool {
	if end := x.integerEnd; end != 0 {
		return a[end-x.Width:end] == b[end-x.Width:end]
	}
	if x.form == textKey {
		first, isShort := x.shortText(a)
		if second, alsoShort := x.shortText(b); isShort && alsoShort {
			return first == second
		}
	}
	return x.SameFields(a, b)
}

// holds reports whether v has an entry with this key.
func (x *keyPlan) holds(s *Scratch, v *version, key string) bool {
	switch {
	case v == nil:
		return false
	case x.Multi:
		return s.entriesOf(x, v).Has(key)
	}
	own, ok, _ := x.onlyKey(&s.probe, v.row()) // a stored row's keys are valid
	return ok && own == key
}

// A tableIndex maps keys to links. An entry goes in before its row is published and comes out after
// its row has let go of the key, so it is only a candidate, which readers check against the row.
type tableIndex struct {
	keyPlan
	hashed  *hashtable.Table // of a unique key; nil in an overlay, and beside the tree of a slice
	staged  *stagedKeys      // nil unless there is no tree
	entries index.Map        // the tree, if there is one; see entries.go
	ordered index.Ordered    // entries again
	stepper index.Stepper    // and again, if it is one
	loaded  bool             // the store has handed over the entries, so the open need not build them
	_       [cacheLine]byte

	// While these two are equal, no published row has an entry here that it does not hold.
	movesBegun, movesEnded atomic.Uint64
	_                      [cacheLine]byte
}

func newTableIndex(t *Table, plan keyPlan) *tableIndex {
	x := &tableIndex{keyPlan: plan}
	if index.Named(string(plan.Backend)).Ordered {
		x.use(index.New(string(plan.Backend), plan.Width))
	} else {
		x.staged = &stagedKeys{table: t}
	}
	if plan.Unique && !plan.Multi || x.staged != nil {
		x.hashed = hashtable.New()
	}
	return x
}

func (x *tableIndex) use(entries index.Map) {
	x.entries = entries
	x.ordered, _ = entries.(index.Ordered)
	x.stepper, _ = entries.(index.Stepper)
	x.notePrefixes()
}

func (t *Table) indexFull(x *tableIndex) error {
	return t.Errorf("index %s is %w: its backend has no room for another key", x.Name, errs.ErrTooLarge)
}

const stripeCount = 64

// A stripe is held by a single-row write to any of the unique keys that hash to it.
type stripe struct {
	sync.Mutex
	_ [cacheLine - 8]byte
}

func stripeNumber(hash uint64) uint64 { return hash % stripeCount }

// lockStripes takes a set of stripes in ascending order.
func (x *keyPlan) lockStripes(set uint64) {
	for ; set != 0; set &= set - 1 {
		x.stripes[bits.TrailingZeros64(set)].Lock()
	}
}

func (x *keyPlan) unlockStripes(set uint64) {
	for ; set != 0; set &= set - 1 {
		x.stripes[bits.TrailingZeros64(set)].Unlock()
	}
}
