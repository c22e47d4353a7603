package format

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math"
)

const (
	// MaxLink is the greatest link.
	MaxLink = math.MaxUint32 - 1

	// A patch has at most one entry for every patchShare of its base.
	patchShare = 4
)

// A Directory says where a table's pages are. Its own file is the base, which is seldom written.
type Directory struct {
	File
	// Patch has the pages that have come and gone since. An entry replaces the base's that starts at
	// the same link, and one without rows only removes it.
	Patch File `json:"patch,omitzero"`
}

// A Page is an entry of a page directory: a range of links, and where their rows are. The ranges of
// a directory ascend and do not overlap.
type Page struct {
	First, Last uint32 // links that both have a row
	Rows        uint32
	RawSize     uint32 // before compression
	Address
}

// Removal returns the edit that takes the page out of a directory.
func (p Page) Removal() Page { return Page{First: p.First, Last: p.First} }

// Address locates a stored page.
type Address struct {
	Segment  uint64
	Offset   int64
	Size     uint32 // with the page's header
	Checksum uint32
}

// linkAfter returns what the gap before the next entry counts from. In a patch a removal can lie inside a
// page's range.
func linkAfter(p Page, h Header) uint32 {
	if h == patchHeader {
		return p.First + 1
	}
	return p.Last + 1
}

// A pageSource gives entries in ascending order of their first links.
type pageSource func() (p Page, ok bool)

// over returns the entries of both sources, but for those of older that newer replaces.
func (newer pageSource) over(older pageSource) pageSource {
	a, hasA := newer()
	b, hasB := older()
	return func() (p Page, ok bool) {
		if !hasA || hasB && b.First < a.First {
			p, ok = b, hasB
			b, hasB = older()
			return p, ok
		}
		if hasB && b.First == a.First {
			b, hasB = older()
		}
		p = a
		a, hasA = newer()
		return p, true
	}
}

// pages yields the entries that are not removals.
func (s pageSource) pages() iter.Seq[Page] {
	return func(yield func(Page) bool) {
		for p, ok := s(); ok; p, ok = s() {
			if p.Rows > 0 && !yield(p) {
				return
			}
		}
	}
}

func (s pageSource) all() iter.Seq[Page] {
	return func(yield func(Page) bool) {
		for p, ok := s(); ok && yield(p); p, ok = s() {
		}
	}
}

// A directoryReader reads a base or a patch. Without a file it has no entries.
type directoryReader struct {
	in       *StreamReader
	header   Header
	nextLink uint32
	entries  int64
	err      error
}

func (d Dir) readDirectory(f File, h Header) *directoryReader {
	r := &directoryReader{header: h}
	if f.Number != 0 {
		r.in, r.err = d.OpenStream(f, h)
	}
	return r
}

func (r *directoryReader) close() {
	if r.in != nil {
		r.in.Close()
	}
}

// next is a pageSource. After the last entry, check err.
func (r *directoryReader) next() (Page, bool) {
	in := r.in
	if in == nil || r.err != nil {
		return Page{}, false
	}
	if !in.More() {
		r.err = in.End(r.entries)
		return Page{}, false
	}
	first := uint64(r.nextLink) + in.number("a gap between pages", MaxLink)
	last := first + in.number("a page's range", MaxLink)
	p := Page{First: uint32(first), Last: uint32(last)}
	p.Rows = uint32(in.number("a page's row count", last-first+1))
	p.RawSize = uint32(in.number("a page's raw size", maxRawPage))
	p.Segment = in.number("a segment number", math.MaxUint64)
	p.Offset = int64(in.number("a page's offset", math.MaxInt64))
	p.Size = uint32(in.number("a page's size", maxStoredPage))
	p.Checksum = uint32(in.number("a page's checksum", math.MaxUint32))
	if last > MaxLink {
		in.Fail("a page has links out of range")
	}
	r.nextLink, r.entries, r.err = linkAfter(p, r.header), r.entries+1, in.err
	return p, r.err == nil
}

