package convert

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

type operation uint8

const (
	keepValue       operation = iota
	widenNumber               // to a wider kind
	wrapValue                 // T to *T
	convertElements           // of a pointer, array or slice
	convertPairs              // of a map
	convertFields             // of a struct
	reformValue               // from a marshaler's bytes to a struct's
)

// A conversion rewrites the bytes of one stored type as those of a declared type.
type conversion struct {
	op      operation
	from    *schema.Type
	shape   *rowcodec.Shape // of from
	to      schema.Kind
	result  *rowcodec.Shape // of the declared type
	changes bool            // otherwise the bytes are copied
	loses   bool            // a field of this struct is discarded

	key, elem *conversion
	stored    []*member // a struct's own members
	parts     []part    // one for each field of the declared struct
	reform    keyplan.Reform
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

// carried returns the parts that convert a stored member, those of embedded structs too.
func carried(parts []part) (all []part) {
	for _, p := range parts {
		if p.conv != nil {
			all = append(all, p)
		}
		all = append(all, carried(p.parts)...)
	}
	return all
}

func (c *conversion) inner() []*conversion {
	all := []*conversion{c.key, c.elem}
	for _, p := range carried(c.parts) {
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

// source returns the stored path and the conversion behind a declared field, or nil for a new one.
func (c *conversion) source(path []string) ([]string, *conversion) {
	if len(path) == 0 {
		return nil, c
	}
	if c.key != nil { // the path ends in MapKey or MapValue
		if path[0] == schema.MapKey {
			return path, c.key
		}
		return path, c.elem
	}
	if c.elem != nil {
		return c.elem.source(path)
	}
	for _, p := range carried(c.parts) {
		if len(p.to) <= len(path) && slices.Equal(p.to, path[:len(p.to)]) {
			rest, conv := p.conv.source(path[len(p.to):])
			return slices.Concat(p.source.path, rest), conv
		}
	}
	return nil, nil
}

// A Converter rewrites rows for a change. It reuses its memory, so each goroutine needs its own.
type Converter struct {
	change  *Change
	out     []byte
	members []string // a stack: the stored members of the structs under way, by number
	err     error    // of a reform
}

// Converter returns a new converter.
func (c *Change) Converter() *Converter { return &Converter{change: c} }

// Convert returns a valid stored row in the declared form. Values follow their names; a field that
// is new, or whose type only a migration can convert, is zero. The error is an ErrTooLarge,
// or an ErrSchema if a type no longer reads what its marshaler stored.
func (v *Converter) Convert(row string) (string, error) {
	row, err := v.convertFields(row)
	if err != nil || !v.change.recomputes {
		return row, err
	}
	return v.change.To.Recompute(row)
}

func (v *Converter) convertFields(row string) (string, error) {
	c := v.change
	if !c.row.changes {
		return row, nil
	}
	v.out, v.err = v.out[:0], nil
	v.value(c.row, row)
	if v.err != nil {
		return "", v.err
	}
	if v.overflows() {
		return "", fmt.Errorf("row is %w: in its new form it passes the limit of %d bytes", errs.ErrTooLarge, schema.MaxRow)
	}
	converted := string(v.out)
	if err := c.To.Validate(converted); err != nil { // new pointers can take it past MaxDepth
		return "", fmt.Errorf("row is %w: in its new form, %w", errs.ErrTooLarge, err)
	}
	return converted, nil
}

// overflows ends every loop early, so that a row which grows without bound is refused quickly.
func (v *Converter) overflows() bool { return len(v.out) > schema.MaxRow }

// value converts the value that data starts with, and returns the rest.
func (v *Converter) value(c *conversion, data string) string {
	if !c.changes {
		n := c.shape.LengthOf(data)
		v.out = append(v.out, data[:n]...)
		return data[n:]
	}
	switch c.op {
	case widenNumber:
		v.out = binary.LittleEndian.AppendUint64(v.out, widened(c.from.Kind, c.to, data))[:len(v.out)+c.to.Size()]
		return data[c.from.Kind.Size():]
	case wrapValue:
		v.out = append(v.out, 1)
		return v.value(c.elem, data)
	case convertFields:
		return v.fields(c, data)
	case reformValue:
		content, _, rest := rowcodec.CutContent(c.from.Kind, data)
		value, err := c.reform(content)
		if err != nil {
			v.err = fmt.Errorf("%w: %v no longer takes a value that it stored: %w", errs.ErrSchema, c.from, err)
		}
		v.out = append(v.out, value...)
		return rest
	}
	return v.elements(c, data)
}

func (v *Converter) elements(c *conversion, data string) string {
	if c.from.Kind != schema.Array && data[0] == 0 {
		v.out = append(v.out, 0)
		return data[1:]
	}
	if c.from.Kind == schema.Pointer {
		v.out = append(v.out, 1)
		return v.value(c.elem, data[1:])
	}
	count, rest := c.shape.Elements(data)
	if c.from.Kind != schema.Array {
		v.out = binary.AppendUvarint(v.out, uint64(count)+1)
	}
	start := len(v.out)
	if c.op == convertPairs {
		rest = v.pairs(c, count, rest)
	} else {
		for i := 0; i < count && !v.overflows(); i++ {
			rest = v.value(c.elem, rest)
		}
	}
	if c.result.Framed && count > 0 {
		v.out = rowcodec.InsertLength(v.out, start)
	}
	return rest
}

func (v *Converter) fields(c *conversion, data string) string {
	base := len(v.members)
	value, rest := c.shape.Cut(data)
	v.pushMembers(c.shape, c.stored, value)
	v.build(c.result, c.parts, base)
	v.members = v.members[:base]
	return rest
}

// pushMembers pushes a parent before its children, which is the order of their numbers.
func (v *Converter) pushMembers(s *rowcodec.Shape, members []*member, data string) {
	var buf [16]string
	for i, value := range s.AppendFields(buf[:0], data) {
		v.members = append(v.members, value)
		if m := members[i]; m.open {
			v.pushMembers(m.shape, m.children, value)
		}
	}
}

func (v *Converter) build(s *rowcodec.Shape, parts []part, base int) {
	var b rowcodec.StructBuilder
	b, v.out = s.StartStruct(v.out)
	for i := range parts {
		p := &parts[i]
		v.out = append(v.out, p.literal...)
		switch {
		case p.embedded != nil:
			v.build(p.embedded, p.parts, base)
		case p.conv != nil:
			v.value(p.conv, v.members[base+p.source.number])
		}
		if v.overflows() {
			return // before a sparse struct can shrink the row back under the limit
		}
		v.out = b.EndField(v.out)
	}
	v.out = b.End(v.out)
}

// pairs converts a map's content and puts it back in the order of its bytes.
func (v *Converter) pairs(c *conversion, count int, data string) string {
	start := len(v.out)
	type extent struct{ start, end int }
	var pairs []extent
	for range count {
		from := len(v.out) - start
		data = v.value(c.key, data)
		if v.overflows() {
			return ""
		}
		data = v.value(c.elem, data)
		if v.overflows() {
			return ""
		}
		pairs = append(pairs, extent{from, len(v.out) - start})
	}
	unsorted := bytes.Clone(v.out[start:])
	slices.SortFunc(pairs, func(a, b extent) int { return bytes.Compare(unsorted[a.start:a.end], unsorted[b.start:b.end]) })
	v.out = v.out[:start]
	for _, p := range pairs {
		v.out = append(v.out, unsorted[p.start:p.end]...)
	}
	return data
}

// widened returns the bits of the number that data starts with, in a wider kind.
func widened(from, to schema.Kind, data string) uint64 {
	n := int64(rowcodec.LittleEndian(data, from.Size())) // from is at most 32 bits wide
	if from.Signed() {
		n = rowcodec.SignedOf(data, from.Size())
	}
	switch {
	case from == schema.Float32:
		return math.Float64bits(float64(math.Float32frombits(uint32(n))))
	case to == schema.Float64:
		return math.Float64bits(float64(n))
	case to == schema.Float32:
		return uint64(math.Float32bits(float32(n)))
	default:
		return uint64(n)
	}
}
