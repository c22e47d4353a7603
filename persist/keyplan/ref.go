package keyplan

import (
	"cmp"
	"errors"
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// compileReference works out the primary key that an index with Ref refers to. It has the parts of the
// index's referring fields, folded alike, and differs only in what nil, direction and the end of the key add.
func (x *IndexPlan) compileReference() error {
	if x.Ref == "" {
		if x.Cascade || x.RefFields != 0 {
			return errors.New("it has options of a reference, but refers to no table")
		}
		return nil
	}
	if x.RefFields < 0 || x.RefFields >= len(x.fields) || x.RefFields > 0 && x.Backend == schema.Hash {
		return errors.New("its reference is not on the leading fields of an ordered index")
	}
	end := x.fields[x.referringFields()-1].end
	// A row without an entry could not be found when its target is deleted.
	canOmit := func(f keyPart) bool { return f.inElement || f.optional && (!f.marked || f.needs != nil) }
	if !x.isPrimary && slices.ContainsFunc(x.parts[end:], canOmit) {
		return errors.New("a later field can leave a row out, so ref= needs an index of its own")
	}
	x.target = slices.Clone(x.parts[:end])
	for i := range x.target {
		f := &x.target[i]
		f.marked, f.unescaped, f.desc = false, false, slices.Contains(x.RefDesc, i)
		if i < len(x.RefKinds) && f.kind != x.RefKinds[i] {
			if !isInteger(f.kind) || !isInteger(x.RefKinds[i]) {
				return errors.New("it refers to a key of another type")
			}
			f.classify(&schema.Type{Kind: x.RefKinds[i]})
		}
	}
	endKey(x.target)
	return nil
}

func isInteger(kind schema.Kind) bool { return kind.Signed() || kind.Unsigned() }

// RefKindsFor returns the RefKinds with which the index refers to a primary key. They are nil if it needs none.
func (x *IndexPlan) RefKindsFor(primary *IndexPlan) (kinds []schema.Kind) {
	if len(x.target) != len(primary.parts) {
		return nil
	}
	differs := false
	for i := range x.target {
		kind := x.parts[i].kind
		if theirs := primary.parts[i].kind; theirs != kind && isInteger(kind) && isInteger(theirs) {
			kind, differs = theirs, true
		}
		kinds = append(kinds, kind)
	}
	if !differs {
		return nil
	}
	return kinds
}

// holds reports whether an integer part has room for the value of another.
func (f *keyPart) holds(from *keyPart, word uint64) bool {
	if int64(word) < 0 && f.class != from.class {
		return false
	}
	if f.class == signedKey {
		return int64(word)<<f.unusedBits()>>f.unusedBits() == int64(word)
	}
	return word<<f.unusedBits()>>f.unusedBits() == word
}

func (x *IndexPlan) referringFields() int { return cmp.Or(x.RefFields, len(x.fields)) }

// Target returns the primary tree key, in the table Ref, that an entry refers to. An entry refers to
// nothing if any part is nil, or if every part is a zero that could not be nil. The key may share the
// entry's memory.
func (x *IndexPlan) Target(entry string) (primaryKey string, ok bool) {
	var buf [64]byte
	key, ok := appendRecoded(buf[:0], entry, x.parts[:len(x.target)], x.target)
	if !ok {
		return "", false
	}
	if len(key) <= len(entry) && entry[:len(key)] == string(key) {
		return entry[:len(key)], true
	}
	return string(key), true
}

// Referrers returns the entries whose Target is primaryKey, as Eq on each referring field would.
func (x *IndexPlan) Referrers(primaryKey string) (b Bounds) {
	var buf [64]byte
	key, ok := appendRecoded(buf[:0], primaryKey, x.target, x.parts)
	b.compare(Eq, string(key), x.parts[len(x.target)-1].unescaped)
	b.field, b.Empty = x.referringFields(), !ok
	return b
}

// appendRecoded reads a key as one run of parts, and appends it as another.
func appendRecoded(out []byte, key string, from, to []keyPart) (_ []byte, refers bool) {
	for i := range from {
		a, rest, ok := from[i].cut(key)
		if !ok || a.Nil || from[i].kind != to[i].kind && !to[i].holds(&from[i], a.Word) {
			return nil, false
		}
		refers = refers || from[i].nullable || !from[i].isZero(&a)
		out, key = to[i].append(out, &a), rest
	}
	return out, refers
}
