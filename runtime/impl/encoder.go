package impl

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

var (
	errRowSize    = fmt.Errorf("%w: a row takes at most %d MiB", errs.ErrTooLarge, schema.MaxRow>>20)
	errElements   = fmt.Errorf("%w: a slice or map has at most %d elements", errs.ErrTooLarge, schema.MaxRow)
	errDepth      = fmt.Errorf("%w: nested more than %d deep, or cyclic", errs.ErrTooLarge, schema.MaxDepth)
	errMergedKeys = fmt.Errorf("%w: two map keys would read back as one, since they differ only in what is not stored, "+
		"such as a fixed zone's name or a monotonic clock reading; give each key one form, such as UTC", errs.ErrInvalidKey)
)

// maxPathShown keeps the message for a cyclic value readable.
const maxPathShown = 8

// An Encoder builds a row in the format that package schema describes. The zero value is ready.
//
// Fixed-size values are appended unchecked. Whatever can grow checks the limits before it does, and
// generated code then asks Failed or FailedAt, so that a refused row unwinds at once.
type Encoder struct {
	buf      []byte
	err      error
	depth    int
	path     []string // the fields around err, innermost first
	pairs    []span   // the pairs of every map that is being written, outermost map first
	frames   []int    // where the content of each open frame or sparse struct starts
	spare    []byte   // empty; what codecs work in
	readings *readings

	fixZones bool // the row is for a replicated table, whose times are never in time.Local
	isWrite  bool // the row is the program's, so nonzero and check= apply
	inKeys   bool // the row's own fields have ended, and what methods return follows
}

type span struct {
	start, end int
	timeKey    int // the length of a key that TimeKey has ended, or 0
}

// Reset empties e and keeps its memory.
func (e *Encoder) Reset() {
	e.buf, e.path, e.pairs, e.frames = e.buf[:0], e.path[:0], e.pairs[:0], e.frames[:0]
	e.err, e.depth, e.inKeys = nil, 0, false
}

// Bytes returns the row, which is good until Reset and only if Err is nil.
func (e *Encoder) Bytes() []byte { return e.buf }

// Err returns the reason why the row cannot be stored, if there is one.
func (e *Encoder) Err() error {
	if e.err == nil && len(e.buf) <= schema.MaxRow {
		return nil
	}
	return e.explain()
}

func (e *Encoder) explain() error {
	if e.err == nil {
		return errRowSize
	}
	if len(e.path) == 0 {
		return e.err
	}
	path := slices.Clone(e.path)
	slices.Reverse(path)
	if len(path) > maxPathShown {
		path = append(path[:maxPathShown], "..")
	}
	return fmt.Errorf("field %s: %w", strings.ReplaceAll(strings.Join(path, "."), ".[", "["), e.err)
}

// Failed reports whether the row has been refused.
func (e *Encoder) Failed() bool { return e.err != nil }

// FailedAt is Failed for the end of a field, whose name it adds to the error.
func (e *Encoder) FailedAt(field string) bool {
	if e.err == nil {
		return false
	}
	e.blame(field)
	return true
}

// blame stays out of line, because generated code has a FailedAt for almost every field.
//
//go:noinline
func (e *Encoder) blame(field string) { e.path = append(e.path, field) }

// fits reports whether n more bytes keep the row within its limit, and refuses the row if not.
func (e *Encoder) fits(n int) bool {
	if n > schema.MaxRow-len(e.buf) {
		e.err = errRowSize
		return false
	}
	return true
}

// Bool writes v.
func (e *Encoder) Bool(v bool) {
	var b byte
	if v {
		b = 1
	}
	e.buf = append(e.buf, b)
}

// Uint8 writes v.
func (e *Encoder) Uint8(v uint8) { e.buf = append(e.buf, v) }

// Uint16 writes v.
func (e *Encoder) Uint16(v uint16) { e.buf = binary.LittleEndian.AppendUint16(e.buf, v) }

// Uint32 writes v.
func (e *Encoder) Uint32(v uint32) { e.buf = binary.LittleEndian.AppendUint32(e.buf, v) }

// Uint64 writes v.
func (e *Encoder) Uint64(v uint64) { e.buf = binary.LittleEndian.AppendUint64(e.buf, v) }

// Uint writes v in 64 bits.
func (e *Encoder) Uint(v uint) { e.Uint64(uint64(v)) }

// Uintptr writes v in 64 bits.
func (e *Encoder) Uintptr(v uintptr) { e.Uint64(uint64(v)) }

// Int8 writes v.
func (e *Encoder) Int8(v int8) { e.Uint8(uint8(v)) }

// Int16 writes v.
func (e *Encoder) Int16(v int16) { e.Uint16(uint16(v)) }

// Int32 writes v.
func (e *Encoder) Int32(v int32) { e.Uint32(uint32(v)) }

// Int64 writes v.
func (e *Encoder) Int64(v int64) { e.Uint64(uint64(v)) }

// Int writes v in 64 bits.
func (e *Encoder) Int(v int) { e.Uint64(uint64(v)) }

