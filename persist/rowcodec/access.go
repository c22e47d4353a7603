package rowcodec

import (
	"math/bits"

	"github.com/worktable/worktable/persist/schema"
)

// This file reaches into valid rows, whatever their layout. Here data is a string that starts with
// a value of the shape, and may run on past it.

// LengthOf returns the bytes that the value takes. It reads no further than a length where the
// layout has one.
func (s *Shape) LengthOf(data string) int {
	switch s.extent {
	case fixedExtent:
		return s.Size
	case prefixedExtent:
		size, n := length(data)
		return n + size
	case nilableExtent:
		header, n := length(data)
		return n + max(header, 1) - 1
	case pointerExtent:
		if data[0] == 0 {
			return 1
		}
		return 1 + s.Elem.LengthOf(data[1:])
	case fieldsExtent:
		n := 0
		for _, f := range s.Fields {
			n += f.LengthOf(data[n:])
		}
		return n
	}
	return s.lengthOfElements(data)
}

func (s *Shape) lengthOfElements(data string) int {
	count, n := s.count, 0
	if s.Kind != schema.Array {
		count, n = length(data)
		count = max(count, 1) - 1
	}
	switch {
	case s.Framed && count > 0:
		size, m := length(data[n:])
		return n + m + size
	case s.Key == nil && s.Elem.Size != Variable:
		return n + count*s.Elem.Size
	case s.Key != nil && s.Key.Size != Variable && s.Elem.Size != Variable:
		return n + count*(s.Key.Size+s.Elem.Size)
	}
	for range count {
		if s.Key != nil {
			n += s.Key.LengthOf(data[n:])
		}
		n += s.Elem.LengthOf(data[n:])
	}
	return n
}

// length reads a valid uvarint.
func length(data string) (value, n int) {
	if data[0] < 0x80 {
		return int(data[0]), 1
	}
	long, n := Uvarint(data)
	return int(long), n
}

// Cut splits the value from what follows it.
func (s *Shape) Cut(data string) (value, rest string) {
	n := s.LengthOf(data)
	return data[:n], data[n:]
}

// Field returns data from a struct's field i on, or the field's zero value if it is left out.
func (s *Shape) Field(data string, i int) string {
	if !s.Sparse {
		for _, before := range s.Fields[:i] {
			data = data[before.LengthOf(data):]
		}
		return data
	}
	bitmap, data := s.openSparse(data)
	if !has(bitmap, i) {
		return s.Fields[i].zero
	}
	return s.pass(bitmap, 0, i, data)
}

// pass moves data from a sparse struct's field number from to its field number to.
func (s *Shape) pass(bitmap string, from, to int, data string) string {
	for from < to {
		set := bitmap[from>>3] >> (from & 7)
		if set == 0 {
			from = (from | 7) + 1
			continue
		}
		from += bits.TrailingZeros8(set)
		if from >= to {
			break
		}
		// Most fields are short strings.
		if f := s.Fields[from]; f.extent == prefixedExtent && data[0] < 0x80 {
			data = data[1+int(data[0]):]
		} else {
			data = data[f.LengthOf(data):]
		}
		from++
	}
	return data
}

// AppendFields appends the exact bytes of each of a struct's fields, those that are left out too.
func (s *Shape) AppendFields(values []string, data string) []string {
	var bitmap string
	if s.Sparse {
		bitmap, data = s.openSparse(data)
	}
	for i, f := range s.Fields {
		value := f.zero
		if !s.Sparse || has(bitmap, i) {
			value, data = f.Cut(data)
		}
		values = append(values, value)
	}
	return values
}

// openSparse returns a sparse struct's bitmap, which is empty if it has no fields, and what follows.
func (s *Shape) openSparse(data string) (bitmap, rest string) {
	size, n := length(data)
	end := n + min(size, s.bitmapSize())
	return data[n:end], data[end:]
}

func (s *Shape) bitmapSize() int { return (len(s.Fields) + 7) / 8 }

func has(bitmap string, i int) bool { return i>>3 < len(bitmap) && bitmap[i>>3]>>(i&7)&1 != 0 }

// Target returns data from what a pointer points to, unless it is nil.
func (s *Shape) Target(data string) (_ string, ok bool) { return data[1:], data[0] != 0 }

// Elements returns the number of elements of an array, slice or byte slice, or of pairs of a map,
// and data from the first of them on. Nil has none.
func (s *Shape) Elements(data string) (count int, rest string) {
	if s.Kind == schema.Array {
		return s.count, data
	}
	header, n := length(data)
	if s.Framed && header > 1 {
		_, m := length(data[n:])
		n += m
	}
	return max(header, 1) - 1, data[n:]
}

// isNil reports whether an array, slice or map is nil.
func (s *Shape) isNil(data string) bool { return s.Kind != schema.Array && data[0] == 0 }
