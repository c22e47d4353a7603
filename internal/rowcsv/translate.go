package rowcsv

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/worktable/worktable/internal/rowjson"
)

// translate makes the JSON of a record. An empty cell is left out, so a pointer whose cells are all empty is nil.
func (s *Sheet) translate(cells []string) error {
	s.object = append(s.object[:0], '{')
	var open []string // the path of the object under way
	for _, i := range s.order {
		c := &s.columns[i]
		member, err := s.member(c, cells[i], func() bool { return !s.header.quotesAll && s.records.isQuoted(i) })
		if err != nil {
			return fmt.Errorf("column %.60q: %w", c.name, err)
		}
		if member == "" {
			continue
		}
		for len(open) >= len(c.Path) || !slices.Equal(open, c.Path[:len(open)]) {
			s.object, open = append(s.object, '}'), open[:len(open)-1]
		}
		for depth, name := range c.Path[len(open):] {
			if depth > 0 {
				s.object = append(s.object, '{')
			} else if len(s.object) > 1 {
				s.object = append(s.object, ',')
			}
			s.object = append(append(s.object, quote(name)...), ':')
		}
		s.object, open = append(s.object, member...), c.Path[:len(c.Path)-1]
	}
	s.object = append(s.object, strings.Repeat("}", len(open)+1)...)
	return nil
}

// member returns a cell as JSON, or "" if it has no value.
func (s *Sheet) member(c *column, cell string, isQuoted func() bool) (string, error) {
	switch isUTF8 := utf8.ValidString(cell); {
	case !isUTF8 && rowjson.IsBlob(c.scalar):
		return "", rowjson.ErrRawBlob
	case !isUTF8:
		return "", rowjson.ErrEncoding
	}
	cell = unguarded(cell)
	text := strings.TrimSpace(cell)
	switch {
	case c.isJSON(cell):
		return cell, nil
	case c.class == textClass && cell == "" && (c.fixed || (c.optional || len(c.Path) > 1) && !isQuoted()):
		return "", nil
	case c.class == textClass:
		// A blob that starts with a zero byte is printed as "".
		if _, isBase64 := c.asBase64(cell); isBase64 && !s.knowsSource && (cell != "" || isQuoted()) {
			return "", rowjson.Base64OrBlob(cell, rowjson.FromExport)
		}
		return quote(cell), nil
	case text == "":
		return "", nil
	case c.class == rawClass && json.Valid([]byte(cell)):
		return quote(base64.StdEncoding.EncodeToString([]byte(cell))), nil
	case c.class >= nestedClass && json.Valid([]byte(cell)):
		return text, nil
	case c.class == dynamicClass && !strings.ContainsAny(text[:1], `[{"`):
		return quote(cell), nil
	case strings.EqualFold(text, "null") || text == `\N`:
		return "", nil
	case c.class >= nestedClass && !c.named:
		return "", fmt.Errorf(`%.60q is not JSON, as a list or another nested value must be: ["a","b"]`, cell)
	case c.class == boolClass && booleans[strings.ToLower(text)] != "":
		return booleans[strings.ToLower(text)], nil
	case c.class == timeClass:
		date, err := s.date(c, text)
		return quote(date), err
	case c.isNumber():
		if number, err := s.number(c, text); number != "" || err != nil {
			return number, err
		}
	}
	return quote(text), nil // for the reader of JSON to take, as NaN or 1h30m, or else to refuse
}

func quote(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		return `"` + text + `"`
	}
	quoted, _ := json.Marshal(text) // every string can be written
	return string(quoted)
}
