package rowcodec

import (
	"errors"
	"fmt"

	"github.com/worktable/worktable/persist/schema"
)

var (
	errShort = errors.New("the row ends inside a value")
	errFrame = errors.New("a value is shorter than its length says")
)

// Validate reports whether row is a well-formed row of the table. It trusts nothing in row.
func (l *Layout) Validate(row string) error {
	if len(row) > schema.MaxRow {
		return fmt.Errorf("a row of %d bytes is over the limit", len(row))
	}
	n, err := l.Row.skip(row, 0)
	if err == nil && n != len(row) {
		err = fmt.Errorf("%d bytes follow the row's last field", len(row)-n)
	}
	return err
}

// Skip returns the length of the value that data starts with. typ is a type of the layout's table.
func (l *Layout) Skip(typ *schema.Type, data string) (int, error) {
	return l.Shapes[typ].skip(data, 0)
}

func (s *Shape) skip(data string, depth int) (int, error) {
	if s.Size > len(data) {
		return 0, errShort
	}
	if s.anyBytes {
		return s.Size, nil
	}
	switch s.Kind {
	case schema.Bool:
		if data[0] > 1 {
			return 0, fmt.Errorf("%d is not a boolean", data[0])
		}
		return 1, nil
	case schema.Time:
		if LittleEndian(data[8:], 4) >= 1e9 {
			return 0, errors.New("a time's nanoseconds are out of range")
		}
		return s.Size, nil
	case schema.Struct:
		if s.Sparse {
			return s.skipSparse(data, depth)
		}
		return skipEach(s.Fields, 1, data, 0, depth)
	case schema.Array:
		return skipEach([]*Shape{s.Elem}, s.count, data, 0, depth)
	}
	count, n := Uvarint(data)
	if n == 0 || count > schema.MaxRow+1 {
		return 0, errors.New("a length is cut short or out of range")
	}
	switch s.Kind {
	case schema.Pointer, schema.Slice, schema.Map:
		return s.skipElements(data, int(count), n, depth+1)
	case schema.Bytes, schema.JSON, schema.Codec:
		count = max(count, 1) - 1
	case schema.Addr:
		if count != 0 && count != 4 && count < 16 {
			return 0, fmt.Errorf("an address cannot take %d bytes", count)
		}
	}
	n += int(count)
	if n > len(data) {
		return 0, errShort
	}
	if s.Kind == schema.Any {
		return n, checkDynamic(data[n-int(count):n], depth)
	}
	return n, nil
}

// skipElements skips the content of a pointer, slice or map whose header takes n bytes.
func (s *Shape) skipElements(data string, header, n, depth int) (int, error) {
	switch {
	case s.Kind == schema.Pointer && (header > 1 || n > 1):
		return 0, errors.New("a pointer's marker is neither 0 nor 1")
	case header == 0:
		return n, nil
	case depth > schema.MaxDepth:
		return 0, fmt.Errorf("values nest more than %d deep", schema.MaxDepth)
	case s.Kind == schema.Pointer:
		return skipEach([]*Shape{s.Elem}, 1, data, n, depth)
	case s.Kind == schema.Map && s.Key.Size == 0 && header > 2:
		return 0, errors.New("a map repeats a key")
	}
	run := []*Shape{s.Key, s.Elem}
	if s.Kind != schema.Map {
		run = run[1:]
	}
	if !s.Framed || header == 1 {
		return skipEach(run, header-1, data, n, depth)
	}
	start, end, err := frameAt(data, n)
	if err != nil {
		return 0, err
	}
	if n, err = skipEach(run, header-1, data[:end], start, depth); err == nil && n != end {
		err = errFrame
	}
	return end, err
}

// frameAt reads the length at offset n, and returns the bounds of the bytes that it covers.
func frameAt(data string, n int) (start, end int, err error) {
	size, m := Uvarint(data[n:])
	if m == 0 || size > uint64(len(data)-n-m) {
		return 0, 0, errShort
	}
	return n + m, n + m + int(size), nil
}

func (s *Shape) skipSparse(data string, depth int) (int, error) {
	n, end, err := frameAt(data, 0)
	if err != nil {
		return 0, err
	}
	var bitmap string
	if end > n {
		if end-n < s.bitmapSize() {
			return 0, errShort
		}
		bitmap, n = data[n:n+s.bitmapSize()], n+s.bitmapSize()
		if used := (len(s.Fields)-1)%8 + 1; bitmap != "" && bitmap[len(bitmap)-1]>>used != 0 {
			return 0, errors.New("a struct has more fields than its type")
		}
	}
	for i, f := range s.Fields {
		if !has(bitmap, i) {
			if !f.omittable {
				return 0, errors.New("a struct lacks a field that cannot be left out")
			}
			continue
		}
		size, err := f.skip(data[n:end], depth)
		if err != nil {
			return 0, err
		}
		n += size
	}
	if n != end {
		return 0, errFrame
	}
	return end, nil
}

// skipEach skips the given run of shapes, times times over, from offset n.
func skipEach(run []*Shape, times int, data string, n, depth int) (int, error) {
	if len(run) == 1 && run[0].anyBytes {
		n += times * run[0].Size
		if n > len(data) {
			return 0, errShort
		}
		return n, nil
	}
	for range times {
		for _, s := range run {
			// Opening a store comes here for every field of every row, so the commonest take no call.
			switch {
			case s.anyBytes:
				n += s.Size
			case s.Kind == schema.String && n < len(data) && data[n] < 0x80:
				n += 1 + int(data[n])
			default:
				size, err := s.skip(data[n:], depth)
				if err != nil {
					return 0, err
				}
				n += size
			}
			if n > len(data) {
				return 0, errShort
			}
		}
	}
	return n, nil
}

// Uvarint reads the length that data starts with and says how many bytes it took: 0 if it is cut
// short or longer than any length in a row.
func Uvarint(data string) (value uint64, n int) {
	for i := 0; i < len(data) && i < 5; i++ {
		value |= uint64(data[i]&0x7f) << (7 * i)
		if data[i] < 0x80 {
			return value, i + 1
		}
	}
	return 0, 0
}

// LittleEndian reads an unsigned number of size bytes.
func LittleEndian(s string, size int) uint64 {
	if size == 8 {
		_ = s[7]
		return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
	}
	var v uint64
	for i := range size {
		v |= uint64(s[i]) << (8 * i)
	}
	return v
}
