package keyplan

import (
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// Most keys are made of integers and strings that every row has. These take a short way, which
// matters because each insert and delete works out a key for every index.

// isPlain reports whether appendPlain serves the index.
func (x *IndexPlan) isPlain() bool {
	for i := range x.parts {
		if f := &x.parts[i]; !f.asStored() || f.class > signedKey && f.class != textKey {
			return false
		}
	}
	return !x.OmitZero && (x.primary == nil || x.primary.plain)
}

// appendPlain appends the index's own fields, unless they are too long.
func (x *IndexPlan) appendPlain(key []byte, row string) (_ []byte, ok bool) {
	size := 0
	for i := range x.parts {
		f := &x.parts[i]
		data := f.locate(row)
		if f.class != textKey {
			key, size = appendWord(key, f.word(rowcodec.LittleEndian(data, f.width)), f.width), size+f.width
			continue
		}
		text, _ := f.text(data)
		size += len(text)
		if size > schema.MaxKey {
			return key, false
		}
		if f.bare {
			key = append(key, text...)
		} else {
			key = append(f.appendText(key, text), 0, 0)
		}
	}
	return key, size <= schema.MaxKey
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
