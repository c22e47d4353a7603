package schema

import (
	"math/bits"
	"strings"
)

// This file reaches into valid rows, whatever their layout. Here data is a string that starts with
// a value of the shape, and may run on past it.

// IsMethod reports whether the field holds what a method of the row returned. Such fields end the
// row, and only indexes read them.
func (f Field) IsMethod() bool { return strings.HasSuffix(f.Name, "()") }

// lengthOf returns the bytes that the value takes. It reads no further than a length where the
// layout has one.
func (s *shape) lengthOf(data string) int {
	switch s.extent {
	case fixedExtent:
		return s.size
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
		return 1 + s.elem.lengthOf(data[1:])
	case fieldsExtent:
		n := 0
		for _, f := range s.fields {
			n += f.lengthOf(data[n:])
		}
		return n
	}
	return s.lengthOfElements(data)
}

func (s *shape) lengthOfElements(data string) int {
	count, n := s.length, 0
	if s.kind != Array {
		count, n = length(data)
		count = max(count, 1) - 1
	}
	switch {
	case s.framed && count > 0:
		size, m := length(data[n:])
		return n + m + size
	case s.key == nil && s.elem.size != variable:
		return n + count*s.elem.size
	case s.key != nil && s.key.size != variable && s.elem.size != variable:
		return n + count*(s.key.size+s.elem.size)
	}
	for range count {
		if s.key != nil {
			n += s.key.lengthOf(data[n:])
		}
		n += s.elem.lengthOf(data[n:])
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

// cut splits the value from what follows it.
func (s *shape) cut(data string) (value, rest string) {
	n := s.lengthOf(data)
	return data[:n], data[n:]
}

// field returns data from a struct's field i on, or the field's zero value if it is left out.
func (s *shape) field(data string, i int) string {
	if !s.sparse {
		for _, before := range s.fields[:i] {
			data = data[before.lengthOf(data):]
		}
		return data
	}
	bitmap, data := s.openSparse(data)
	if !has(bitmap, i) {
		return s.fields[i].zero
	}
	return s.pass(bitmap, 0, i, data)
}

// pass moves data from a sparse struct's field number from to its field number to.
func (s *shape) pass(bitmap string, from, to int, data string) string {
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
		if f := s.fields[from]; f.extent == prefixedExtent && data[0] < 0x80 {
			data = data[1+int(data[0]):]
		} else {
			data = data[f.lengthOf(data):]
		}
		from++
	}
	return data
}

// appendFields appends the exact bytes of each of a struct's fields, those that are left out too.
func (s *shape) appendFields(values []string, data string) []string {
	var bitmap string
	if s.sparse {
		bitmap, data = s.openSparse(data)
	}
	for i, f := range s.fields {
		value := f.zero
		if !s.sparse || has(bitmap, i) {
			value, data = f.cut(data)
		}
		values = append(values, value)
	}
	return values
}

// openSparse returns a sparse struct's bitmap, which is empty if it has no fields, and what follows.
func (s *shape) openSparse(data string) (bitmap, rest string) {
	size, n := length(data)
	end := n + min(size, s.bitmapSize())
	return data[n:end], data[end:]
}

func (s *shape) bitmapSize() int { return (len(s.fields) + 7) / 8 }

func has(bitmap string, i int) bool { return i>>3 < len(bitmap) && bitmap[i>>3]>>(i&7)&1 != 0 }

// target returns data from what a pointer points to, unless it is nil.
func (s *shape) target(data string) (_ string, ok bool) { return data[1:], data[0] != 0 }

// elements returns the number of elements of an array, slice or byte slice, or of pairs of a map,
// and data from the first of them on. Nil has none.
func (s *shape) elements(data string) (count int, rest string) {
	if s.kind == Array {
		return s.length, data
	}
	header, n := length(data)
	if s.framed && header > 1 {
		_, m := length(data[n:])
		n += m
	}
	return max(header, 1) - 1, data[n:]
}

// isNil reports whether an array, slice or map is nil.
func (s *shape) isNil(data string) bool { return s.kind != Array && data[0] == 0 }
