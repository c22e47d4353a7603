package format

import (
	"encoding/binary"
	"math"
)

// MaxLink is the greatest link.
const MaxLink = math.MaxUint32 - 1

// A Page is an entry of a page directory: a range of links, and where their rows are. The ranges of
// a directory ascend and do not overlap.
type Page struct {
	First, Last uint32 // links that both have a row
	Rows        uint32
	RawSize     uint32 // before compression
	Address
}

// Address locates a stored page.
type Address struct {
	Segment  uint64
	Offset   int64
	Size     uint32 // with the page's header
	Checksum uint32
}

// A DirectoryWriter writes a page directory.
type DirectoryWriter struct {
	stream   *StreamWriter
	nextLink uint32
	pages    int64
	buf      []byte
}

// CreateDirectory starts a page directory. The caller finishes or abandons it.
func (d Dir) CreateDirectory(number uint64) (*DirectoryWriter, error) {
	stream, err := d.CreateStream(number, directoryHeader)
	if err != nil {
		return nil, err
	}
	return &DirectoryWriter{stream: stream}, nil
}

// Add appends a page whose links follow those of the page before.
func (w *DirectoryWriter) Add(p Page) error {
	w.buf = w.buf[:0]
	for _, v := range [...]uint64{
		uint64(p.First - w.nextLink), uint64(p.Last - p.First), uint64(p.Rows), uint64(p.RawSize),
		p.Segment, uint64(p.Offset), uint64(p.Size), uint64(p.Checksum),
	} {
		w.buf = binary.AppendUvarint(w.buf, v)
	}
	w.nextLink = p.Last + 1
	w.pages++
	_, err := w.stream.Write(w.buf)
	return err
}

// Finish syncs and closes the directory, and describes it.
func (w *DirectoryWriter) Finish() (File, error) { return w.stream.Finish(w.pages) }

// Abandon closes the directory unless it is finished.
func (w *DirectoryWriter) Abandon() { w.stream.Abandon() }

// EachPage streams a table's page directory, and checks it against the manifest.
func (d Dir) EachPage(t *Table, visit func(Page) error) error {
	if t.Directory.Number == 0 {
		return nil
	}
	r, err := d.OpenStream(t.Directory, directoryHeader)
	if err != nil {
		return err
	}
	defer r.Close()
	unclaimed := make(map[uint64]*Segment, len(t.Segments))
	for _, s := range t.Segments {
		unclaimed[s.Number] = &s
	}
	var pages, rows int64
	for next := uint32(0); r.More(); pages++ {
		p := r.page(next, t.Links)
		s := unclaimed[p.Segment]
		if s == nil || p.Offset < segmentHeaderSize || p.Offset > s.Size-int64(p.Size) {
			r.Fail("a page lies outside the table's segments")
		}
		if r.err != nil {
			return r.err
		}
		if err := visit(p); err != nil {
			return err
		}
		s.Live -= int64(p.Size)
		next, rows = p.Last+1, rows+int64(p.Rows)
	}
	for _, s := range t.Segments {
		if unclaimed[s.Number].Live != 0 {
			r.Fail("the pages in %s do not add up to its live bytes", SegmentFile.Name(s.Number))
		}
	}
	if rows != t.Rows {
		r.Fail("the pages hold %d rows, want %d", rows, t.Rows)
	}
	return r.End(pages)
}

// page reads an entry whose links are at least next and below links.
func (r *StreamReader) page(next, links uint32) Page {
	first := uint64(next) + r.number("a gap between pages", MaxLink)
	last := first + r.number("a page's range", MaxLink)
	p := Page{First: uint32(first), Last: uint32(last)}
	p.Rows = uint32(r.number("a page's row count", last-first+1))
	p.RawSize = uint32(r.number("a page's raw size", maxRawPage))
	p.Segment = r.number("a segment number", math.MaxUint64)
	p.Offset = int64(r.number("a page's offset", math.MaxInt64))
	p.Size = uint32(r.number("a page's size", maxStoredPage))
	p.Checksum = uint32(r.number("a page's checksum", math.MaxUint32))
	if last >= uint64(links) || p.Rows == 0 || p.Size <= pageHeaderSize {
		r.Fail("a page is empty, or has links beyond the table's")
	}
	return p
}
