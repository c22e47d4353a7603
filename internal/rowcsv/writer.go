package rowcsv

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/worktable/worktable/internal/rowjson"
	"github.com/worktable/worktable/persist/schema"
)

// A Writer writes a sheet with a column for each member of the rows' JSON. Reading it gives the same rows.
type Writer struct {
	out       io.Writer
	separator byte
	types     map[string]cellType
	header    []string // nil until it is written
	cells     []string
	line      []byte
}

// NewWriter returns a writer of a table's rows. The description need have only the columns whose cells are
// more than the text of their JSON.
func NewWriter(out io.Writer, separator byte, table *schema.Table) *Writer {
	w := &Writer{out: out, separator: separator, types: map[string]cellType{}}
	for _, c := range rowjson.Columns(table) {
		w.types[c.Path[0]] = cellTypeOf(table, c.Type)
	}
	return w
}

// Header writes the names of the columns, unless a row has done so.
func (w *Writer) Header(names []string) error {
	if w.header != nil {
		return nil
	}
	w.header = names
	return w.record(names, nil)
}

// Row writes a row that is given as a rowcodec.Printer prints it.
func (w *Writer) Row(object []byte) error {
	var names []string
	var quoted []bool
	w.cells = w.cells[:0]
	escapable := -1
	for name, member := range rowjson.Members(bytes.TrimSpace(object)) {
		cell, isText := w.cell(w.types[name], member)
		names, quoted = append(names, name), append(quoted, isText && cell == "" && w.types[name].optional)
		if isText && w.types[name].class == textClass && w.types[name].nullable == "" {
			escapable = len(w.cells)
		}
		w.cells = append(w.cells, cell)
	}
	if err := w.Header(names); err != nil {
		return err
	}
	// A reader passes over empty rows and repeated headers.
	if escapable >= 0 && (!slices.ContainsFunc(w.cells, hasText) || slices.Equal(w.cells, w.header)) {
		w.cells[escapable] = escaped(unguarded(w.cells[escapable]))
	}
	return w.record(w.cells, quoted)
}

func hasText(cell string) bool { return !isBlank(cell) }

func (w *Writer) cell(c cellType, member []byte) (cell string, isText bool) {
	whole := member
	if c.nullable != "" {
		member = nullableContent(c, member)
	}
	cell = string(member)
	if isText = member[0] == '"' && c.class != dynamicClass; isText && !strings.Contains(cell, `\`) {
		cell = cell[1 : len(cell)-1]
	} else if isText {
		isText = json.Unmarshal(member, &cell) == nil
	}
	switch data, isBase64 := c.asBase64(cell); {
	case isText && isBase64 && (cell != "" || c.optional):
		cell = fmt.Sprintf("X'%X'", data)
	case !isText && cell == "null":
		return "", false
	case !isText && strings.Contains("-0123456789", cell[:1]), c.isNumber() && plainNumber.MatchString(cell):
		return w.number(c, cell), false
	case isText && c.class == rawClass:
		cell = rawCell(c, cell)
	case isText && (c.isJSON(cell) || strings.ContainsRune(cell, 0)):
		if cell = escaped(cell); c.nullable != "" {
			cell = string(whole)
		}
	}
	if looksLikeFormula(cell) {
		cell = "'" + cell
	}
	return cell, isText
}

// number keeps 1.234 from being taken for thousands, where the separator does not rule that out.
func (w *Writer) number(c cellType, text string) string {
	switch {
	case w.separator == ',' || c.class == dynamicClass || !strings.Contains(text, ".") || withComma(text) == "":
		return text
	case c.class == decimalClass:
		return text + "e0" // a further digit would be stored
	}
	return text + "0"
}

// nullableContent returns the value in a struct such as sql.NullString, or null, if that is all there is to it.
func nullableContent(c cellType, object []byte) []byte {
	if object[0] != '{' {
		return object
	}
	var valid bool
	var content []byte
	for name, member := range rowjson.Members(object) {
		switch {
		case name == "Valid":
			valid = string(member) == "true"
		case name == c.nullable:
			content = member
		case string(member) != "0":
			return object
		}
	}
	switch {
	case valid && content != nil && string(content) != "null" && content[0] != '{':
		return content
	case !valid && !c.indirect && slices.Contains([]string{`""`, "0", "false", "null", `"0001-01-01T00:00:00Z"`}, string(content)):
		return []byte("null")
	}
	return object
}

// rawCell returns the JSON whose base64 an export has for a json.RawMessage, if a cell can hold it as it is.
func rawCell(c cellType, encoded string) string {
	content, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !utf8.Valid(content) || !json.Valid(content) || c.isJSON(string(content)) {
		return escaped(encoded)
	}
	return string(content)
}

// record quotes more than encoding/csv would: an empty text that is not nil, and a cell that a spreadsheet
// which expects another separator would split.
func (w *Writer) record(cells []string, quoted []bool) error {
	w.line = w.line[:0]
	for i, cell := range cells {
		if i > 0 {
			w.line = append(w.line, w.separator)
		}
		if quoted != nil && quoted[i] || strings.ContainsAny(cell, ",;\t\"\r\n") || strings.TrimSpace(cell) != cell {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		w.line = append(w.line, cell...)
	}
	_, err := w.out.Write(append(w.line, '\n'))
	return err
}
