package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

const (
	// s2Flag, in the raw size of a page's header, says that the page is compressed with S2. Without it
	// the page is of format 1, and one zstd frame. Such pages last, since merges copy them as they are.
	s2Flag = 1 << 31

	// tile is the side of the squares that transpose works on.
	tile = 8
)

// compress puts the page's body after room for its header. Rows of one length are stored by columns:
// the first byte of each, then the second, and so on. That turns the high bytes of numbers into runs.
func (b *PageBuilder) compress() {
	raw, rows, stride := b.raw, b.Rows(), 0
	length, n := binary.Uvarint(raw[1:])
	if first := 1 + n + int(length); len(raw) == rows*first && min(rows, first) >= tile {
		b.shuffled = resize(b.shuffled, len(raw))
		transpose(b.shuffled, raw, rows, first)
		raw, stride = b.shuffled, first
	}
	head := binary.AppendUvarint(resize(b.stored, pageHeaderSize), uint64(b.page.First))
	head = binary.AppendUvarint(head, uint64(stride))
	head = slices.Grow(head, s2.MaxEncodedLen(len(raw)))
	block := s2.Encode(head[len(head):cap(head)], raw)
	b.stored = head[:len(head)+len(block)]
}

// A decompressor reuses its memory from page to page.
type decompressor struct {
	raw, shuffled []byte
	zstd          *zstd.Decoder
}

// decompress returns the rows of a page whose raw size is in range, and the link that they count from.
func (d *decompressor) decompress(stored []byte) (raw []byte, first uint64, err error) {
	size, body := int(rawSize(stored)), stored[pageHeaderSize:]
	if le.Uint32(stored[8:])&s2Flag == 0 {
		raw, err = d.fromZstd(body, size)
		return raw, 0, err
	}
	first, n := binary.Uvarint(body)
	if n <= 0 || first > MaxLink {
		return nil, 0, errors.New("its first link is out of range")
	}
	stride, m := binary.Uvarint(body[n:])
	if m <= 0 || stride > 0 && (stride < tile || uint64(size)%stride != 0 || uint64(size)/stride < tile) {
		return nil, 0, errors.New("its columns do not fit its size")
	}
	block := body[n+m:]
	if got, err := s2.DecodedLen(block); err != nil || got != size {
		return nil, 0, fmt.Errorf("it does not have the %d bytes of its header", size)
	}
	d.raw = resize(d.raw, size)
	if _, err := s2.Decode(d.raw, block); err != nil || stride == 0 {
		return d.raw, first, err
	}
	d.shuffled = resize(d.shuffled, size)
	transpose(d.shuffled, d.raw, int(stride), size/int(stride))
	return d.shuffled, first, nil
}

// transpose makes the rows of src the columns of dst. There are at least a tile of each, so that the
// last tiles can overlap those before them.
func transpose(dst, src []byte, rows, columns int) {
	for r := 0; r < rows; r += tile {
		r := min(r, rows-tile)
		for c := 0; c < columns; c += tile {
			c := min(c, columns-tile)
			transposeTile(dst[c*rows+r:], rows, src[r*columns+c:], columns)
		}
	}
}

// transposeTile holds each row in a word, and trades halves, then quarters, then single bytes.
func transposeTile(dst []byte, dstStride int, src []byte, srcStride int) {
	const halves, quarters, eighths = 0x00000000ffffffff, 0x0000ffff0000ffff, 0x00ff00ff00ff00ff
	load := func(row int) uint64 { return le.Uint64(src[row*srcStride:][:tile]) }
	a, e := trade(load(0), load(4), 32, halves)
	b, f := trade(load(1), load(5), 32, halves)
	c, g := trade(load(2), load(6), 32, halves)
	d, h := trade(load(3), load(7), 32, halves)
	a, c = trade(a, c, 16, quarters)
	b, d = trade(b, d, 16, quarters)
	e, g = trade(e, g, 16, quarters)
	f, h = trade(f, h, 16, quarters)
	store := func(row int, x, y uint64) {
		x, y = trade(x, y, 8, eighths)
		le.PutUint64(dst[row*dstStride:][:tile], x)
		le.PutUint64(dst[(row+1)*dstStride:][:tile], y)
	}
	store(0, a, b)
	store(2, c, d)
	store(4, e, f)
	store(6, g, h)
}

// trade swaps the bits of y that are under the mask with the bits of x that are shift places higher.
func trade(x, y uint64, shift uint, mask uint64) (uint64, uint64) {
	differ := (x>>shift ^ y) & mask
	return x ^ differ<<shift, y ^ differ
}