// Float32 writes the bits of v.
func (e *Encoder) Float32(v float32) { e.Uint32(math.Float32bits(v)) }

// Float64 writes the bits of v.
func (e *Encoder) Float64(v float64) { e.Uint64(math.Float64bits(v)) }

// Str writes a string. It stays out of line, or it would be most of what an encoder takes to compile.
//
//go:noinline
func (e *Encoder) Str(v string) {
	if !e.fits(len(v)) {
		return
	}
	// An append to e.buf itself stores only the new length, and so needs no write barrier.
	if len(v) < 0x80 {
		e.buf = append(e.buf, byte(len(v)))
	} else {
		e.buf = binary.AppendUvarint(e.buf, uint64(len(v)))
	}
	e.buf = append(e.buf, v...)
}

// Blob writes a byte slice.
func (e *Encoder) Blob(v []byte) {
	if v == nil {
		e.Uint8(0)
	} else if e.fits(len(v)) {
		e.buf = append(binary.AppendUvarint(e.buf, uint64(len(v))+1), v...)
	}
}

// Raw writes the elements of a byte array.
func (e *Encoder) Raw(v []byte) { e.buf = append(e.buf, v...) }

// Addr writes v with its zone.
func (e *Encoder) Addr(v netip.Addr) {
	if n := v.BitLen()/8 + len(v.Zone()); e.fits(n) {
		e.buf, _ = v.AppendBinary(binary.AppendUvarint(e.buf, uint64(n))) // it never fails
	}
}

// enter starts a pointer, slice or map that has n elements of at least size bytes each.
func (e *Encoder) enter(isNil bool, header uint64, n, size int) bool {
	switch {
	case isNil:
		e.Uint8(0)
		return false
	case e.depth == schema.MaxDepth:
		e.err = errDepth
		return false
	case int64(n)*int64(size) > int64(schema.MaxRow-len(e.buf)):
		e.err = errRowSize
		return false
	case n > schema.MaxRow:
		e.err = errElements
		return false
	}
	e.depth++
	e.buf = binary.AppendUvarint(e.buf, header)
	return true
}

// Pointer starts a pointer whose element takes at least size bytes. If it reports true, the caller
// writes the element and calls Leave.
func (e *Encoder) Pointer(isNil bool, size int) bool { return e.enter(isNil, 1, 1, size) }

// EnterSlice starts a slice whose elements take at least size bytes each. If it reports true, the
// caller writes the elements and calls Leave.
func EnterSlice[S ~[]E, E any](e *Encoder, s S, size int) bool {
	return e.enter(s == nil, uint64(len(s))+1, len(s), size)
}

// Leave ends a pointer or a slice.
func (e *Encoder) Leave() { e.depth-- }

// EnterMap starts a map whose pairs take at least size bytes each. If it reports true, the caller
// writes the pairs, calling Pair before each, and then hands mark to LeaveMap.
func EnterMap[M ~map[K]V, K comparable, V any](e *Encoder, m M, size int) (mark int, ok bool) {
	return len(e.pairs), e.enter(m == nil, uint64(len(m))+1, len(m), size)
}

// Pair starts a key and its value.
func (e *Encoder) Pair() { e.pairs = append(e.pairs, span{start: len(e.buf)}) }

// TimeKey ends a key that holds a time, or a value with a marshaler. Two such keys can differ and yet have
// the same bytes, and would read back as one.
func (e *Encoder) TimeKey() {
	pair := &e.pairs[len(e.pairs)-1]
	pair.timeKey = len(e.buf) - pair.start
}

// LeaveMap ends a map and sorts its pairs, so that equal maps give equal bytes.
func (e *Encoder) LeaveMap(mark int) {
	e.depth--
	pairs := e.pairs[mark:]
	e.pairs = e.pairs[:mark]
	if len(pairs) < 2 || e.err != nil {
		return
	}
	start, end := pairs[0].start, len(e.buf)
	for i, next := len(pairs)-1, end; i >= 0; i-- {
		pairs[i].end, next = next, pairs[i].start
	}
	slices.SortFunc(pairs, func(a, b span) int {
		return bytes.Compare(e.buf[a.start:a.end], e.buf[b.start:b.end])
	})
	for i, p := range pairs {
		if i > 0 && p.timeKey > 0 && bytes.HasPrefix(e.buf[pairs[i-1].start:], e.buf[p.start:p.start+p.timeKey]) {
			e.err = errMergedKeys
			return
		}
		e.buf = append(e.buf, e.buf[p.start:p.end]...)
	}
	e.buf = append(e.buf[:start], e.buf[end:]...)
}

// BeginKeys comes before the results of a row's methods. Those are only keys, so their times are stored in
// UTC, and do not depend on the machine's zone.
func (e *Encoder) BeginKeys() { e.inKeys = true }

// LeaveKeys is Leave for the slice that a method has returned, with a call of Pair before each element. It
// sorts them. No map is open around a method's result.
func (e *Encoder) LeaveKeys() { e.LeaveMap(0) }
