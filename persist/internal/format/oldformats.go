package format

import (
	"fmt"

	"github.com/klauspost/compress/zstd"
)

// This file reads what only earlier formats have.

// zstdSlack is room after the output, with which zstd takes its faster way of copying.
const zstdSlack = 64

// fromZstd decompresses a page of format 1.
//
// It works on whole buffers, so its decoder starts no goroutine and needs no closing. That is not
// pooled for the process: it holds channels, which must not cross between testing/synctest bubbles.
func (d *decompressor) fromZstd(frame []byte, size int) (raw []byte, err error) {
	if d.zstd == nil {
		d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderMaxMemory(2*maxRawPage))
		if err != nil {
			return nil, err
		}
	}
	d.raw = resize(d.raw, size+zstdSlack)
	raw, err = d.zstd.DecodeAll(frame, d.raw[:0:len(d.raw)])
	if err == nil && len(raw) != size {
		err = fmt.Errorf("it has %d bytes, want %d", len(raw), size)
	}
	return raw, err
}
