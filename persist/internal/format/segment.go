package format

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

const (
	segmentMagic      = "WTSEG\r\n\x1a"
	segmentHeaderSize = 24

	// maxOpenSegments bounds the files that one PageReader holds open.
	maxOpenSegments = 64
	readAheadBytes  = 128 << 10
)

// A Lineage marks the segments of a store and of the copies made from it. The page directory tells
// the pages of those apart, by their checksums. The zero value is that of format 1, which has no mark.
type Lineage struct {
	Mark uint64 `json:"mark"`
	From uint64 `json:"from"` // the first file number with the mark
}

// NewLineage returns a lineage for the files from a number on.
func NewLineage(from uint64) Lineage { return Lineage{newMark(), from} }

// newMark returns a random number that always has 19 digits, so that a manifest's size is no matter of chance.
func newMark() uint64 { return 1<<62 | rand.Uint64()>>2 }

func (l Lineage) segmentHeader(number uint64) []byte {
	if l.Mark == 0 || number < l.From {
		return appendChecksum(le.AppendUint64(preface(segmentMagic), number))
	}
	return appendChecksum(le.AppendUint64(preface(segmentMagic), number^l.Mark))
}

var errForeign = errors.New("the file belongs to another store, or has another name")

// checkHeader compares the start of a file with the only header that it may have, in any format.
func (s source) checkHeader(want []byte) error {
	got := make([]byte, len(want))
	if err := s.readAt(got, 0); err != nil {
		return err
	}
	return checkHeader(s.path, got, want)
}

func checkHeader(path string, got, want []byte) error {
	switch err := checkPreface(path, got, string(want[:magicSize])); {
	case err != nil || bytes.Equal(got, inVersion(bytes.Clone(want), versionOf(got))):
		return err
	case endsInChecksum(got):
		return fmt.Errorf("%w: %s at offset %d: %w", errs.ErrCorrupt, path, prefaceSize, errForeign)
	}
	return errs.Corrupt(path, prefaceSize, "the header has a wrong number or checksum")
}

// CreateSegment starts a segment.
func (d Dir) CreateSegment(number uint64) (*Appender, error) {
	a, err := d.Create(SegmentFile.Name(number))
	if err == nil {
		a.buf = append(a.buf, d.Lineage.segmentHeader(number)...)
	}
	return a, err
}

// ExtendSegment opens a segment for more pages.
func (d Dir) ExtendSegment(s Segment) (*Appender, error) {
	file, err := d.FS.OpenWrite(d.Join(SegmentFile.Name(s.Number)))
	if err != nil {
		return nil, err
	}
	return d.appendAt(file, s.Size), nil
}

// TrimSegment cuts off what an unfinished job appended to a segment.
func (d Dir) TrimSegment(s Segment) error {
	return d.trim(SegmentFile.Name(s.Number), d.Lineage.segmentHeader(s.Number), s.Size)
}

// trim cuts a file that grows back to the size that the manifest has for it.
func (d Dir) trim(name string, header []byte, want int64) error {
	src, err := d.open(name)
	if err != nil {
		return err
	}
	size, err := src.file.Size()
	if err == nil {
		err = src.checkHeader(header)
	}
	src.close()
	if err != nil || size == want {
		return err
	}
	if size < want {
		return errs.Corrupt(src.path, size, "the file is cut short")
	}
	file, err := d.FS.OpenWrite(src.path)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(want), file.Close())
}

// A PageReader reads pages from segments, for one goroutine. What it returns is good until its
// next call.
type PageReader struct {
	dir     Dir
	open    map[uint64]source
	stored  []byte
	ahead   Address // what stored holds after ReadAhead
	decoder PageDecoder
}

// NewPageReader returns a reader, which the caller closes.
func (d Dir) NewPageReader() *PageReader { return &PageReader{dir: d, open: map[uint64]source{}} }

