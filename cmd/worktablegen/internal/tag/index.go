package tag

import (
	"fmt"
	"go/token"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
	"github.com/worktable/worktable/persist/index"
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
	options = []string{
		"backend", "persist", "auto", "name", "fold", "desc", "omitzero", "keepnil", "omitnil", "ref", "cascade", "expire",
		"table", "version", "history",
	}
	primaryOptions = []string{"auto", "table", "version", "history"}
)

// A Clause declares an index.
type Clause struct {
	Kind   Kind
	Offset int // in the struct tag
	// Fields is empty for the field that carries the tag. Each is spelt A, A.B.C or M(), without spaces.
	Fields     []string
	Backend    schema.Backend
	Persist    *bool
	Name       string
	Fold, Desc Selection
	OmitZero   bool
	KeepNil    bool
	OmitNil    bool

	Ref         string
	Cascade     bool
	Expire      bool
	ExpireAfter time.Duration

	Table   string
	Version int
	Auto    bool
	History time.Duration
}

// A Selection is the fields of an index that an option applies to.
type Selection struct {
	All    bool     // the option stands alone
	Fields []string // spelt as in Clause.Fields
}

// parsePath returns the names in A.B.C, or nil if text is no such path.
func parsePath(text string) (names []string) {
	for name := range strings.SplitSeq(text, ".") {
		name = strings.TrimSpace(name)
		if !token.IsIdentifier(name) {
			return nil
		}
		names = append(names, name)
	}
	return names
}

// parseFields returns the items of A+B.C+M(), or nil if text is no such list.
func parseFields(text string) (fields []string) {
	for item := range strings.SplitSeq(text, "+") {
		item, arguments, isCall := strings.Cut(item, "(")
		path := parsePath(item)
		if path == nil || isCall && strings.TrimSpace(arguments) != ")" {
			return nil
		}
		item = strings.Join(path, ".")
		if isCall {
			item += "()"
		}
		fields = append(fields, item)
	}
	return fields
}

func (t *Tag) parseIndex(words []word) Clause {
	kind, fields, hasFields := words[0].cut()
	c := Clause{Kind: Kind(kind), Offset: words[0].offset}
	if hasFields {
		c.Fields = parseFields(fields)
		if c.Fields == nil {
			t.problem(c.Offset, "%q is not a list of fields; write %s=A+B", fields, kind)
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
	if c.Cascade && !seen["ref"] {
		t.problem(c.Offset, "cascade follows a reference; add ref=Table, or remove cascade")
	}
	return c
}

// set applies an option, or says what is wrong with it.
func (c *Clause) set(option word) (problem string) {
	key, value, hasValue := option.cut()
	if c.Kind != Primary && slices.Contains(primaryOptions, key) {
		return key + " belongs to the primary key; move it to the pk clause"
	}
	switch key {
	case "backend":
		if backends := index.Names(); !slices.Contains(backends, strings.ToLower(value)) {
			return fmt.Sprintf("unknown backend %q; %s", value, diag.Suggest(value, backends, "use one of "+strings.Join(backends, ", ")))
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
		if !isName(value) {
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
	case "ref":
		if !isName(value) {
			return fmt.Sprintf("ref cannot be %q; write ref=Table, with the name of the table's struct", value)
		}
		c.Ref = value
	case "history":
		c.History, problem = parseDuration(key, value)
	case "expire":
		c.Expire = true
		if hasValue {
			c.ExpireAfter, problem = parseDuration(key, value)
		}
	case "fold":
		c.Fold, problem = parseSelection(option)
	case "desc":
		c.Desc, problem = parseSelection(option)
	case "auto", "omitzero", "keepnil", "omitnil", "cascade":
		return c.setFlag(key, hasValue)
	default:
		if slices.Contains(clauseWords, key) {
			return fmt.Sprintf(`%s starts a clause of its own; put ";" before it instead of ","`, key)
		}
		return fmt.Sprintf("unknown option %q; %s", option.text,
			diag.Suggest(key, options, "the options are "+strings.Join(options, ", ")))
	}
	return problem
}

func (c *Clause) setFlag(key string, hasValue bool) (problem string) {
	switch {
	case hasValue:
		return fmt.Sprintf("%s takes no value; write %[1]s alone, or leave it out", key)
	case key == "omitzero" && c.Kind == Primary:
		return "a primary key cannot leave rows out; remove omitzero"
	case (key == "keepnil" || key == "omitnil") && c.Kind == Primary:
		return "a primary key is never nil; remove " + key
	}
	flags := map[string]*bool{"auto": &c.Auto, "omitzero": &c.OmitZero, "keepnil": &c.KeepNil, "omitnil": &c.OmitNil, "cascade": &c.Cascade}
	*flags[key] = true
	return ""
}

func parseSelection(option word) (_ Selection, problem string) {
	key, value, hasValue := option.cut()
	if !hasValue {
		return Selection{All: true}, ""
	}
	fields := parseFields(value)
	if fields == nil {
		return Selection{}, fmt.Sprintf("%q is not a list of fields; write %s=A+B, or %[2]s alone for the whole key", value, key)
	}
	return Selection{Fields: fields}, ""
}

func parseDuration(key, value string) (_ time.Duration, problem string) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(value, " ", "")))
	if err != nil || d <= 0 {
		return 0, fmt.Sprintf("%s cannot be %q; write a positive duration in h, m or s, as in %[1]s=24h", key, value)
	}
	return d, ""
}
