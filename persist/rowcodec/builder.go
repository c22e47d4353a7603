package rowcodec

import (
	"encoding/binary"
	"slices"
)

// A StructBuilder lays out a struct whose fields its caller appends one by one.
type StructBuilder struct {
	shape        *Shape
	start, field int // where the struct and the field under way begin
	next         int // the number of that field
}

func (s *Shape) StartStruct(out []byte) (StructBuilder, []byte) {
	start := len(out)
	if s.Sparse {
		out = append(out, make([]byte, s.bitmapSize())...)
	}
	return StructBuilder{shape: s, start: start, field: len(out)}, out
}

// EndField takes back the field that was just appended, if the struct leaves it out.
func (b *StructBuilder) EndField(out []byte) []byte {
	switch f := b.shape.Fields[b.next]; {
	case !b.shape.Sparse:
	case f.omittable && string(out[b.field:]) == f.zero:
		out = out[:b.field]
	default:
		out[b.start+b.next/8] |= 1 << (b.next % 8)
	}
	b.field, b.next = len(out), b.next+1
	return out
}

func (b *StructBuilder) End(out []byte) []byte {
	if !b.shape.Sparse {
		return out
	}
	if len(out) == b.start+b.shape.bitmapSize() {
		out = out[:b.start]
	}
	return InsertLength(out, b.start)
}

// InsertLength puts the length of out[start:] before it.
func InsertLength(out []byte, start int) []byte {
	var size [binary.MaxVarintLen64]byte
	return slices.Insert(out, start, binary.AppendUvarint(size[:0], uint64(len(out)-start))...)
}
