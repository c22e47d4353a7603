package convert

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/internal/jsondiff"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

type operation uint8

const (
	keepValue       operation = iota
	widenNumber               // to a wider kind
	narrowNumber              // back again, if it fits
	unwrapValue               // *T to T, unless it is nil
	wrapValue                 // T to *T
	convertElements           // of a pointer, array or slice
	convertPairs              // of a map
	convertFields             // of a struct
	reformValue               // from a marshaler's bytes to the plain form
	marshalValue              // the other way round
	checkValue                // keep it, if the program reads all of it
)

// A conversion rewrites the bytes of one stored type as those of a declared type.
type conversion struct {
	op      operation
	from    *schema.Type
	shape   *rowcodec.Shape // of from
	to      *schema.Type
	result  *rowcodec.Shape // of the declared type
	at      place
	changes bool // the bytes differ
	checks  bool // it holds a checkValue
	loses   bool // a field of this struct is discarded

	key, elem *conversion
	stored    []*member // a struct's own members
	parts     []part    // one for each field of the declared struct
	lost      []*member // the stored members that are left to the migration
	reform    keyplan.Reform
	reader    keyplan.Reader
}

// A part is a field of the declared struct: fixed bytes, the conversion of a stored member, or fixed
// bytes and then an embedded struct of further parts.
type part struct {
	literal string

	conv   *conversion
	source *member
	to     []string // the declared path

	embedded *rowcodec.Shape
	parts    []part
}

// sourced returns the parts that convert a stored member, those of embedded structs too.
func sourced(parts []part) (all []part) {
	for _, p := range parts {
		if p.conv != nil {
			all = append(all, p)
		}
		all = append(all, sourced(p.parts)...)
	}
	return all
}

func (c *conversion) inner() []*conversion {
	if c == nil {
		return nil
	}
	all := []*conversion{c.key, c.elem}
	for _, p := range sourced(c.parts) {
		all = append(all, p.conv)
	}
	return slices.DeleteFunc(all, func(in *conversion) bool { return in == nil })
}

func (c *conversion) losesValues(seen map[*conversion]bool) bool {
	if seen[c] {
		return false
	}
	seen[c] = true
	return c.loses || slices.ContainsFunc(c.inner(), func(in *conversion) bool { return in.losesValues(seen) })
}

// A rewriter takes rows through steps.
type rewriter struct {
	step    *step
	out     []byte
	members []string // a stack: the stored members of the structs under way, by number
	err     error    // about a value
	finders map[*schema.Type]*jsondiff.Finder
}

// rewrite leaves zero each field that is new, or whose type only a migration can convert.
func (w *rewriter) rewrite(s *step, row string) (string, error) {
	if w.step = s; !s.row.changes && !s.row.checks {
		return row, nil
	}
	w.out, w.err = w.out[:0], nil
	w.value(s.row, row)
	if w.err != nil {
		return "", w.err
	}
	if !s.row.changes && string(w.out) == row {
		return row, nil
	}
	return checkSize(s.to, string(w.out))
}

// checkSize refuses a new row that has grown too long, or by new pointers too deep.
func checkSize(plan *keyplan.Plan, row string) (string, error) {
	if len(row) > schema.MaxRow {
		return "", fmt.Errorf("row is %w: in its new form it passes the limit of %d bytes", errs.ErrTooLarge, schema.MaxRow)
	}
	if err := plan.Validate(row); err != nil {
		return "", fmt.Errorf("row is %w: in its new form, %w", errs.ErrTooLarge, err)
	}
	return row, nil
}

// misfit is a value of a later release that an earlier one has no form for.
func misfit(at place, what string) error {
	return fmt.Errorf("%w: field %s holds %s: change it with the release that wrote it", errs.ErrSchema, at.full, what)
}

// overflows ends every loop early, so that a row which grows without bound is refused quickly.
func (w *rewriter) overflows() bool { return len(w.out) > schema.MaxRow }

// value converts the value that data starts with, and returns the rest.
func (w *rewriter) value(c *conversion, data string) string {
	if !c.changes && !c.checks {
		n := c.shape.LengthOf(data)
		w.out = append(w.out, data[:n]...)
		return data[n:]
	}
	switch c.op {
	case widenNumber:
		w.out = binary.LittleEndian.AppendUint64(w.out, widened(c.from.Kind, c.to.Kind, data))[:len(w.out)+c.to.Kind.Size()]
		return data[c.from.Kind.Size():]
	case narrowNumber:
		bits, fits := narrowed(c.from.Kind, c.to.Kind, data)
		if !fits {
			w.err = misfit(c.at, fmt.Sprintf("a number that does not fit this release's %v", c.to))
		}
		w.out = binary.LittleEndian.AppendUint64(w.out, bits)[:len(w.out)+c.to.Kind.Size()]
		return data[c.from.Kind.Size():]
	case unwrapValue:
		if data[0] == 0 {
			w.err = misfit(c.at, fmt.Sprintf("nil, which does not fit this release's %v", c.to))
			return data[1:]
		}
		return w.value(c.elem, data[1:])
	case wrapValue:
		w.out = append(w.out, 1)
		return w.value(c.elem, data)
	case convertFields:
		return w.fields(c, data)
	case checkValue:
		return w.opaque(c, data)
	case reformValue:
		content, _, rest := rowcodec.CutContent(c.from.Kind, data)
		value, err := c.reform(content)
		if err != nil {
			w.err = fmt.Errorf("%w: field %s: %v no longer takes a value that it stored: %w", errs.ErrSchema, c.at.full, c.from, err)
		}
		w.out = append(w.out, value...)
		return rest
	case marshalValue:
		return w.marshaled(c, data)
	}
	return w.elements(c, data)
}

