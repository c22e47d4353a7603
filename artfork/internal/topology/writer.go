// Package topology reads and writes the stream in which both trees export their shape.
//
// The stream is a run of blocks, each a little-endian uint32 length and that many bytes, closed by
// a length of zero. Lengths let a reader buffer without reading past the end. docs/internals/indexes.md
// describes the contents.
package topology

import (
	"encoding/binary"
	"io"

	"github.com/worktable/worktable/artfork/internal/node"
)

const (
	lengthSize = 4
	flushAt    = 32 << 10
	maxBlock   = 64 << 10 // flushAt and the longest record, which has a label of artfork.MaxKey
)

// A Type says what an edge record holds.
type Type int

// FirstNode+k is a node of kind k.
const (
	Empty Type = iota
	Leaf
	FirstNode

	typeBits = 3
)

// A Writer writes a stream. Its first error sticks, and Close returns it.
type Writer struct {
	out      io.Writer
	block    []byte // starts with room for the length
	lastLink uint32
	err      error
}

// NewWriter starts a stream with the given magic.
func NewWriter(out io.Writer, magic string) *Writer {
	return &Writer{out: out, block: append(make([]byte, lengthSize, 512), magic...)}
}

// Edge starts the record of an edge and its label. Blocks end only here, so no field spans two.
func (w *Writer) Edge(e node.Edge, label []byte) {
	if len(w.block) >= flushAt {
		w.flush()
	}
	typ := Leaf
	if e.Empty() {
		typ = Empty
	} else if e.IsNode() {
		typ = FirstNode + Type(e.Kind())
	}
	w.Number(len(label)<<typeBits | int(typ))
	w.block = append(w.block, label...)
}

// Number writes a number that is not negative.
func (w *Writer) Number(n int) { w.block = binary.AppendUvarint(w.block, uint64(n)) }

// Link writes a link as its distance from the one before, which is small for keys that ascend with rows.
func (w *Writer) Link(link uint32) {
	w.block = binary.AppendVarint(w.block, int64(link)-int64(w.lastLink))
	w.lastLink = link
}

// KeyBytes writes a node's key bytes and their count.
func (w *Writer) KeyBytes(bindings []node.Binding) {
	w.Number(len(bindings))
	for _, binding := range bindings {
		w.block = append(w.block, binding.Byte())
	}
}

// Failed reports whether a write has failed, so that the caller can stop early.
func (w *Writer) Failed() bool { return w.err != nil }

// Close ends the stream.
func (w *Writer) Close() error {
	w.flush()
	w.flush()
	return w.err
}

func (w *Writer) flush() {
	if w.err == nil {
		binary.LittleEndian.PutUint32(w.block, uint32(len(w.block)-lengthSize))
		_, w.err = w.out.Write(w.block)
	}
	w.block = w.block[:lengthSize]
}
