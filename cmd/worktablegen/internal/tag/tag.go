// Package tag parses wt struct tags. It knows their grammar and nothing about Go types.
package tag

import (
	"fmt"
	"go/token"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
)

var clauseWords = []string{"pk", "unique", "index", "was", "revision", "hidden", "codec", "store", "nonzero", "check", "type", "of", "from"}

// A Tag is what the wt key of a struct tag says.
type Tag struct {
	Skip     bool
	Was      string
	Revision bool
	Hidden   bool
	Codec    string // "json", or the name of a package-level wt.Codec
	Store    Store
	NonZero  bool
	Checks   []string // the names of methods
	Rule     *Rule
	Of       string   // the table that the struct is a projection of
	From     []string // in a projection: the path of the field in the row
	Clauses  []Clause
	Problems []Problem
	// Garbled is set when a clause could not be read, and so may have been meant as any kind.
	Garbled bool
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
		case key == "type":
			t.parseRule(words)
			if len(clauses) > 1 {
				t.problem(head.offset, "a rule takes no other clause; give that a field of its own")
			}
		case key == string(Primary) || key == string(Unique) || key == string(Index):
			t.Clauses = append(t.Clauses, t.parseIndex(words))
		case slices.Contains(clauseWords, key):
			t.parseFieldClause(words)
		case slices.Contains(options, key):
			t.Garbled = true
			t.problem(head.offset, `%s is an option; put it after pk, unique or index, with "," between them`, key)
		default:
			t.Garbled = true
			t.problem(head.offset, "unknown clause %q; %s", head.text,
				diag.Suggest(key, clauseWords, "a clause is "+strings.Join(clauseWords, ", ")+` or "-", with "," before each option`))
		}
	}
}

func (t *Tag) parseWas(words []word) {
	_, old, _ := words[0].cut()
	switch {
	case !isName(old):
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

// parseFieldClause reads a clause that says something of the field itself and takes no options.
func (t *Tag) parseFieldClause(words []word) {
	head := words[0]
	key, value, hasValue := head.cut()
	var repeated bool
	switch key {
	case "revision":
		repeated, t.Revision = t.Revision, true
	case "hidden":
		repeated, t.Hidden = t.Hidden, true
	case "codec":
		repeated, t.Codec = t.Codec != "", t.parseCodec(head)
	case "store":
		repeated, t.Store = t.Store != "", t.parseStore(head)
	case "nonzero":
		repeated, t.NonZero = t.NonZero, true
	case "check":
		if name := strings.TrimSuffix(strings.Join(parseFields(value), "+"), "()"); isName(name) {
			t.Checks = append(t.Checks, name)
		} else {
			t.problem(head.offset, "%q is not a method; write check=Validate()", value)
		}
	case "of":
		repeated, t.Of = t.Of != "", t.name(head, "of=Table, with the name of the table's struct", value)
	case "from":
		repeated, t.From = t.From != nil, parsePath(value)
		if t.From == nil {
			t.problem(head.offset, "%q is not a path of fields; write from=A.B", value)
		}
	}
	if hasValue && (key == "revision" || key == "hidden" || key == "nonzero") {
		t.problem(head.offset, "%s takes no value; write %[1]s alone, or leave it out", key)
	}
	if repeated {
		t.problem(head.offset, "%s is given twice; remove one", key)
	}
	if len(words) > 1 {
		t.problem(words[1].offset, `%s takes no options; put ";" before another clause`, key)
	}
}

// name returns value if it is a Go name, and otherwise reports how the clause is written.
func (t *Tag) name(clause word, spelling, value string) string {
	if isName(value) {
		return value
	}
	t.problem(clause.offset, "%q is not a Go name; write %s", value, spelling)
	return ""
}

func isName(text string) bool { return token.IsIdentifier(text) && text != "_" }
