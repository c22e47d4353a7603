package format

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/keyplan"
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

// Before format 3 an archive's block has whole commits and no times, and so a shorter header.
const format2BlockHeaderSize = 36

// decodeFormat2Commits is decodeCommits for such a block.
//
//	commit = skipped:uvarint changes:uvarint (length:uvarint before length:uvarint after)*
func decodeFormat2Commits(raw []byte, first uint64, plan *keyplan.Plan) (commits []history.Commit, err error) {
	var changes []history.Change
	for last := first - 1; len(raw) > 0; {
		skipped, n := binary.Uvarint(raw)
		count, m := binary.Uvarint(raw[max(n, 0):])
		if n <= 0 || m <= 0 || skipped >= math.MaxUint64-last {
			return nil, errMalformedCommit
		}
		raw = raw[n+m:]
		c, start := history.Commit{Revision: last + 1 + skipped, Previous: last}, len(changes)
		for range count {
			var change history.Change
			if change, raw, err = cutChange(raw, 0, plan); err != nil {
				return nil, fmt.Errorf("revision %d: %w", c.Revision, err)
			}
			changes = append(changes, change)
		}
		c.Changes = slices.Clip(changes[start:])
		commits, last = append(commits, c), c.Revision
	}
	return commits, nil
}
