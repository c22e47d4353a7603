package importer

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/worktable/worktable/internal/rowcsv"
	"github.com/worktable/worktable/internal/rowjson"
)

// A source gives the rows of an input, as rowjson.Stream and rowcsv.Sheet do.
type source interface {
	Next() (row string, line int64, err error)
}

// withSource runs work on the input's rows.
func (l *load) withSource(work func(source) error) error {
	decoder := transform.Transformer(transform.Nop)
	if l.Encoding != nil && l.Encoding != unicode.UTF8 { // whose decoder would replace bad bytes
		decoder = l.Encoding.NewDecoder()
	}
	text := transform.NewReader(&meteredReader{l.Text, l, "read", 0, l.Bytes}, unicode.BOMOverride(decoder))
	reader := rowjson.NewReader(l.plan, l.Values)
	if l.Format != CSV && l.Format != TSV {
		return work(reader.Stream(text))
	}
	// A sheet is read twice, which a pipe cannot be.
	copied, err := newTemporary()
	if err != nil {
		return err
	}
	defer copied.discard()
	size, err := io.Copy(copied, text)
	if err != nil {
		return err
	}
	options := l.Sheets
	options.Tabs = l.Format == TSV
	open := func() io.Reader { return &meteredReader{io.NewSectionReader(copied, 0, size), l, "parse", 0, size} }
	return work(rowcsv.NewSheet(open, reader, options))
}

// A meteredReader reports its progress, and fails once the import is cancelled.
type meteredReader struct {
	io.Reader
	load        *load
	task        string
	done, total int64
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if err := m.load.report(m.task, m.done, m.total); err != nil {
		return 0, err
	}
	n, err := m.Reader.Read(p)
	m.done += int64(n)
	return n, err
}
