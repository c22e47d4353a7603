package topology

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/worktable/worktable/artfork/internal/node"
	"github.com/worktable/worktable/wal/errs"
)

// A Reader reads a stream. After its first error every read gives zero, and Close returns the error.
type Reader struct {
	in       io.Reader
	block    []byte
	at       int   // next byte of block
	start    int64 // offset of block in the stream
	lastLink uint32
	err      error
}

// NewReader opens a stream that must start with the given magic.
func NewReader(in io.Reader, magic string) *Reader {
	r := &Reader{in: in}
	r.nextBlock()
	if got := r.take(len(magic)); string(got) != magic {
		r.Fail("starts with %q, not %q", got, magic)
	}
	return r
}

// Fail records that the stream is invalid, unless there is an error already.
func (r *Reader) Fail(format string, args ...any) {
	r.stop(fmt.Errorf("%w: index topology at byte %d: %s", errs.ErrCorrupt, r.start+int64(r.at), fmt.Sprintf(format, args...)))
}

// Failed reports whether there has been an error.
func (r *Reader) Failed() bool { return r.err != nil }

// Edge reads the start of an edge record. The label is good until the next call of Edge.
func (r *Reader) Edge(maxLabel int) (Type, []byte) {
	if r.at == len(r.block) {
		r.nextBlock()
	}
	tag := r.Number("edge tag", math.MaxInt32)
	typ, size := Type(tag&(1<<typeBits-1)), tag>>typeBits
	switch {
	case typ >= FirstNode+node.Kinds:
		r.Fail("unknown edge type %d", typ)
	case typ == Empty && size > 0:
		r.Fail("an empty edge has a label")
	case typ != Empty && size > maxLabel:
		r.Fail("a key is too long")
	}
	label := r.take(size)
	if r.Failed() {
		return Empty, nil
	}
	return typ, label
}

// Number reads a number from 0 to most.
func (r *Reader) Number(what string, most int) int {
	n := r.uvarint()
	if n > uint64(most) {
		r.Fail("%s is %d, over %d", what, n, most)
		return 0
	}
	return int(n)
}

// Link reads a link.
func (r *Reader) Link() uint32 {
	zigzag := r.uvarint()
	link := int64(r.lastLink) + (int64(zigzag>>1) ^ -int64(zigzag&1))
	if link < 0 || link >= math.MaxUint32 {
		r.Fail("link %d is out of range", link)
		return 0
	}
	r.lastLink = uint32(link)
	return r.lastLink
}

// KeyBytes reads a node's key bytes into buf, and checks that they are distinct, that they fit the
// layout, and that a direct node's ascend.
func (r *Reader) KeyBytes(buf *[256]byte, layout *node.Layout) []byte {
	keys := buf[:copy(buf[:], r.take(r.Number("a node's slot count", layout.Capacity)))]
	var seen [4]uint64
	for _, b := range keys {
		if seen[b>>6]>>(b&63)&1 != 0 {
			r.Fail("a %s has key byte %#02x twice", layout.Name, b)
			return nil
		}
		seen[b>>6] |= 1 << (b & 63)
	}
	if layout.Direct() && !slices.IsSorted(keys) {
		r.Fail("the key bytes of a %s are out of order", layout.Name)
		return nil
	}
	return keys
}

// Close checks that the stream ends here. It reads nothing beyond that end.
func (r *Reader) Close() error {
	if r.at == len(r.block) {
		r.nextBlock()
	}
	if r.at < len(r.block) {
		r.Fail("data follows the tree")
	}
	return r.err
}

func (r *Reader) stop(err error) {
	if r.err == nil {
		r.err = err
	}
	r.block, r.at = nil, 0
}

func (r *Reader) uvarint() uint64 {
	if r.at < len(r.block) && r.block[r.at] < 0x80 {
		r.at++
		return uint64(r.block[r.at-1])
	}
	n, size := binary.Uvarint(r.block[r.at:])
	if size <= 0 {
		r.Fail("a number is cut short or too long")
		return 0
	}
	r.at += size
	return n
}

func (r *Reader) take(n int) []byte {
	if n > len(r.block)-r.at {
		r.Fail("a record is cut short")
		return nil
	}
	r.at += n
	return r.block[r.at-n : r.at]
}

func (r *Reader) nextBlock() {
	r.start += int64(len(r.block))
	if !r.fill(lengthSize) {
		return
	}
	size := binary.LittleEndian.Uint32(r.block)
	if size > maxBlock {
		r.Fail("a block of %d bytes is over the limit of %d", size, maxBlock)
		return
	}
	r.start += lengthSize
	r.fill(int(size))
}

// fill replaces the block with the next n bytes of input.
func (r *Reader) fill(n int) bool {
	if r.Failed() {
		return false
	}
	r.block, r.at = slices.Grow(r.block[:0], n)[:n], 0
	if _, err := io.ReadFull(r.in, r.block); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		r.Fail("the stream is cut short")
	} else if err != nil {
		r.stop(fmt.Errorf("read index topology: %w", err))
	}
	return !r.Failed()
}
