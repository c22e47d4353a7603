package rowcodec

import "unsafe"

// Boxes is memory for what the interfaces of one decoded row point to. Go would allocate for every string,
// number and slice that goes into one. A nil *Boxes leaves it to do so.
type Boxes struct {
	texts    supply[string]
	integers supply[int64]
	floats   supply[float64]
	slices   supply[[]any]
	elements supply[any]
}

// NewBoxes makes one allocation that serves a row of a few dozen values.
func NewBoxes() *Boxes {
	first := new(struct {
		Boxes
		texts    [20]string
		slices   [4][]any
		elements [8]any
		integers [4]int64
		floats   [8]float64
	})
	b := &first.Boxes
	b.texts.free, b.slices.free, b.elements.free = first.texts[:], first.slices[:], first.elements[:]
	b.integers.free, b.floats.free = first.integers[:], first.floats[:]
	return b
}

// A supply hands out each of its values once.
type supply[T any] struct {
	free  []T
	given int
}

// take leaves no spare capacity, so an append cannot reach a neighbour.
func (s *supply[T]) take(n int) []T {
	s.given += n
	if len(s.free) < n {
		s.free = make([]T, max(n, 2*(s.given-n)))
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// box returns value in an interface that points into the supply.
//
// An interface is a type and a pointer to a value that never changes. This one gets the type from T's zero
// value, which costs no allocation, and then a pointer to a T that nothing else refers to. T is never a pointer
// or a map, which an interface holds directly.
func box[T string | int64 | float64 | []any](s *supply[T], value T) any {
	var zero T
	boxed, place := any(zero), &s.take(1)[0]
	*place = value
	(*[2]unsafe.Pointer)(unsafe.Pointer(&boxed))[1] = unsafe.Pointer(place)
	return boxed
}

func (b *Boxes) text(v string) any {
	if b == nil || v == "" {
		return v
	}
	return box(&b.texts, v)
}

func (b *Boxes) integer(v int64) any {
	if b == nil || uint64(v) < 256 { // Go has these ready
		return v
	}
	return box(&b.integers, v)
}

func (b *Boxes) float(v float64) any {
	if b == nil {
		return v
	}
	return box(&b.floats, v)
}

func (b *Boxes) slice(v []any) any {
	if b == nil {
		return v
	}
	return box(&b.slices, v)
}

func (b *Boxes) makeSlice(n int) []any {
	if b == nil || n == 0 {
		return make([]any, n)
	}
	return b.elements.take(n)
}
