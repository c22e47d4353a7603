package keyplan

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/borrow"
	"github.com/worktable/worktable/wal/errs"
)

// Entries holds the tree keys of one row in one index. The zero value is ready for use, and its
// memory is reused from row to row.
type Entries struct {
	keys  []byte
	spans []span
}

type span struct{ start, end int }

// Len returns the number of keys.
func (e *Entries) Len() int { return len(e.spans) }

// At returns key i. The string shares e's buffer, which saves a copy per key and is sound as long
// as the caller drops it before e is filled again.
func (e *Entries) At(i int) string {
	return borrow.String(e.keys[e.spans[i].start:e.spans[i].end])
}

// Search returns how many of the keys are below key.
func (e *Entries) Search(key string) int {
	return sort.Search(len(e.spans), func(i int) bool { return e.At(i) >= key })
}

// Has reports whether key is one of the keys.
func (e *Entries) Has(key string) bool {
	if len(e.spans) <= 1 {
		return len(e.spans) == 1 && e.At(0) == key
	}
	i := e.Search(key)
	return i < len(e.spans) && e.At(i) == key
}

// Reset empties e.
func (e *Entries) Reset() { e.keys, e.spans = e.keys[:0], e.spans[:0] }

// Entries fills out with the row's tree keys, sorted and distinct. A non-unique index's keys end in
// the primary key.
func (x *IndexPlan) Entries(out *Entries, row string) error {
	if x.verbatim != nil && len(row) <= schema.MaxKey && x.fillVerbatim(out, row) {
		return nil
	}
	out.Reset()
	if !x.Multi {
		return x.addEntry(out, row, nil)
	}
	if _, err := x.addElements(out, row, nil); err != nil || len(out.spans) < 2 {
		return err
	}
	compare := func(a, b span) int { return bytes.Compare(out.keys[a.start:a.end], out.keys[b.start:b.end]) }
	slices.SortFunc(out.spans, compare)
	out.spans = slices.CompactFunc(out.spans, func(a, b span) bool { return compare(a, b) == 0 })
	return nil
}

// AnyEntry reports whether found is true of any of a row's tree keys. It builds them in buffer, one at a time and
// in no order. A key that is invalid ends the search.
func (x *IndexPlan) AnyEntry(buffer *Entries, row string, found func(key string) bool) bool {
	buffer.Reset()
	if !x.Multi {
		return x.addEntry(buffer, row, nil) == nil && buffer.Len() > 0 && found(buffer.At(0))
	}
	stopped, _ := x.addElements(buffer, row, found)
	return stopped
}

// locate fills in the values of the parts that lie in an element, or of those that do not. It
// reports whether they make an entry.
func (x *IndexPlan) locate(values []string, data string, inElement bool) (ok bool) {
	for i := range x.parts {
		if f := &x.parts[i]; f.inElement == inElement {
			values[i], ok = f.value(data)
			if !ok {
				return false
			}
		}
	}
	return true
}

// addElements adds an entry for each element of the row's collection. If it is given stop, it stops at the first
// one of which that is true.
func (x *IndexPlan) addElements(out *Entries, row string, stop func(key string) bool) (stopped bool, err error) {
	// What is not in an element is found once, however many entries the row has.
	var buf [8]string
	values := append(buf[:0], make([]string, len(x.parts))...)
	if !x.locate(values, row, false) {
		return false, nil
	}
	if x.primary != nil {
		values = append(values, make([]string, len(x.primary.parts))...)
		x.primary.locate(values[len(x.parts):], row, false)
	}
	add := func() bool {
		n := out.Len()
		err = x.addEntry(out, "", values)
		stopped = stop != nil && out.Len() > n && stop(out.At(n))
		return err == nil && !stopped
	}
	count, rest := 0, x.collection.locate(row)
	if rest != "" {
		count, rest = x.collection.shape.Elements(rest)
	}
	if count == 0 && x.KeepEmpty && x.collection.applies(row) {
		add() // with nil for the parts in an element
	}
	var seen map[string]bool // a long slice of few values must not cost an entry per element
	if count > 64 {
		seen = map[string]bool{}
	}
	for range count {
		var element string
		element, rest = x.collection.cut(rest)
		if seen != nil && seen[element] || !x.locate(values, element, true) {
			continue
		}
		if seen != nil {
			seen[element] = true
		}
		if !add() {
			break
		}
	}
	return stopped, err
}

// addEntry adds one entry, unless the row has none. Its arguments are those of appendKey.
func (x *IndexPlan) addEntry(out *Entries, row string, values []string) error {
	start := len(out.keys)
	keys, present, err := x.appendKey(out.keys, row, values)
	if present && x.primary != nil {
		keys, present, err = x.primary.appendKey(keys, row, values[min(len(values), len(x.parts)):])
	}
	if present {
		out.keys, out.spans = keys, append(out.spans, span{start, len(keys)})
	}
	return err
}

