package rowjson

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// MaxText is the most input for one row. It leaves room for the largest row with every byte escaped.
const MaxText = 16 * schema.MaxRow

// ErrTextSize is the error for more than that.
var ErrTextSize = fmt.Errorf("it is %w: the text of a row may have %d MiB", errs.ErrTooLarge, MaxText>>20)

// A Stream reads rows from JSON objects, which may follow each other or be in arrays, with any space in and
// between them. It holds one object at a time.
type Stream struct {
	reader *Reader
	in     *bufio.Reader
	line   int64 // of the next byte
	text   []byte

	inArray  bool
	lastLine int64 // on which the object before has ended; 0 if there is none
}

// Stream returns the rows of an input.
func (r *Reader) Stream(input io.Reader) *Stream {
	return &Stream{reader: r, in: bufio.NewReaderSize(input, 64<<10), line: 1}
}

// Next returns the next row, or io.EOF, and the line on which the row starts or the error is.
func (s *Stream) Next() (row string, line int64, err error) {
	if err := s.skipToObject(); err != nil {
		return "", s.line, err
	}
	line = s.line
	if err = s.readObject(); err == nil {
		row, err = s.reader.read(s.text, s.layoutOf(line))
	}
	s.lastLine = s.line
	return row, line, err
}

// skipToObject reads up to and including an opening brace.
func (s *Stream) skipToObject() error {
	for {
		c, _, err := s.in.ReadRune()
		switch {
		case errors.Is(err, io.EOF) && s.inArray:
			return errors.New("the input ends inside an array, so rows may be missing")
		case err != nil || c == '{':
			return err
		case c == '\n':
			s.line++
		case c == '[' && !s.inArray || c == ']' && s.inArray:
			s.inArray = !s.inArray
		case !strings.ContainsRune(" \t\r,\uFEFF", c): // files that were joined have a byte-order mark each
			rest, _ := s.in.Peek(min(s.in.Buffered(), 20))
			start, _, _ := strings.Cut(string(c)+string(rest), "\n")
			return fmt.Errorf("%q is not an object of JSON; for a sheet, pass -format csv or -format tsv", start)
		}
	}
}

// readObject reads the rest of an object into text. It stops early where one plainly lacks its end, and
// leaves the error to the parser.
func (s *Stream) readObject() error {
	s.text = append(s.text[:0], '{')
	var inString, escaped bool
	for depth, last := 1, byte('{'); depth > 0; {
		c, err := s.in.ReadByte()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(s.text) == MaxText:
			return ErrTextSize
		}
		s.text = append(s.text, c)
		switch {
		case c == '\n' && inString:
			return nil
		case inString:
			inString, escaped = escaped || c != '"', !escaped && c == '\\'
		case c == '\n':
			s.line++
		case c == '{' && last != ':' && last != ',' && last != '[':
			return nil
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == '"':
			inString = true
		}
		if c > ' ' {
			last = c
		}
	}
	return nil
}
