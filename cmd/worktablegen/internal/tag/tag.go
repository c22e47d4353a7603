// Package tag parses wt struct tags. It knows their grammar and nothing about Go types.
package tag

import (
	"fmt"
	"go/token"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/persist/schema"
)

// Kind is the first word of a clause that declares an index.
type Kind string

// The kinds of index.
const (
	Primary Kind = "pk"
	Unique  Kind = "unique"
	Index   Kind = "index"
)

var (
	kinds    = []string{"pk", "unique", "index", "was"}
	options  = []string{"backend", "persist", "auto", "name", "fold", "omitzero", "table", "version"}
	backends = []string{string(schema.Congee), string(schema.Arctic), string(schema.BTree), string(schema.Hash)}
)

// A Tag is what the wt key of a struct tag says.
type Tag struct {
	Skip     bool
	Was      string
	Clauses  []Clause
	Problems []Problem
	// Garbled is set when a clause could not be read, and so may have been meant as any kind.
	Garbled bool
}

// A Clause declares an index.
type Clause struct {
	Kind     Kind
	Offset   int      // in the struct tag
	Fields   []string // empty: the field that carries the tag
	Backend  schema.Backend
	Persist  *bool
	Name     string
	Table    string
	Version  int
	Auto     bool
	Fold     bool
	OmitZero bool
}

// A Problem is a mistake at an offset in the struct tag.
type Problem struct {
	Offset int
	Text   string
}

var (
	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	wtKey  = regexp.MustCompile(`(?i)(?:^|[\s,;"])(wt)\s*[:=]`)
	// wtValue finds a value whose key has lost its colon, or stands behind a quote left open.
	wtValue = regexp.MustCompile(`(?i)(?:^|\s)(wt)\s*:?\s*"[^"\s][^"]*"`)
	// otherKeys matches what may follow a value: nothing, or the next key.
	otherKeys = regexp.MustCompile(`^\s*(?:$|[^\s:"]+:")`)
)

// Parse reads a whole struct tag. Keywords match in any letter case.
func Parse(structTag string) Tag {
	var t Tag
	// reflect passes over a key that it cannot read, which would silently drop an index.
	keysOnly := quoted.ReplaceAllStringFunc(structTag, func(s string) string { return strings.Repeat(`"`, len(s)) })
	keys := wtKey.FindAllStringSubmatchIndex(keysOnly, -1)
	if len(keys) == 0 {
		keys = wtValue.FindAllStringSubmatchIndex(structTag, -1)
	}
	if len(keys) == 0 {
		return t
	}
	value, ok := reflect.StructTag(structTag).Lookup("wt")
	switch {
	case !ok:
		t.Garbled = true
		t.problem(keys[0][2], `malformed struct tag; write wt:"..." in lower case, with no space around the colon and spaces between keys`)
	case len(keys) > 1:
		t.Garbled = true
		t.problem(keys[1][2], `the struct tag has wt twice; write one, with ";" between its clauses`)
	default:
		t.parseClauses(word{value, keys[0][2] + len(`wt:"`)})
		if rest := strings.TrimLeft(keysOnly[keys[0][1]:], `"`); !otherKeys.MatchString(rest) {
			t.problem(len(structTag)-len(rest), `text after wt:"..." would be ignored; move it inside the quotes, or write it as key:"value"`)
		}
	}
	return t
}

func (t *Tag) problem(offset int, format string, args ...any) {
	t.Problems = append(t.Problems, Problem{offset, fmt.Sprintf(format, args...)})
}

// A word is a part of a tag and where it starts.
type word struct {
	text   string
	offset int
}

// split returns the parts between separators that are not blank, trimmed.
func (w word) split(separator string) []word {
	var parts []word
	offset := w.offset
	for part := range strings.SplitSeq(w.text, separator) {
		if text := strings.TrimSpace(part); text != "" {
			parts = append(parts, word{text, offset + strings.Index(part, text)})
		}
		offset += len(part) + len(separator)
	}
	return parts
}

func (w word) cut() (key, value string, hasValue bool) {
	key, value, hasValue = strings.Cut(w.text, "=")
	return strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value), hasValue
}