// marshaled brings a value to the declared plain form, and then hands it to its type's marshaler.
func (w *rewriter) marshaled(c *conversion, data string) string {
	start := len(w.out)
	rest := w.value(c.elem, data)
	if w.err != nil || w.overflows() {
		return rest
	}
	value, err := c.reform(string(w.out[start:]))
	if err != nil {
		w.err = fmt.Errorf("%w: field %s holds a value that %v does not keep: %w", errs.ErrSchema, c.at.full, c.to, err)
	}
	w.out = append(w.out[:start], value...)
	return rest
}

func (w *rewriter) elements(c *conversion, data string) string {
	if c.from.Kind != schema.Array && data[0] == 0 {
		w.out = append(w.out, 0)
		return data[1:]
	}
	if c.from.Kind == schema.Pointer {
		w.out = append(w.out, 1)
		return w.value(c.elem, data[1:])
	}
	count, rest := c.shape.Elements(data)
	if c.from.Kind != schema.Array {
		w.out = binary.AppendUvarint(w.out, uint64(count)+1)
	}
	start := len(w.out)
	if c.op == convertPairs {
		rest = w.pairs(c, count, rest)
	} else {
		for i := 0; i < count && !w.overflows(); i++ {
			rest = w.value(c.elem, rest)
		}
	}
	if c.result.Framed && count > 0 {
		w.out = rowcodec.InsertLength(w.out, start)
	}
	return rest
}

func (w *rewriter) fields(c *conversion, data string) string {
	base := len(w.members)
	value, rest := c.shape.Cut(data)
	if isNil := w.pushMembers(c.shape, c.stored, value); isNil != nil {
		w.err, w.members = misfit(c.at.of(isNil), "nil, but this release has its fields"), w.members[:base]
		return rest
	}
	for _, m := range c.lost {
		w.step.ledger.note(m.Field, w.members[base+m.number])
	}
	w.build(c.result, c.parts, base)
	w.members = w.members[:base]
	return rest
}

// pushMembers pushes a parent before its children, which is the order of their numbers. It stops at an
// open member that is nil, and returns it.
func (w *rewriter) pushMembers(s *rowcodec.Shape, members []*member, data string) (isNil *member) {
	var buf [16]string
	for i, value := range s.AppendFields(buf[:0], data) {
		w.members = append(w.members, value)
		m := members[i]
		if m.behindPointer {
			if value[0] == 0 {
				return m
			}
			value = value[1:]
		}
		if m.open {
			if isNil := w.pushMembers(m.shape, m.children, value); isNil != nil {
				return isNil
			}
		}
	}
	return nil
}

func (w *rewriter) build(s *rowcodec.Shape, parts []part, base int) {
	var b rowcodec.StructBuilder
	b, w.out = s.StartStruct(w.out)
	for i := range parts {
		p := &parts[i]
		w.out = append(w.out, p.literal...)
		switch {
		case p.embedded != nil:
			w.build(p.embedded, p.parts, base)
		case p.conv != nil:
			w.value(p.conv, w.members[base+p.source.number])
		}
		if w.overflows() {
			return // before a sparse struct can shrink the row back under the limit
		}
		w.out = b.EndField(w.out)
	}
	w.out = b.End(w.out)
}

// pairs converts a map's content and puts it back in the order of its bytes.
func (w *rewriter) pairs(c *conversion, count int, data string) string {
	start := len(w.out)
	type extent struct{ start, end int }
	var pairs []extent
	for range count {
		from := len(w.out) - start
		data = w.value(c.key, data)
		if w.overflows() {
			return ""
		}
		data = w.value(c.elem, data)
		if w.overflows() {
			return ""
		}
		pairs = append(pairs, extent{from, len(w.out) - start})
	}
	unsorted := bytes.Clone(w.out[start:])
	slices.SortFunc(pairs, func(a, b extent) int { return bytes.Compare(unsorted[a.start:a.end], unsorted[b.start:b.end]) })
	w.out = w.out[:start]
	for _, p := range pairs {
		w.out = append(w.out, unsorted[p.start:p.end]...)
	}
	return data
}
