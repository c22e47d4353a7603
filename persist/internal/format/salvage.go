package format

import (
	"errors"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

// MendManifest returns the manifest that data was before one of its bytes changed, or nil if there
// is none. Without its descriptions no row of a store can be read, so this is worth the trouble.
//
// A CRC is linear: the difference between the stored and the computed one is the damage itself, run
// through the register for the rest of the file. Running it backwards finds the place.
func MendManifest(data []byte) *Manifest {
	body := len(data) - checksumSize
	if body < prefaceSize {
		return nil
	}
	difference := le.Uint32(data[body:]) ^ Checksum(0, data[:body])
	if difference>>(bits.TrailingZeros32(difference)&^7) <= 0xff { // the byte is in the checksum
		if m, err := DecodeManifest("", appendChecksum(slices.Clone(data[:body]))); err == nil {
			return m
		}
	}
	for at := body - 1; at >= 0 && difference != 0; at-- {
		for range 8 {
			if difference>>31 == 1 {
				difference = (difference^crc32.Castagnoli)<<1 | 1
			} else {
				difference <<= 1
			}
		}
		if difference <= 0xff {
			mended := slices.Clone(data)
			mended[at] ^= byte(difference)
			if m, err := DecodeManifest("", mended); err == nil {
				return m
			}
		}
	}
	return nil
}

// SalvageRows is Rows, also in a segment whose header is damaged. The page's own checksum is enough.
func (r *PageReader) SalvageRows(p Page, t *Table) ([]Row, error) {
	if _, err := r.segment(p.Segment); err != nil {
		src, err := r.dir.open(SegmentFile.Name(p.Segment))
		if err != nil {
			return nil, err
		}
		r.open[p.Segment] = src
	}
	return r.Rows(p, t.Plan)
}

// FindPages returns every page of a segment that checks out, dead ones too, without the directory.
// If there may have been others, it also returns an error that says where.
func (d Dir) FindPages(s Segment, t *Table) (pages []Page, damage error) {
	path := d.Join(SegmentFile.Name(s.Number))
	data, damage := vfs.ReadFile(d.FS, path)
	if err := checkHeader(path, data[:min(len(data), segmentHeaderSize)], d.Lineage.segmentHeader(s.Number)); errors.Is(err, errForeign) {
		return nil, err
	}
	data = data[:min(int64(len(data)), s.Size)]
	var decoder PageDecoder
	for offset := int64(segmentHeaderSize); offset < s.Size; {
		p, ok := decoder.pageAt(data[min(offset, int64(len(data))):], t)
		if ok {
			p.Segment, p.Offset = s.Number, offset
			pages, offset = append(pages, p), offset+int64(p.Size)
			continue
		}
		if damage == nil {
			damage = errs.Corrupt(path, offset, "no page checks out here")
		}
		offset++
		if offset >= int64(len(data)) {
			break
		}
	}
	return pages, damage
}

// pageAt describes the page of a table that data starts with, if it does.
func (d *PageDecoder) pageAt(data []byte, t *Table) (p Page, ok bool) {
	if len(data) <= pageHeaderSize || PageTable(data) != t.ID {
		return p, false
	}
	p.Checksum, p.Size, p.RawSize = le.Uint32(data), le.Uint32(data[4:]), rawSize(data)
	if p.Size <= pageHeaderSize || int64(p.Size) > min(maxStoredPage, int64(len(data))) || p.RawSize > maxRawPage ||
		Checksum(0, data[checksumSize:p.Size]) != p.Checksum {
		return p, false
	}
	rows, err := d.Decode(data[:p.Size], t.Plan)
	if err != nil {
		return p, false
	}
	p.First, p.Last, p.Rows = rows[0].Link, rows[len(rows)-1].Link, uint32(len(rows))
	return p, true
}
