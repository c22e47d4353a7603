package schema

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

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
)

// A conversion rewrites the bytes of one stored type as those of a declared type.
type conversion struct {
	op      operation
	from    *Type
	shape   *shape // of from
	to      Kind
	changes bool // otherwise the bytes are copied
	loses   bool // a field of this struct is discarded

	key, elem *conversion
	stored    []*shape // a struct's closed members
	parts     []part   // what makes up the declared struct
}

// A part is fixed bytes, or the conversion of the stored members from first up to end.
type part struct {
	literal    string
	conv       *conversion
	first, end int
	from, to   []string // the member's stored and declared paths
}

func (c *conversion) inner() []*conversion {
	all := []*conversion{c.key, c.elem}
	for _, p := range c.parts {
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
	if c.from.Kind == Pointer {
		return c.elem.source(path)
	}
	for _, p := range c.parts {
		if p.conv != nil && len(p.to) <= len(path) && slices.Equal(p.to, path[:len(p.to)]) {
			rest, conv := p.conv.source(path[len(p.to):])
			return slices.Concat(p.from, rest), conv
		}
	}
	return nil, nil
}

// A Converter rewrites rows for a change. It reuses its memory, so each goroutine needs its own.
type Converter struct {
	change  *Change
	out     []byte
	offsets []int // a stack: where the members of the structs under way begin
}

// Converter returns a new converter.
func (c *Change) Converter() *Converter { return &Converter{change: c} }

// Convert returns a valid stored row in the declared form. Values follow their names; a field that
// is new, or whose type only a migration can convert, is zero. The error is an ErrTooLarge.
func (v *Converter) Convert(row string) (string, error) {
	c := v.change
	if !c.row.changes {
		return row, nil
	}
	v.out = v.out[:0]
	v.value(c.row, row)
	if v.overflows() {
		return "", fmt.Errorf("row is %w: in its new form it passes the limit of %d bytes", errs.ErrTooLarge, MaxRow)
	}
	converted := string(v.out)
	if err := c.To.Validate(converted); err != nil { // new pointers can take it past MaxDepth
		return "", fmt.Errorf("row is %w: in its new form, %w", errs.ErrTooLarge, err)
	}
	return converted, nil
}

// overflows ends every loop early, so that a row which grows without bound is refused quickly.
func (v *Converter) overflows() bool { return len(v.out) > MaxRow }

// value converts the value that data starts with, and returns the rest.
func (v *Converter) value(c *conversion, data string) string {
	if !c.changes {
		n := c.shape.lengthOf(data)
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
	}
	count, _, rest := cutCount(c.from, data)
	if c.from.Kind == Pointer {
		count = int(data[0])
	}
	v.out = append(v.out, data[:len(data)-len(rest)]...)
	if c.op == convertPairs {
		return v.pairs(c, count, rest)
	}
	for i := 0; i < count && !v.overflows(); i++ {
		rest = v.value(c.elem, rest)
	}
	return rest
}

func (v *Converter) fields(c *conversion, data string) string {
	base, end := len(v.offsets), 0
	v.offsets = append(v.offsets, 0)
	for _, s := range c.stored {
		if s.size == variable {
			end += s.lengthOf(data[end:])
		} else {
			end += s.size
		}
		v.offsets = append(v.offsets, end)
	}
	for i := range c.parts {
		p := &c.parts[i]
		switch value := data[v.offsets[base+p.first]:v.offsets[base+p.end]]; {
		case p.conv == nil:
			v.out = append(v.out, p.literal...)
		case !p.conv.changes:
			v.out = append(v.out, value...)
		default:
			v.value(p.conv, value)
		}
	}
	v.offsets = v.offsets[:base]
	return data[end:]
}

// pairs converts a map's content and puts it back in the order of its bytes.
func (v *Converter) pairs(c *conversion, count int, data string) string {
	start := len(v.out)
	var pairs []span
	for range count {
		from := len(v.out) - start
		if data = v.value(c.key, data); v.overflows() {
			return ""
		}
		if data = v.value(c.elem, data); v.overflows() {
			return ""
		}
		pairs = append(pairs, span{from, len(v.out) - start})
	}
	unsorted := bytes.Clone(v.out[start:])
	slices.SortFunc(pairs, func(a, b span) int { return bytes.Compare(unsorted[a.start:a.end], unsorted[b.start:b.end]) })
	v.out = v.out[:start]
	for _, p := range pairs {
		v.out = append(v.out, unsorted[p.start:p.end]...)
	}
	return data
}

// widened returns the bits of the number that data starts with, in a wider kind.
func widened(from, to Kind, data string) uint64 {
	n := int64(littleEndian(data, from.Size())) // from is at most 32 bits wide
	if from.Signed() {
		n = signedOf(data, from.Size())
	}
	switch {
	case from == Float32:
		return math.Float64bits(float64(math.Float32frombits(uint32(n))))
	case to == Float64:
		return math.Float64bits(float64(n))
	case to == Float32:
		return uint64(math.Float32bits(float32(n)))
	default:
		return uint64(n)
	}
}
