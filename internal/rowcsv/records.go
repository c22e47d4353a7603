package rowcsv

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/worktable/worktable/internal/rowjson"
)

// records is a csv.Reader that keeps the text of the current record, for what that reader does not tell.
type records struct {
	csv     *csv.Reader
	input   io.Reader
	pending bytes.Buffer // what csv has read, from the end of the current record on
	offset  int64        // of that end

	text  []byte // of the current record
	line  int64  // on which it starts
	lines int64  // up to its end
	lazy  bool   // it has a quote inside a cell that is not quoted
}

func newRecords(input io.Reader, d dialect) *records {
	r := &records{input: input}
	r.csv = d.reader(r)
	return r
}

// A dialect is how a sheet's cells are set apart.
type dialect struct {
	separator rune
	padded    bool // spaces follow each separator
	quotesAll bool // so quotes do not tell an empty text from no value
}

func (d dialect) reader(input io.Reader) *csv.Reader {
	r := csv.NewReader(input)
	r.Comma, r.TrimLeadingSpace, r.FieldsPerRecord = d.separator, d.padded, -1
	return r
}

// Read feeds csv.
func (r *records) Read(p []byte) (int, error) {
	if r.pending.Len() > rowjson.MaxText {
		return 0, rowjson.ErrTextSize
	}
	n, err := r.input.Read(p)
	r.pending.Write(p[:n])
	return n, err
}

func (r *records) next() ([]string, error) {
	cells, err := r.csv.Read()
	text := r.pending.Next(int(r.csv.InputOffset() - r.offset))
	r.offset, r.text = r.csv.InputOffset(), bytes.TrimLeft(text, "\r\n")
	r.line = r.lines + 1 + int64(bytes.Count(text[:len(text)-len(r.text)], newline))
	r.lines += int64(bytes.Count(text, newline))
	if r.lazy = errors.Is(err, csv.ErrBareQuote); r.lazy {
		cells, err = r.readLazily()
	}
	if _, isSyntax := errors.AsType[*csv.ParseError](err); isSyntax {
		return nil, fmt.Errorf("%w: a cell that starts with a quote must end with one, and those inside it must be doubled", csv.ErrQuote)
	}
	if err == nil && !bytes.HasSuffix(r.text, crlf) && bytes.Contains(r.text, crlf) {
		r.restoreReturns(cells)
	}
	return cells, err
}

var newline, crlf = []byte("\n"), []byte("\r\n")

// readLazily takes a record with a cell such as 5" disk. A whole input is never read so, since then a quote
// that is left open would silently take in all later rows.
func (r *records) readLazily() ([]string, error) {
	lazy := dialect{separator: r.csv.Comma, padded: r.csv.TrimLeadingSpace}.reader(bytes.NewReader(r.text))
	lazy.LazyQuotes = true
	cells, err := lazy.Read()
	if err == nil && strings.HasSuffix(cells[len(cells)-1], "\n") {
		err = &csv.ParseError{Err: csv.ErrQuote}
	}
	return cells, err
}

// restoreReturns puts back what csv takes off each line. If a record does not itself end in CRLF, those in its
// cells belong to them.
func (r *records) restoreReturns(cells []string) {
	rest := r.text
	for i, cell := range cells {
		parts := strings.Split(cell, "\n")
		for j := range len(parts) - 1 {
			var line []byte
			if line, rest, _ = bytes.Cut(rest, newline); bytes.HasSuffix(line, []byte("\r")) {
				parts[j] += "\r"
			}
		}
		cells[i] = strings.Join(parts, "\n")
	}
}

// isQuoted reports whether a cell of the current record is in quotes, which is how SQL tells "" from NULL.
func (r *records) isQuoted(cell int) bool {
	if r.lazy {
		return false
	}
	line, column := r.csv.FieldPos(cell)
	text := r.text
	for range int64(line) - r.line {
		_, text, _ = bytes.Cut(text, newline)
	}
	return column <= len(text) && text[column-1] == '"'
}
