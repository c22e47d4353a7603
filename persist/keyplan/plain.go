package keyplan

import (
	"github.com/worktable/worktable/persist/rowcodec"
)

// isPlain reports whether the index has only integers and strings that every row has.
func (x *IndexPlan) isPlain() bool {
	for i := range x.parts {
		if f := &x.parts[i]; !f.asStored() || f.class > signedKey && f.class != textKey {
			return false
		}
	}
	return !x.OmitZero && (x.primary == nil || x.primary.plain)
}

// FixedOffset returns where the field of an index that is PlainInteger, PlainString or PlainArray starts, if
// that is the same in every row.
func (x *IndexPlan) FixedOffset() (offset int, ok bool) {
	return x.parts[0].offset, len(x.parts[0].hops) == 0
}

// Matches is a quick way to see that a row has the key that args make. It knows only keys of integers and
// strings that every row has, and says no to any other.
func (x *IndexPlan) Matches(row string, args []Arg) bool {
	if !x.plain || len(args) != len(x.parts) {
		return false
	}
	for i := range args {
		f := &x.parts[i]
		data := f.locate(row)
		if f.class != textKey {
			if f.word(rowcodec.LittleEndian(data, f.width)) != f.word(args[i].Word) {
				return false
			}
		} else if text, _ := f.text(data); text != args[i].Text {
			return false
		}
	}
	return true
}