func (t *Tag) parseClauses(all word) {
	clauses := all.split(";")
	for _, clause := range clauses {
		words := clause.split(",")
		if len(words) == 0 {
			continue
		}
		head := words[0]
		switch key, _, _ := head.cut(); {
		case head.text == "-":
			t.Skip = true
			if len(clauses) > 1 || len(words) > 1 {
				t.problem(head.offset, `a field that is not stored takes nothing else; write wt:"-" alone, or remove the "-"`)
			}
		case key == "was":
			t.parseWas(words)
		case slices.Contains(kinds, key):
			t.Clauses = append(t.Clauses, t.parseIndex(words))
		case slices.Contains(options, key):
			t.Garbled = true
			t.problem(head.offset, `%s is an option; put it after pk, unique or index, with "," between them`, key)
		default:
			t.Garbled = true
			t.problem(head.offset, "unknown clause %q; %s", head.text,
				diag.Suggest(key, kinds, `a clause is pk, unique, index, was=Old or "-", with "," before each option`))
		}
	}
}

func (t *Tag) parseWas(words []word) {
	_, old, _ := words[0].cut()
	switch {
	case !token.IsIdentifier(old) || old == "_":
		t.problem(words[0].offset, "was needs the field's former name; write was=Old")
	case t.Was != "":
		t.problem(words[0].offset, "was is given twice; keep the name that the store has")
	default:
		t.Was = old
	}
	if len(words) > 1 {
		t.problem(words[1].offset, `was takes no options; put ";" before another clause`)
	}
}

func (t *Tag) parseIndex(words []word) Clause {
	kind, fields, hasFields := words[0].cut()
	c := Clause{Kind: Kind(kind), Offset: words[0].offset}
	if hasFields {
		for name := range strings.SplitSeq(fields, "+") {
			if name = strings.TrimSpace(name); !token.IsIdentifier(name) {
				t.problem(c.Offset, "%q is not a list of fields; write %s=A+B", fields, kind)
				c.Fields = nil
				break
			}
			c.Fields = append(c.Fields, name)
		}
	}
	seen := map[string]bool{}
	for _, option := range words[1:] {
		key, _, _ := option.cut()
		if seen[key] {
			t.problem(option.offset, "%s is given twice; remove one", key)
		} else if problem := c.set(option); problem != "" {
			t.problem(option.offset, "%s", problem)
			t.Garbled = t.Garbled || key == string(Primary)
		}
		seen[key] = true
	}
	return c
}

// set applies an option, or says what is wrong with it.
func (c *Clause) set(option word) (problem string) {
	key, value, hasValue := option.cut()
	if c.Kind != Primary && (key == "auto" || key == "table" || key == "version") {
		return key + " belongs to the primary key; move it to the pk clause"
	}
	switch key {
	case "backend":
		if !slices.Contains(backends, strings.ToLower(value)) {
			return fmt.Sprintf("unknown backend %q; %s", value, diag.Suggest(value, backends, "use congee, arctic, btree or hash"))
		}
		c.Backend = schema.Backend(strings.ToLower(value))
	case "persist":
		on := !hasValue || strings.EqualFold(value, "true")
		c.Persist = &on
		if !on && !strings.EqualFold(value, "false") {
			c.Persist = new(c.Kind == Primary) // so that no other clause is blamed
			return fmt.Sprintf("persist cannot be %q; write persist or persist=false", value)
		}
	case "name":
		if !token.IsIdentifier(value) || value == "_" {
			return fmt.Sprintf("name %q cannot be part of a Go name; use letters and digits, starting with a letter", value)
		}
		c.Name = value
	case "table":
		if value == "" || !utf8.ValidString(value) || strings.ContainsFunc(value, unicode.IsControl) {
			return fmt.Sprintf("%q cannot name a table; write table=Name, with printable text", value)
		}
		c.Table = value
	case "version":
		n, err := strconv.ParseInt(value, 10, 32)
		if err != nil || n < 1 {
			return fmt.Sprintf("version cannot be %q; use a whole number from 1 to 2147483647", value)
		}
		c.Version = int(n)
	case "auto", "fold", "omitzero":
		if hasValue {
			return fmt.Sprintf("%s takes no value; write %[1]s alone, or leave it out", key)
		}
		if key == "omitzero" && c.Kind == Primary {
			return "a primary key cannot leave rows out; remove omitzero"
		}
		c.Auto, c.Fold, c.OmitZero = c.Auto || key == "auto", c.Fold || key == "fold", c.OmitZero || key == "omitzero"
	default:
		if slices.Contains(kinds, key) {
			return fmt.Sprintf(`%s starts a clause of its own; put ";" before it instead of ","`, key)
		}
		return fmt.Sprintf("unknown option %q; %s", option.text,
			diag.Suggest(key, options, "the options are "+strings.Join(options, ", ")))
	}
	return ""
}