// Close closes the reader's files. It opens them again if it is used again.
func (r *PageReader) Close() {
	for _, src := range r.open {
		src.close()
	}
	clear(r.open)
}

func (r *PageReader) segment(number uint64) (source, error) {
	if src, ok := r.open[number]; ok {
		return src, nil
	}
	if len(r.open) == maxOpenSegments {
		r.Close()
	}
	src, err := r.dir.open(SegmentFile.Name(number))
	if err != nil {
		return src, err
	}
	if err := src.checkHeader(r.dir.Lineage.segmentHeader(number)); err != nil {
		src.close()
		return src, err
	}
	r.open[number] = src
	return src, nil
}

// Stored returns the bytes of a page, checked but not decoded.
func (r *PageReader) Stored(at Address) ([]byte, error) {
	src, err := r.segment(at.Segment)
	if err != nil {
		return nil, err
	}
	var page []byte
	if r.ahead.holds(at) {
		page = r.stored[at.Offset-r.ahead.Offset:][:at.Size]
	} else {
		r.stored, r.ahead = resize(r.stored, int(at.Size)), Address{}
		page = r.stored
		if err := src.readAt(page, at.Offset); err != nil {
			return nil, err
		}
	}
	if le.Uint32(page) != at.Checksum || Checksum(0, page[checksumSize:]) != at.Checksum {
		return nil, errs.Corrupt(src.path, at.Offset, "a page fails its checksum")
	}
	return page, nil
}

func (a Address) end() int64 { return a.Offset + int64(a.Size) }

func (a Address) holds(b Address) bool {
	return a.Segment == b.Segment && a.Offset <= b.Offset && b.end() <= a.end()
}

// ReadAhead reads the first of the pages with one call, as far as they follow each other in a segment.
func (r *PageReader) ReadAhead(pages []Page) error {
	span := pages[0].Address
	if r.ahead.holds(span) {
		return nil
	}
	for _, p := range pages[1:] {
		if p.Segment != span.Segment || p.Offset != span.end() || span.Size+p.Size > readAheadBytes {
			break
		}
		span.Size += p.Size
	}
	src, err := r.segment(span.Segment)
	if err != nil {
		return err
	}
	r.stored, r.ahead = resize(r.stored, int(span.Size)), Address{}
	if err := src.readAt(r.stored, span.Offset); err != nil {
		return err
	}
	r.ahead = span
	return nil
}

// Rows returns the rows of a page.
func (r *PageReader) Rows(p Page, plan *keyplan.Plan) ([]Row, error) {
	stored, err := r.Stored(p.Address)
	if err != nil {
		return nil, err
	}
	rows, err := r.decoder.Decode(stored, plan)
	if err == nil && (len(rows) != int(p.Rows) || rows[0].Link != p.First || rows[len(rows)-1].Link != p.Last) {
		err = errors.New("a page does not hold the links that the directory gives for it")
	}
	if err != nil {
		return nil, errs.Corrupt(r.open[p.Segment].path, p.Offset, "%v", err)
	}
	return rows, nil
}

// Walk checks every page of a segment, dead ones too, without the directory.
func (r *PageReader) Walk(s Segment, visit func(at Address, stored []byte) error) error {
	src, err := r.segment(s.Number)
	if err != nil {
		return err
	}
	header := make([]byte, pageHeaderSize)
	for offset := int64(segmentHeaderSize); offset < s.Size; {
		if err := src.readAt(header, offset); err != nil {
			return err
		}
		at := Address{Segment: s.Number, Offset: offset, Size: le.Uint32(header[4:]), Checksum: le.Uint32(header)}
		if at.Size <= pageHeaderSize || int64(at.Size) > min(maxStoredPage, s.Size-offset) {
			return errs.Corrupt(src.path, offset, "a page claims a size of %d", at.Size)
		}
		stored, err := r.Stored(at)
		if err == nil {
			err = visit(at, stored)
		}
		if err != nil {
			return err
		}
		offset += int64(at.Size)
	}
	return nil
}
