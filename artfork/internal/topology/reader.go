package topology

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/worktable/worktable/artfork/internal/node"
	"github.com/worktable/worktable/wal/errs"
)

// ShortLabel is the length of the longest label that Leaf reads.
const ShortLabel = 64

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

// Leaf reads a whole edge record if it is a valid leaf with a short label, away from the block's end.
// Most records are. Otherwise it reads nothing and returns an empty edge, and the caller goes on with Edge.
// The label's capacity is at least ShortLabel, so that it can be read in whole words.
func (r *Reader) Leaf(maxLabel int) (leaf node.Edge, label []byte) {
	const longestRecord = 2 + ShortLabel + 8
	if len(r.block)-r.at < longestRecord {
		return 0, nil
	}
	record := r.block[r.at:]
	tag, at := int(record[0]), 1
	if tag >= 0x80 {
		tag, at = tag&0x7f|int(record[1])<<7, 2 // a third byte would make the label too long
	}
	size := tag >> typeBits
	if Type(tag&(1<<typeBits-1)) != Leaf || size > min(maxLabel, ShortLabel) {
		return 0, nil
	}
	// The varint is decoded without a branch on its length, which is random when keys are.
	word := binary.LittleEndian.Uint64(record[at+size:])
	last := bits.TrailingZeros64(^word & 0x8080808080) // top bit of the number's last byte; 64 if it has over 5
	word &= 1<<(last&63) - 1
	zigzag := word&0x7f | word>>1&(0x7f<<7) | word>>2&(0x7f<<14) | word>>3&(0x7f<<21) | word>>4&(0x7f<<28)
	link := r.after(zigzag)
	if last == 64 || uint64(link) >= math.MaxUint32 {
		return 0, nil
	}
	r.lastLink = uint32(link)
	r.at += at + size + last/8 + 1
	return node.Leaf(uint32(link)), record[at : at+size]
}

// Absent reads the next record if it is an empty edge in this block, and reports whether it was.
func (r *Reader) Absent() bool {
	if r.at == len(r.block) || Type(r.block[r.at]) != Empty {
		return false
	}
	r.at++
	return true
}

// after returns the link at a zigzag-encoded distance from the last one.
func (r *Reader) after(zigzag uint64) int64 {
	return int64(r.lastLink) + (int64(zigzag>>1) ^ -int64(zigzag&1))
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
	link := r.after(r.uvarint())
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
	if layout.Direct() && ascends(keys) {
		return keys
	}
	var seen [4]uint64
	for _, b := range keys {
		if seen[b>>6]>>(b&63)&1 != 0 {
			r.Fail("a %s has key byte %#02x twice", layout.Name, b)
			return nil
		}
		seen[b>>6] |= 1 << (b & 63)
	}
	if layout.Direct() {
		r.Fail("the key bytes of a %s are out of order", layout.Name)
		return nil
	}
	return keys
}

func ascends(keys []byte) bool {
	for i := 1; i < len(keys); i++ {
		if keys[i-1] >= keys[i] {
			return false
		}
	}
	return true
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
