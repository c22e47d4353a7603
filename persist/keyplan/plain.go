package keyplan

import (
	"encoding/binary"
	"slices"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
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

// verbatimParts returns all the parts of an entry if every row has just one, and each part goes into it as it is.
func (x *IndexPlan) verbatimParts() []keyPart {
	parts := x.parts
	if x.primary != nil {
		parts = slices.Concat(parts, x.primary.parts)
	}
	if x.Multi || x.OmitZero || slices.ContainsFunc(parts, func(f keyPart) bool { return !f.verbatim || f.optional }) {
		return nil
	}
	return parts
}

// fillVerbatim is Entries for such an index. It gives up on an entry that may be too long.
func (x *IndexPlan) fillVerbatim(out *Entries, row string) bool {
	out.keys = out.keys[:0]
	for i := range x.verbatim {
		f := &x.verbatim[i]
		if data := f.locate(row); f.class <= signedKey {
			out.keys = binary.BigEndian.AppendUint64(out.keys, f.word(rowcodec.LittleEndian(data, f.width)))
			out.keys = out.keys[:len(out.keys)-8+f.width]
		} else {
			out.keys = f.appendVerbatim(out.keys, data)
		}
	}
	out.spans = out.spans[:0]
	out.spans = append(out.spans, span{0, len(out.keys)})
	return len(out.keys) <= schema.MaxKey
}

// appendVerbatim appends the array or the text that data starts with.
func (f *keyPart) appendVerbatim(key []byte, data string) []byte {
	if f.class == arrayKey {
		return append(key, data[:f.width]...)
	}
	text, _ := f.text(data)
	if f.unescaped {
		return append(key, text...)
	}
	return append(f.appendText(key, text), 0, 0)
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
