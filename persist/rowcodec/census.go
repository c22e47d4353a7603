package rowcodec

import (
	"math/bits"
	"slices"

	"github.com/worktable/worktable/persist/schema"
)

// A Census counts the values for which a decoder of a row needs memory: what pointers point to, the
// elements of slices, and the bytes that it copies. It is immutable.
type Census struct{ row *counter }

// A Class says under which number the values of one pointer, slice or run of bytes are counted.
// A run of more than Limit values is not counted, so the zero Class counts nothing.
type Class struct{ Number, Limit int }

// A Tally is what a census found.
type Tally struct {
	Counts []int // by number
	Found  []int // the numbers whose count is not 0, in the order of the row
}

// A counter is a shape that holds something to count.
type counter struct {
	*Shape
	class     Class
	key, elem *counter   // nil if they hold nothing to count
	fields    []*counter // likewise
	counted   []byte     // a bitmap of the fields that are not nil
}

// Census returns the table's census. classes has an entry for each type of the table that counts.
func (l *Layout) Census(classes map[*schema.Type]Class) *Census {
	all := map[*Shape]*counter{}
	for typ, class := range classes {
		all[l.Shapes[typ]] = &counter{Shape: l.Shapes[typ], class: class}
	}
	// Recursive types make cycles, so this repeats until it finds no further shape around a counter.
	counts := func(s *Shape) bool { return all[s] != nil }
	for known := 0; known < len(all); {
		known = len(all)
		for _, s := range l.Shapes {
			if !counts(s) && (counts(s.Key) || counts(s.Elem) || slices.ContainsFunc(s.Fields, counts)) {
				all[s] = &counter{Shape: s}
			}
		}
	}
	for s, c := range all {
		c.key, c.elem = all[s.Key], all[s.Elem]
		c.counted = make([]byte, s.bitmapSize())
		for i, f := range s.Fields {
			c.fields = append(c.fields, all[f])
			if counts(f) {
				c.counted[i/8] |= 1 << (i % 8)
			}
		}
	}
	return &Census{all[l.Row]}
}

// Count adds a valid row to the tally.
func (c *Census) Count(t *Tally, row string) { t.count(c.row, nil, row) }

func (t *Tally) add(class Class, n int) {
	if n == 0 || n > class.Limit {
		return
	}
	if t.Counts[class.Number] == 0 {
		t.Found = append(t.Found, class.Number)
	}
	t.Counts[class.Number] += n
}

// count returns the length of the value that data starts with. Without a counter that is all it does.
func (t *Tally) count(c *counter, s *Shape, data string) (n int) {
	if c == nil {
		if s == nil {
			return 0
		}
		return s.LengthOf(data)
	}
	switch s = c.Shape; {
	case s.Sparse:
		return t.countSparse(c, data)
	case s.extent == fieldsExtent:
		for i, f := range s.Fields {
			n += t.count(c.fields[i], f, data[n:])
		}
		return n
	case s.extent == pointerExtent:
		if data[0] == 0 {
			return 1
		}
		t.add(c.class, 1)
		return 1 + t.count(c.elem, s.Elem, data[1:])
	case s.extent == elementsExtent:
		return t.countElements(c, data)
	case s.extent == fixedExtent:
		return s.Size
	}
	content, _, rest := CutContent(s.Kind, data)
	t.add(c.class, len(content))
	return len(data) - len(rest)
}

// countSparse reads no further than the last field that counts.
func (t *Tally) countSparse(c *counter, data string) int {
	bitmap, rest := c.openSparse(data)
	passed := 0 // the fields before rest
	for b := range len(bitmap) {
		for wanted := bitmap[b] & c.counted[b]; wanted != 0; wanted &= wanted - 1 {
			i := 8*b + bits.TrailingZeros8(wanted)
			if passed < i {
				rest = c.pass(bitmap, passed, i, rest)
			}
			// Most are pointers to a number.
			if f := c.fields[i]; f.extent == pointerExtent && f.Elem.Size != Variable && rest[0] != 0 {
				t.add(f.class, 1)
				rest = rest[1+f.Elem.Size:]
			} else {
				rest = rest[t.count(f, nil, rest):]
			}
			passed = i + 1
		}
	}
	size, n := length(data)
	return n + size
}

func (t *Tally) countElements(c *counter, data string) int {
	count, rest := c.Elements(data)
	t.add(c.class, count)
	if c.key == nil && c.elem == nil {
		return c.LengthOf(data)
	}
	for range count {
		rest = rest[t.count(c.key, c.Key, rest):]
		rest = rest[t.count(c.elem, c.Elem, rest):]
	}
	return len(data) - len(rest)
}
