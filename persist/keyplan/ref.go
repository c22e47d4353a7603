package keyplan

import (
	"errors"
	"slices"
) // compileReference works out the primary key that an index with Ref refers to. It has the index's own
// parts, folded alike, and differs only in what nil, direction and the end of the key add.
func (x *IndexPlan) compileReference() error {
	if x.Ref == "" {
		if x.Cascade {
			return errors.New("it cascades, but refers to no table")
		}
		return nil
	}
	x.target = slices.Clone(x.parts)
	for i := range x.target {
		f := &x.target[i]
		f.marked, f.bare, f.desc = false, false, slices.Contains(x.RefDesc, i)
	}
	endKey(x.target)
	return nil
}

// Target returns the primary tree key, in the table Ref, that an entry refers to. An entry that is
// zero, or nil in any part, refers to nothing. The key may share the entry's memory.
func (x *IndexPlan) Target(entry string) (primaryKey string, ok bool) {
	var buf [64]byte
	key, ok := appendRecoded(buf[:0], entry, x.parts, x.target)
	if !ok {
		return "", false
	}
	if len(key) <= len(entry) && entry[:len(key)] == string(key) {
		return entry[:len(key)], true
	}
	return string(key), true
}

// Referrers returns the entries whose Target is primaryKey. Single holds of them in a unique index.
func (x *IndexPlan) Referrers(primaryKey string) (b Bounds) {
	var buf [64]byte
	key, ok := appendRecoded(buf[:0], primaryKey, x.target, x.parts)
	b.compare(Eq, string(key), x.parts[len(x.parts)-1].bare)
	b.field, b.Empty = len(x.fields), !ok
	return b
}

// appendRecoded reads a key as one run of parts, and appends it as another.
func appendRecoded(out []byte, key string, from, to []keyPart) (_ []byte, refers bool) {
	for i := range from {
		a, rest, ok := from[i].cut(key)
		if !ok || a.Nil {
			return nil, false
		}
		refers = refers || !from[i].isZero(&a)
		out, key = to[i].append(out, &a), rest
	}
	return out, refers
}
