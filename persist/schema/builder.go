package schema

import (
	"encoding/binary"
	"slices"
)

// A structBuilder lays out a struct whose fields its caller appends one by one.
type structBuilder struct {
	shape        *shape
	start, field int // where the struct and the field under way begin
	next         int // the number of that field
}

func (s *shape) startStruct(out []byte) (structBuilder, []byte) {
	start := len(out)
	if s.sparse {
		out = append(out, make([]byte, s.bitmapSize())...)
	}
	return structBuilder{shape: s, start: start, field: len(out)}, out
}

// endField takes back the field that was just appended, if the struct leaves it out.
func (b *structBuilder) endField(out []byte) []byte {
	switch f := b.shape.fields[b.next]; {
	case !b.shape.sparse:
	case f.omittable && string(out[b.field:]) == f.zero:
		out = out[:b.field]
	default:
		out[b.start+b.next/8] |= 1 << (b.next % 8)
	}
	b.field, b.next = len(out), b.next+1
	return out
}

func (b *structBuilder) end(out []byte) []byte {
	if !b.shape.sparse {
		return out
	}
	if len(out) == b.start+b.shape.bitmapSize() {
		out = out[:b.start]
	}
	return insertLength(out, b.start)
}

// insertLength puts the length of out[start:] before it.
func insertLength(out []byte, start int) []byte {
	var size [binary.MaxVarintLen64]byte
	return slices.Insert(out, start, binary.AppendUvarint(size[:0], uint64(len(out)-start))...)
}