// EachPage streams a table's page directory, and checks it against the manifest.
func (d Dir) EachPage(t *Table, visit func(Page) error) error {
	if t.Directory.Number == 0 {
		return nil
	}
	base, patch := d.readDirectory(t.Directory.File, directoryHeader), d.readDirectory(t.Directory.Patch, patchHeader)
	defer base.close()
	defer patch.close()
	damage := func(problem string, args ...any) error {
		if base.err == nil && patch.err == nil {
			base.in.Fail(problem, args...)
			return base.in.err
		}
		return cmp.Or(base.err, patch.err)
	}
	unclaimed := make(map[uint64]*Segment, len(t.Segments))
	for _, s := range t.Segments {
		unclaimed[s.Number] = &s
	}
	var rows int64
	var next uint32
	for p := range pageSource(patch.next).over(base.next).pages() {
		s := unclaimed[p.Segment]
		switch {
		case base.err != nil || patch.err != nil:
			return cmp.Or(base.err, patch.err) // what follows from the other file alone may be wrong
		case p.First < next || p.Last >= t.Links || p.Size <= pageHeaderSize:
			return damage("a page is empty, overlaps another, or has links beyond the table's")
		case s == nil || p.Offset < segmentHeaderSize || p.Offset > s.Size-int64(p.Size):
			return damage("a page lies outside the table's segments")
		}
		if err := visit(p); err != nil {
			return err
		}
		s.Live -= int64(p.Size)
		next, rows = p.Last+1, rows+int64(p.Rows)
	}
	for _, s := range t.Segments {
		if unclaimed[s.Number].Live != 0 {
			return damage("the pages in %s do not add up to its live bytes", SegmentFile.Name(s.Number))
		}
	}
	if rows != t.Rows {
		return damage("the pages hold %d rows, want %d", rows, t.Rows)
	}
	return cmp.Or(base.err, patch.err)
}

// EditDirectory returns a directory with edits, which ascend strictly by their first links, applied.
// It writes one file with the given number: a new patch or, if that would be too long, a new base.
func (d Dir) EditDirectory(old Directory, edits []Page, number uint64) (Directory, error) {
	isSmall := (old.Patch.Entries+int64(len(edits)))*patchShare <= old.Entries
	edited := pageSource(func() (p Page, ok bool) {
		if len(edits) == 0 {
			return p, false
		}
		p, edits = edits[0], edits[1:]
		return p, true
	})
	patch := d.readDirectory(old.Patch, patchHeader)
	defer patch.close()
	edited = edited.over(patch.next)
	if isSmall {
		file, err := d.writeDirectory(number, patchHeader, edited.all())
		return Directory{old.File, file}, cmp.Or(patch.err, err)
	}
	base := d.readDirectory(old.File, directoryHeader)
	defer base.close()
	file, err := d.writeDirectory(number, directoryHeader, edited.over(base.next).pages())
	return Directory{File: file}, cmp.Or(base.err, patch.err, err)
}

func (d Dir) writeDirectory(number uint64, h Header, entries iter.Seq[Page]) (File, error) {
	out, err := d.CreateStream(number, h)
	if err != nil {
		return File{}, err
	}
	defer out.Abandon()
	var (
		buf   []byte
		next  uint32
		count int64
	)
	for p := range entries {
		buf = buf[:0]
		for _, v := range [...]uint64{
			uint64(p.First - next), uint64(p.Last - p.First), uint64(p.Rows), uint64(p.RawSize),
			p.Segment, uint64(p.Offset), uint64(p.Size), uint64(p.Checksum),
		} {
			buf = binary.AppendUvarint(buf, v)
		}
		if _, err := out.Write(buf); err != nil {
			return File{}, err
		}
		next, count = linkAfter(p, h), count+1
	}
	return out.Finish(count)
}