// appendKey appends the index's own parts. It is the one place where a row becomes a key. It finds each part in
// the row, unless it is given where each one's value starts.
func (x *IndexPlan) appendKey(key []byte, row string, values []string) (_ []byte, present bool, _ error) {
	size, omit, unordered := 0, x.OmitZero, ""
	for i := range x.parts {
		f := &x.parts[i]
		var data string
		if len(values) > 0 {
			data = values[i]
		} else if !f.optional {
			data = f.locate(row)
		} else if data, present = f.value(row); !present {
			return nil, false, x.errIfPrimary()
		}
		// Most parts are integers or texts that go into the key as they are, and need no Arg.
		switch verbatim := f.verbatim && !omit && data != ""; {
		case verbatim && f.class <= signedKey:
			key, size = appendWord(key, f.word(rowcodec.LittleEndian(data, f.width)), f.width), size+f.width
		case verbatim && f.class == arrayKey:
			key, size = append(key, data[:f.width]...), size+f.width
		case verbatim:
			text, _ := f.text(data)
			if size += len(text); size > schema.MaxKey {
				continue
			}
			if f.unescaped {
				key = append(key, text...)
			} else {
				key = append(f.appendText(key, text), 0, 0)
			}
		default:
			var a Arg
			f.read(&a, data)
			unordered, omit = cmp.Or(unordered, f.unordered(&a)), omit && f.isZero(&a)
			if size += f.size(&a); size <= schema.MaxKey && unordered == "" {
				key = f.append(key, &a)
			}
		}
	}
	switch {
	case unordered != "":
		return nil, false, x.errUnordered(unordered)
	case size > schema.MaxKey:
		return nil, false, x.errTooLarge(size)
	}
	return key, !omit, nil
}

// errIfPrimary is for a row that a nil leaves out of the index.
func (x *IndexPlan) errIfPrimary() error {
	if x.isPrimary {
		return x.errInvalid("the primary key is nil")
	}
	return nil
}

// AppendKey appends the tree key that a value for each field makes in a unique index. A struct may
// also be given part by part, which saves packing it; then every struct must be.
func (x *IndexPlan) AppendKey(key []byte, args []Arg) ([]byte, error) {
	isPacked := len(args) == len(x.fields) && len(args) < len(x.parts)
	size, parts := 0, x.parts
	for i := range args {
		// The parts go into no slice, which would move every caller's key to the heap.
		count, a, packed := 1, args[i], args[i].Text
		if isPacked {
			count = x.fields[i].end - x.fields[i].start
		}
		for j := range count {
			if count > 1 && !args[i].Nil {
				a, packed = cutPart(packed)
			}
			f := &parts[j]
			if what := f.unordered(&a); what != "" {
				return key, x.errUnordered(what)
			}
			size += f.size(&a)
			if size > schema.MaxKey {
				return key, x.errTooLarge(size)
			}
			key = f.append(key, &a)
		}
		parts = parts[count:]
	}
	return key, nil
}

func (x *IndexPlan) errUnordered(what string) error {
	return x.errInvalid(what + " has no place in the order")
}

func (x *IndexPlan) errInvalid(problem string) error {
	return fmt.Errorf("table %s, index %s: %w: %s", x.table, x.Name, errs.ErrInvalidKey, problem)
}

func (x *IndexPlan) errTooLarge(size int) error {
	return fmt.Errorf("table %s, index %s: key is %w: %d bytes, and the limit is %d", x.table, x.Name, errs.ErrTooLarge, size, schema.MaxKey)
}

// SameFields reports whether two rows hold the same bytes in the index's own fields. If they do,
// and their primary keys are equal, so are their entries.
func (x *IndexPlan) SameFields(a, b string) bool {
	for i := range x.parts {
		f := &x.parts[i]
		switch {
		case f.inElement:
		case !f.optional:
			if f.encoded(f.locate(a)) != f.encoded(f.locate(b)) {
				return false
			}
		default:
			first, firstCounts := f.value(a)
			second, secondCounts := f.value(b)
			if firstCounts != secondCounts || f.encoded(first) != f.encoded(second) {
				return false
			}
		}
	}
	return !x.Multi || x.collection.encoded(a) == x.collection.encoded(b) && x.collection.applies(a) == x.collection.applies(b)
}

// Integer returns the field of an index on one integer, converted to uint64 as Go would.
func (x *IndexPlan) Integer(row string) uint64 {
	f := &x.parts[0]
	v := rowcodec.LittleEndian(f.locate(row), f.width)
	if unused := f.unusedBits(); f.class == signedKey {
		return uint64(int64(v<<unused) >> unused)
	}
	return v
}

// Word returns the key of v in an index that is PlainInteger, aligned to the left.
func (x *IndexPlan) Word(v uint64) uint64 { return x.parts[0].word(v) }

// Text returns the field of an index on one string or array of bytes.
func (x *IndexPlan) Text(row string) string {
	f := &x.parts[0]
	if x.PlainArray {
		return f.locate(row)[:f.width]
	}
	text, _ := f.text(f.locate(row))
	return text
}
