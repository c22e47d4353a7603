package keyplan

import (
	"strings"

	"github.com/worktable/worktable/persist/schema"
)

// A PlainPart is one field of a key that is an integer, a string or an array of bytes, with nothing done to it.
type PlainPart struct {
	Width           int // 0 for a string
	Integer, Signed bool
}

// PlainParts describes a unique key of several such fields, and returns nil for any other. Go's == on
// those fields then agrees with the index.
func (x *IndexPlan) PlainParts() (parts []PlainPart) {
	if !x.Unique || x.Multi || x.OmitZero || len(x.parts) < 2 || len(x.parts) != len(x.fields) {
		return nil
	}
	for i := range x.parts {
		f := &x.parts[i]
		integer := f.kind.Signed() || f.kind.Unsigned()
		if !f.asStored() || !integer && f.class != arrayKey && f.kind != schema.String {
			return nil
		}
		parts = append(parts, PlainPart{f.width, integer, f.kind.Signed()})
	}
	return parts
}

// Convert returns the low bytes of word as an integer of the part's type, converted to uint64 as Go would.
func (p PlainPart) Convert(word uint64) uint64 {
	unused := uint(64-8*p.Width) & 63
	if p.Signed {
		return uint64(int64(word<<unused) >> unused)
	}
	return word << unused >> unused
}

// Cut takes the part off the start of a key, and returns its value. An integer is converted to uint64 as Go would.
func (p PlainPart) Cut(key string, last bool) (word uint64, text, rest string) {
	switch {
	case p.Integer:
		word = bigEndian(key, p.Width)
		if p.Signed {
			word -= 1 << (8*p.Width - 1)
		}
		return word, "", key[p.Width:]
	case p.Width > 0:
		return 0, key[:p.Width], key[p.Width:]
	case last:
		return 0, key, ""
	}
	text, rest, _ = strings.Cut(key, "\x00\x00")
	return 0, strings.ReplaceAll(text, "\x00\xff", "\x00"), rest
}
