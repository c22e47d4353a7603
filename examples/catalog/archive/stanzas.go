package archive

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxStanza bounds the text about one package. Debian's longest is under 100 KiB.
const maxStanza = 1 << 20

// A stanza is the lines between two blank ones: "Name: value", and indented lines that continue a value.
type stanza struct {
	line   int
	fields map[string]field // by their names in lower case
}

type field struct {
	line  int
	lines []string
}

// text returns the UTF-8 of a file that may be compressed, and may start with a byte-order mark.
func text(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(file)
	start, _ := buffered.Peek(4) // the next read gives the error again
	file = buffered
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) {
		var err error
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, err
		}
	}
	if format, ok := map[string]string{"\xfd7zX": "xz", "\x04\x22\x4d\x18": "lz4", "\x28\xb5\x2f\xfd": "zstd", "BZh9": "bzip2"}[string(start)]; ok {
		return nil, fmt.Errorf("the file is compressed with %s; unpack it first, as /usr/lib/apt/apt-helper cat-file does", format)
	}
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop)), nil
}

// eachStanza stops at the first error. A stanza is good until use returns.
func eachStanza(text io.Reader, use func(stanza) error) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxStanza)
	s := stanza{fields: map[string]field{}}
	number, size, last := 0, 0, ""
	end := func() (err error) {
		if len(s.fields) > 0 {
			err = use(s)
		}
		clear(s.fields)
		size, last = 0, ""
		return err
	}
	// After a failed read, the scanner still gives the lines that it has, of which the last may be cut off.
	for lines.Scan() && lines.Err() == nil {
		line := strings.TrimRight(lines.Text(), " \t\r")
		number, size = number+1, size+len(line)
		name, value, isField := strings.Cut(line, ":")
		key := strings.ToLower(name)
		switch {
		case line == "":
			if err := end(); err != nil {
				return err
			}
		case !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\r"):
			return fmt.Errorf("line %d: this is not a line of UTF-8 text", number)
		case size > maxStanza:
			return fmt.Errorf("line %d: one package takes more than %d bytes", number, maxStanza)
		case line[0] == '#':
		case last != "" && (line[0] == ' ' || line[0] == '\t'):
			s.fields[last] = field{s.fields[last].line, append(s.fields[last].lines, line)}
		case !isField || name == "" || strings.ContainsAny(name, " \t"):
			return fmt.Errorf("line %d: want \"Field: value\", not %.60q", number, line)
		case s.fields[key].line != 0:
			return fmt.Errorf("line %d: %.60s is on line %d too; is a blank line missing?", number, name, s.fields[key].line)
		default:
			if last == "" {
				s.line = number
			}
			s.fields[key], last = field{number, []string{strings.TrimSpace(value)}}, key
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: one package takes more than %d bytes", number+1, maxStanza)
	case err != nil:
		return fmt.Errorf("after line %d: %w", number, err)
	}
	return end()
}
