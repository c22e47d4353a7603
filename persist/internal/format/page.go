package format

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/borrow"
)

const (
	// PageBytes bounds the rows of a page, unless it has only one.
	PageBytes = 64 << 10

	pageHeaderSize = 16
	rowOverhead    = 2 * binary.MaxVarintLen32
	maxRawPage     = schema.MaxRow + rowOverhead
	maxStoredPage  = maxRawPage + maxRawPage/128 // compression adds a few bytes to what it cannot shrink
)

// A PageBuilder gathers rows, in ascending order of link, into a page.
type PageBuilder struct {
	page                  Page
	raw, shuffled, stored []byte
}

// Rows returns the number of rows gathered.
func (b *PageBuilder) Rows() int { return int(b.page.Rows) }

// Fits reports whether the page has room for a row.
func (b *PageBuilder) Fits(row string) bool {
	return b.page.Rows == 0 || len(b.raw)+rowOverhead+len(row) <= PageBytes
}

// Add appends a row that fits.
func (b *PageBuilder) Add(link uint32, row string) {
	gap := link - b.page.Last - 1
	if b.page.Rows == 0 {
		b.page.First, gap = link, 0
	}
	b.raw = binary.AppendUvarint(b.raw, uint64(gap))
	b.raw = binary.AppendUvarint(b.raw, uint64(len(row)))
	b.raw = append(b.raw, row...)
	b.page.Last = link
	b.page.Rows++
}

// Take empties the builder. It returns the page, which has no segment and offset yet, and its
// bytes, which are good until the next Take.
func (b *PageBuilder) Take(table uint32) (Page, []byte) {
	b.compress()
	p := b.page
	p.RawSize, p.Size = uint32(len(b.raw)), uint32(len(b.stored))
	le.PutUint32(b.stored[4:], p.Size)
	le.PutUint32(b.stored[8:], p.RawSize|s2Flag)
	le.PutUint32(b.stored[12:], table)
	p.Checksum = Checksum(0, b.stored[checksumSize:])
	le.PutUint32(b.stored, p.Checksum)
	b.page, b.raw = Page{}, b.raw[:0]
	return p, b.stored
}

// PageTable returns the ID of the table that wrote a stored page.
func PageTable(stored []byte) uint32 { return le.Uint32(stored[12:]) }

// rawSize returns the size of a stored page's rows.
func rawSize(stored []byte) uint32 { return le.Uint32(stored[8:]) &^ s2Flag }

// Row is a row and its link.
type Row struct {
	Link uint32
	Data string
}

// A PageDecoder decodes pages into memory that it reuses.
type PageDecoder struct {
	decompressor
	rows []Row
}

// Decode returns the rows, each well-formed, of a stored page. They are good until the next call.
func (d *PageDecoder) Decode(stored []byte, plan *keyplan.Plan) ([]Row, error) {
	if len(stored) <= pageHeaderSize {
		return nil, errors.New("a page is cut short")
	}
	size := rawSize(stored)
	if size == 0 || size > maxRawPage {
		return nil, fmt.Errorf("a page claims a raw size of %d", size)
	}
	raw, first, err := d.decompress(stored)
	if err != nil {
		return nil, fmt.Errorf("a page does not decompress: %w", err)
	}
	return d.split(raw, first, plan)
}

func (d *PageDecoder) split(raw []byte, first uint64, plan *keyplan.Plan) ([]Row, error) {
	d.rows = d.rows[:0]
	for link := first; len(raw) > 0; link++ {
		gap, n := binary.Uvarint(raw)
		link += gap
		if n <= 0 || gap > MaxLink || link > MaxLink {
			return nil, errors.New("a page has a link out of range")
		}
		length, m := binary.Uvarint(raw[n:])
		if m <= 0 || length > uint64(len(raw)-n-m) {
			return nil, fmt.Errorf("the row at link %d is cut short", link)
		}
		raw = raw[n+m:]
		row := borrow.String(raw[:length])
		if err := plan.Validate(row); err != nil {
			return nil, fmt.Errorf("the row at link %d is malformed: %w", link, err)
		}
		d.rows, raw = append(d.rows, Row{uint32(link), row}), raw[length:]
	}
	return d.rows, nil
}
