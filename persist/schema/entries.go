package schema

import (
	"bytes"
	"fmt"
	"slices"
	"sort"
	"unsafe"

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
	key := e.keys[e.spans[i].start:e.spans[i].end]
	return unsafe.String(unsafe.SliceData(key), len(key))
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
	if x.plain {
		key, ok := x.appendPlain(out.keys[:0], row)
		if ok && x.primary != nil {
			key, ok = x.primary.appendPlain(key, row)
		}
		if ok {
			out.keys, out.spans = key, append(out.spans[:0], span{0, len(key)})
			return nil
		}
	}
	return x.anyEntries(out, row)
}

func (x *IndexPlan) anyEntries(out *Entries, row string) error {
	out.Reset()
	// Each field is found once, however many entries the row has.
	var buf [4]string
	values := x.locate(buf[:0], row)
	if x.primary != nil {
		values = x.primary.locate(values, row)
	}
	if !x.Multi {
		return x.addEntry(out, values)
	}
	slice := slices.IndexFunc(x.fields, func(f keyField) bool { return f.element != nil })
	f, data := &x.fields[slice], values[slice]
	count, n := Uvarint(data)
	compare := func(a, b span) int { return bytes.Compare(out.keys[a.start:a.end], out.keys[b.start:b.end]) }
	var seen map[string]bool // a long slice of few values must not cost an entry per element
	if count > 64 {
		seen = map[string]bool{}
	}
	for range max(count, 1) - 1 {
		element := data[n : n+f.element.lengthOf(data[n:])]
		n += len(element)
		if len(element) <= f.pointers || seen[element] {
			continue
		}
		if seen != nil {
			seen[element] = true
		}
		values[slice] = element[f.pointers:]
		if err := x.addEntry(out, values); err != nil {
			return err
		}
	}
	slices.SortFunc(out.spans, compare)
	out.spans = slices.CompactFunc(out.spans, func(a, b span) bool { return compare(a, b) == 0 })
	return nil
}

func (x *IndexPlan) locate(values []string, row string) []string {
	for i := range x.fields {
		values = append(values, x.fields[i].locate(row))
	}
	return values
}

func (x *IndexPlan) addEntry(out *Entries, values []string) error {
	start := len(out.keys)
	keys, present, err := x.appendKey(out.keys, values)
	if present && x.primary != nil {
		keys, present, err = x.primary.appendKey(keys, values[len(x.fields):])
	}
	if present {
		out.keys, out.spans = keys, append(out.spans, span{start, len(keys)})
	}
	return err
}

// appendKey appends the index's own fields, given where each one's value starts.
func (x *IndexPlan) appendKey(key []byte, values []string) (_ []byte, present bool, _ error) {
	var a Arg
	size, nan, omit := 0, false, x.OmitZero
	for i := range x.fields {
		f := &x.fields[i]
		if values[i] == "" {
			return nil, false, nil
		}
		f.read(&a, values[i])
		nan = nan || f.isNaN(&a)
		omit = omit && f.isZero(&a)
		if size += f.size(&a); size <= MaxKey {
			key = f.append(key, &a)
		}
	}
	if nan || size > MaxKey {
		return nil, false, x.badKey(nan, size)
	}
	return key, !omit, nil
}

// AppendKey appends the tree key that a value for each field makes in a unique index.
func (x *IndexPlan) AppendKey(key []byte, args []Arg) ([]byte, error) {
	size := 0
	for i := range args {
		f, a := &x.fields[i], &args[i]
		if size += f.size(a); f.isNaN(a) || size > MaxKey {
			return key, x.badKey(f.isNaN(a), size)
		}
		key = f.append(key, a)
	}
	return key, nil
}

func (x *IndexPlan) badKey(nan bool, size int) error {
	if nan {
		return fmt.Errorf("table %s, index %s: %w: NaN has no place in the order", x.table, x.Name, errs.ErrInvalidKey)
	}
	return fmt.Errorf("table %s, index %s: key is %w: %d bytes, and the limit is %d", x.table, x.Name, errs.ErrTooLarge, size, MaxKey)
}

// SameFields reports whether two rows hold the same bytes in the index's own fields. If they do,
// and their primary keys are equal, so are their entries.
func (x *IndexPlan) SameFields(a, b string) bool {
	for i := range x.fields {
		if f := &x.fields[i]; f.encoded(a) != f.encoded(b) {
			return false
		}
	}
	return true
}

// Integer returns the field of an index on one integer, converted to uint64 as Go would.
func (x *IndexPlan) Integer(row string) uint64 {
	f := &x.fields[0]
	v := littleEndian(f.locate(row), f.width)
	if unused := uint(64-8*f.width) & 63; f.class == signedKey {
		return uint64(int64(v<<unused) >> unused)
	}
	return v
}

// Word returns the key of v in an index on one integer, aligned to the left.
func (x *IndexPlan) Word(v uint64) uint64 { return x.fields[0].word(v) }

// Text returns the field of an index on one string.
func (x *IndexPlan) Text(row string) string {
	f := &x.fields[0]
	text, _ := f.text(f.locate(row))
	return text
}
