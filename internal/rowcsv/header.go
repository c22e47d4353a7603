package rowcsv

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/worktable/worktable/internal/rowjson"
)

// The header is looked for in so much of the start of a sheet.
const (
	headerBytes   = 1 << 20
	headerRecords = 50
)

// A header is the record that names the columns.
type header struct {
	dialect
	cells   []string
	line    int64
	matches int // cells that name a field
}

// likeliestHeader returns the first record that is nothing but names of fields, under any of the separators.
// Failing that, it returns the first of those that name the most.
func likeliestHeader(start []byte, separators string, rows *rowjson.Reader) (best header) {
	enough := min(2, len(rowjson.Columns(rows.Table()))) // one name alone may be a title
	for _, separator := range separators {
		d := dialect{separator: separator}
		in := newRecords(bytes.NewReader(start), d)
		for range headerRecords {
			cells, err := in.next()
			if errors.Is(err, csv.ErrQuote) {
				continue // it may be a title
			} else if err != nil {
				break
			}
			h := header{dialect: d, cells: cells, line: in.line}
			for _, cell := range cells {
				if _, err := rows.Column(heading(cell)); hasText(cell) && (err == nil || errors.Is(err, rowjson.ErrTwoReadings)) {
					h.matches++
				}
			}
			if h.matches > best.matches {
				if best = h; h.matches == len(cells) && h.matches >= enough {
					return h
				}
			}
		}
	}
	return best
}

// findHeader returns a header without matches if the sheet is empty.
func findHeader(start []byte, separators string, rows *rowjson.Reader) (header, error) {
	best := likeliestHeader(start, separators, rows)
	switch {
	case best.matches > 0:
		unpadded := func(cell string) bool { return cell != "" && cell[0] != ' ' }
		best.padded = best.separator != '\t' && len(best.cells) > 1 && !slices.ContainsFunc(best.cells[1:], unpadded) && best.cells[1] != ""
	case len(bytes.Trim(start, separators+" \r\n\"")) > 0:
		var names []string
		for _, c := range rowjson.Columns(rows.Table()) {
			names = append(names, c.Path[0])
		}
		return best, fmt.Errorf("the sheet has no header: none of its first rows names a field; the fields are %s", strings.Join(names, ", "))
	}
	return best, nil
}

// plainName matches a heading that is in quotes only if all text is.
var plainName = regexp.MustCompile(`^\w+$`)

// heading returns the name in a cell of the header. Quotes are left in a cell that has a space before them.
func heading(cell string) string { return strings.Trim(cell, " \t\u00A0\uFEFF\"") }

// A column is one of a sheet.
type column struct {
	rowjson.Column // without a path if it is passed over
	cellType
	name string

	// The readings that the column's cells rule out.
	notPoint, notComma         bool
	notDayFirst, notMonthFirst bool
}

func (h header) columns(rows *rowjson.Reader) ([]column, error) {
	columns := make([]column, len(h.cells))
	for i, cell := range h.cells {
		c := &columns[i]
		if c.name = heading(cell); c.name == "" {
			continue
		}
		if !utf8.ValidString(cell) {
			return nil, rowjson.ErrEncoding
		}
		var err error
		if c.Column, err = rows.Column(c.name); err != nil {
			return nil, fmt.Errorf("column %.60q: %w; to leave the column out, pass -ignore %.60[1]q", c.name, err)
		}
		if c.Path == nil {
			continue
		}
		c.cellType = cellTypeOf(rows.Table(), c.Type)
		for _, other := range columns[:i] {
			if n := min(len(c.Path), len(other.Path)); n > 0 && slices.Equal(c.Path[:n], other.Path[:n]) {
				return nil, fmt.Errorf("the columns %.60q and %.60q are both for the field %s", other.name, c.name, strings.Join(c.Path[:n], "."))
			}
		}
	}
	return columns, nil
}
