package schema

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
			key, size = appendWord(key, f.word(littleEndian(data, f.width)), f.width), size+f.width
			continue
		}
		text, _ := f.text(data)
		if size += len(text); size > MaxKey {
			return key, false
		}
		if f.bare {
			key = append(key, text...)
		} else {
			key = append(f.appendText(key, text), 0, 0)
		}
	}
	return key, size <= MaxKey
}
