package impl

import (
	"encoding/binary"
	"slices"
)

// This file writes and reads the two packed forms that package schema describes.

// Bits is a byte of a bitmap. Generated code cannot say byte, which its package may have declared anew.
type Bits = byte

// Frame starts the elements of a framed slice or map.
func (e *Encoder) Frame() {
	e.buf = append(e.buf, 0) // most lengths take one byte
	e.frames = append(e.frames, len(e.buf))
}

// EndFrame ends them. No elements have no length.
func (e *Encoder) EndFrame() {
	if e.err != nil {
		return // and a struct that returned early has left its frame open
	}
	if start := e.popFrame(); len(e.buf) == start {
		e.buf = e.buf[:start-1]
	} else {
		e.setLength(start)
	}
}

// Sparse starts a sparse struct whose bitmap takes size bytes.
func (e *Encoder) Sparse(size int) {
	e.Frame()
	for range size {
		e.buf = append(e.buf, 0)
	}
}

// EndSparse ends a sparse struct, none of whose fields has failed.
func (e *Encoder) EndSparse(bitmap []byte) {
	if start := e.popFrame(); len(e.buf) == start+len(bitmap) {
		e.buf = e.buf[:start]
	} else {
		copy(e.buf[start:], bitmap)
		e.setLength(start)
	}
	e.fits(0)
}

// Len returns the number of bytes so far.
func (e *Encoder) Len() int { return len(e.buf) }

// Keeps reports whether the field that began at start differs from zero, and takes it back if not.
func (e *Encoder) Keeps(start int, zero string) bool {
	if string(e.buf[start:]) != zero {
		return true
	}
	e.buf = e.buf[:start]
	return false
}

func (e *Encoder) popFrame() (start int) {
	last := len(e.frames) - 1
	start = e.frames[last]
	e.frames = e.frames[:last]
	return start
}

// setLength puts the length of e.buf[start:] in place of the byte before it.
func (e *Encoder) setLength(start int) {
	size := len(e.buf) - start
	if size < 0x80 {
		e.buf[start-1] = byte(size)
		return
	}
	var length [binary.MaxVarintLen64]byte
	e.buf = slices.Replace(e.buf, start-1, start, binary.AppendUvarint(length[:0], uint64(size))...)
}

// Frame passes the length of a framed slice or map that has count elements, and returns count.
func (d *Decoder) Frame(count int) int {
	if count > 0 {
		d.uvarint()
	}
	return count
}

// Sparse starts a sparse struct and returns its bitmap of size bytes, or "" if every field is zero.
func (d *Decoder) Sparse(size int) string {
	if d.uvarint() == 0 {
		return ""
	}
	return d.take(size)
}
