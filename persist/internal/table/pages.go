package table

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

const (
	// defaultPageRows trades what one changed row costs a checkpoint against compression and the
	// size of the directory.
	defaultPageRows = 96

	// Within these bounds a table has about segmentsPerTable segments. A segment is the least that can be
	// given back, so this sets how little free space is enough to shrink a table.
	MinSegmentBytes  = 4 << 20
	maxSegmentBytes  = 256 << 20
	segmentsPerTable = 32
)

// A PageWriter adds pages to a table and drops others, and then edits its page directory.
type PageWriter struct {
	w        Writer
	table    *format.Table
	oldBytes int64            // of live pages, at the start
	gained   map[uint64]int64 // live bytes, by segment
	edits    []format.Page
	written  int64 // bytes of pages
	builder  format.PageBuilder
	nextLink uint32
	segment  *format.Appender // of the table's last segment
	sealed   bool             // that segment takes no more pages
}

// NewPageWriter starts to change the rows of t, which must therefore not be in a published manifest.
// Each page that t has must be kept or dropped. Indexes are left alone. The caller defers Abandon and
// calls Finish.
func (w Writer) NewPageWriter(t *format.Table) *PageWriter {
	if w.PageRows == 0 {
		w.PageRows = defaultPageRows
	}
	p := &PageWriter{w: w, table: t, gained: map[uint64]int64{}, sealed: len(t.Segments) == 0}
	p.oldBytes, _ = t.PageBytes()
	t.Rows, t.Links = 0, 0
	return p
}

// Add appends a row, and copies it.
func (p *PageWriter) Add(link uint32, row string) error {
	if link < p.nextLink || link > format.MaxLink {
		return fmt.Errorf("link %d is out of order or range", link)
	}
	if len(row) > schema.MaxRow {
		return fmt.Errorf("%w: a row of %d bytes is past the limit of %d", errs.ErrTooLarge, len(row), schema.MaxRow)
	}
	if p.builder.Rows() == p.w.PageRows || !p.builder.Fits(row) {
		if err := p.flush(); err != nil {
			return err
		}
	}
	p.builder.Add(link, row)
	p.nextLink = link + 1
	return nil
}

// underfull reports whether a page is worth rewriting to join it with rows beside it.
func (p *PageWriter) underfull(page format.Page) bool {
	return int(page.Rows) <= p.w.PageRows/2 && page.RawSize <= format.PageBytes/2
}

func (p *PageWriter) flush() error {
	if p.builder.Rows() == 0 {
		return nil
	}
	return p.store(p.builder.Take(p.table.ID))
}

// keep counts a page that stays where it is. Rows that are added later go to a page after it.
func (p *PageWriter) keep(page format.Page) error {
	p.count(page)
	return p.flush()
}

// drop takes a page out of the table.
func (p *PageWriter) drop(page format.Page) {
	p.gained[page.Segment] -= int64(page.Size)
	p.edits = append(p.edits, page.Removal())
}

// store appends a page's bytes to the active segment.
func (p *PageWriter) store(page format.Page, stored []byte) error {
	active, err := p.activeSegment()
	if err != nil {
		return err
	}
	page.Segment, page.Offset = active.Number, active.Size
	if _, err := p.segment.Write(stored); err != nil {
		return err
	}
	active.Size += int64(len(stored))
	p.written += int64(len(stored))
	p.gained[page.Segment] += int64(page.Size)
	p.edits = append(p.edits, page)
	p.count(page)
	return p.w.Tick(0)
}

func (p *PageWriter) count(page format.Page) {
	p.table.Rows += int64(page.Rows)
	p.table.Links = max(p.table.Links, page.Last+1)
}

func (p *PageWriter) segmentLimit() int64 {
	if p.w.SegmentBytes > 0 {
		return p.w.SegmentBytes
	}
	size := max(p.oldBytes, p.written)
	return min(max(size/segmentsPerTable, MinSegmentBytes), maxSegmentBytes)
}

func (p *PageWriter) activeSegment() (_ *format.Segment, err error) {
	t := p.table
	if !p.sealed {
		if last := &t.Segments[len(t.Segments)-1]; last.Size < p.segmentLimit() {
			if p.segment == nil {
				p.segment, err = p.w.ExtendSegment(*last)
			}
			return last, err
		}
	}
	if err := p.finishSegment(); err != nil {
		return nil, err
	}
	number := p.w.newFile()
	if p.segment, err = p.w.CreateSegment(number); err != nil {
		return nil, err
	}
	t.Segments, p.sealed = append(t.Segments, format.Segment{Number: number, Size: p.segment.Size()}), false
	return &t.Segments[len(t.Segments)-1], nil
}

func (p *PageWriter) finishSegment() error {
	segment := p.segment
	if segment == nil {
		return nil
	}
	p.segment = nil
	return segment.Finish()
}

// Finish syncs the pages and the directory, and puts them in the table. Segments that have no live
// page leave it.
func (p *PageWriter) Finish() error {
	err := p.flush()
	if err == nil {
		err = p.finishSegment()
	}
	if err == nil {
		err = cmp.Or(p.editDirectory(), p.w.Tick(0))
	}
	t := p.table
	for i := range t.Segments {
		t.Segments[i].Live += p.gained[t.Segments[i].Number]
	}
	t.Segments = slices.DeleteFunc(t.Segments, func(s format.Segment) bool { return s.Live == 0 })
	return err
}

func (p *PageWriter) editDirectory() (err error) {
	switch t := p.table; {
	case t.Rows == 0:
		t.Directory = format.Directory{}
	case len(p.edits) > 0:
		// Of a new page and a removal at one link, the page counts.
		slices.SortFunc(p.edits, func(a, b format.Page) int { return cmp.Or(cmp.Compare(a.First, b.First), cmp.Compare(b.Rows, a.Rows)) })
		edits := slices.CompactFunc(p.edits, func(a, b format.Page) bool { return a.First == b.First })
		t.Directory, err = p.w.EditDirectory(t.Directory, edits, p.w.newFile())
	}
	return err
}

// Abandon closes whatever Finish has not.
func (p *PageWriter) Abandon() {
	if p.segment != nil {
		p.segment.Abandon()
	}
}
