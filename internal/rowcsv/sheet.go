package rowcsv

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/rowjson"
)

// Options settle what a sheet leaves open.
type Options struct {
	Tabs    bool // of the separators that fit the header equally well, take the tab and not the comma
	Decimal Decimal
	Dates   DateOrder
}

// A Sheet reads rows from CSV or TSV. It holds one record at a time.
type Sheet struct {
	Options
	rows *rowjson.Reader
	open func() io.Reader

	knowsSource bool // the reader's options name one

	header  header
	columns []column
	order   []int // of the columns that have a field, by their paths
	records *records
	object  []byte
}

// NewSheet returns the rows of a sheet. It calls open for each pass over the text, since how a cell is to be
// read can depend on the last one of its column.
func NewSheet(open func() io.Reader, rows *rowjson.Reader, options Options) *Sheet {
	return &Sheet{Options: options, rows: rows, open: open}
}

// Next returns the next row, or io.EOF, and the line on which the row starts or the error is.
func (s *Sheet) Next() (row string, line int64, err error) {
	if s.records == nil {
		if line, err = s.start(); err != nil {
			return "", line, err
		}
	}
	cells, err := s.nextCells()
	if err == nil {
		err = s.translate(cells)
	}
	if err == nil {
		row, err = s.rows.Row(s.object)
	}
	return row, s.records.line, err
}

// start finds the header, and makes the pass that learns how each column spells its numbers and dates.
func (s *Sheet) start() (line int64, err error) {
	start, err := io.ReadAll(io.LimitReader(s.open(), headerBytes))
	if err != nil {
		return 1, err
	}
	if bytes.Contains(start, []byte("\r")) && !bytes.Contains(start, newline) { // as Excel saves "CSV (Macintosh)"
		open := s.open
		s.open = func() io.Reader { return returnsAsNewlines{open()} }
		start = bytes.ReplaceAll(start, []byte("\r"), newline)
	}
	separators := ",;\t|"
	if s.Tabs {
		separators = "\t,;|"
	}
	if s.header, err = findHeader(start, separators, s.rows); err != nil {
		return 1, err
	} else if s.header.matches == 0 {
		return 1, io.EOF
	}
	if s.columns, err = s.header.columns(s.rows); err != nil {
		return s.header.line, err
	}
	for i, c := range s.columns {
		if c.Path != nil {
			s.order = append(s.order, i)
		}
	}
	slices.SortFunc(s.order, func(a, b int) int { return slices.Compare(s.columns[a].Path, s.columns[b].Path) })
	if s.knowsSource = s.rows.From != ""; !s.knowsSource {
		s.rows.From = rowjson.FromExport // encoding/json writes no sheets
	}
	if err = s.rewind(); err == nil {
		err = s.survey()
	}
	if err == nil {
		err = s.rewind()
	}
	return s.records.line, err
}

type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	return copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), newline)), err
}

// rewind starts a pass, and reads up to and including the header.
func (s *Sheet) rewind() error {
	s.records = newRecords(s.open(), s.header.dialect)
	width := s.header.matches
	for {
		cells, err := s.records.next()
		switch {
		case s.records.line >= s.header.line:
			s.header.cells = cells
			for i, cell := range cells {
				s.header.quotesAll = s.header.quotesAll || plainName.MatchString(cell) && s.records.isQuoted(i)
			}
			return err
		case errors.Is(err, csv.ErrQuote):
		case err != nil:
			return err
		case width > 2 && len(slices.DeleteFunc(cells, isBlank)) >= width:
			return fmt.Errorf("it is too wide for a title, but comes before the header, which is on line %d", s.header.line)
		}
	}
}

func (s *Sheet) survey() error {
	for {
		cells, err := s.nextCells()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, i := range s.order {
			if c := &s.columns[i]; c.isNumber() {
				c.noteNumber(strings.TrimSpace(cells[i]), s.header.separator)
			} else if c.class == timeClass {
				c.noteDate(strings.TrimSpace(cells[i]))
			}
		}
	}
}

// nextCells returns the next record that is neither empty nor the header again. It has each named column.
func (s *Sheet) nextCells() ([]string, error) {
	for {
		cells, err := s.records.next()
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(cells, hasText) || s.repeatsHeader(cells) {
			continue
		}
		for i := range max(len(cells), len(s.columns)) {
			switch named := i < len(s.columns) && s.columns[i].name != ""; {
			case named && i >= len(cells):
				return nil, fmt.Errorf("it ends before the column %.60q; a row needs a cell for each, be it empty", s.columns[i].name)
			case !named && i < len(cells) && hasText(cells[i]) && (i >= len(s.columns) || !slices.Contains(s.rows.Ignore, "")):
				return nil, fmt.Errorf("column %d has %.60q, but no name in the header; is a cell before it missing its quotes?", i+1, cells[i])
			}
		}
		return cells, nil
	}
}

// repeatsHeader finds where files were joined, each of which may have a byte-order mark.
func (s *Sheet) repeatsHeader(cells []string) bool {
	first := s.header.cells[0]
	return (cells[0] == first || cells[0] == "\uFEFF"+first) && slices.Equal(cells[1:], s.header.cells[1:])
}
