package tag

import (
	"slices"
	"strings"

	"github.com/worktable/worktable/cmd/worktablegen/internal/diag"
)

// Store says whether a type that has marshalers is stored through them. It is empty if no tag says.
type Store string

// The values of store=.
const (
	Marshaler Store = "marshaler"
	Plain     Store = "plain"
)

var ruleOptions = []string{"skip", "codec", "store"}

// A Rule says how the type of the field that carries it is stored, wherever it occurs. It has one option.
type Rule struct {
	Offset int // in the struct tag
	Skip   []string
	Codec  string
	Store  Store
}

func (t *Tag) parseRule(words []word) {
	head := words[0]
	if _, _, hasValue := head.cut(); hasValue || len(words) != 2 || t.Rule != nil {
		t.problem(head.offset, "a rule takes one option; write type,skip=A+B or type,codec=myCodec or type,store=marshaler")
		return
	}
	option := words[1]
	t.Rule = &Rule{Offset: head.offset}
	switch key, value, _ := option.cut(); key {
	case "skip":
		t.Rule.Skip = parseFields(value)
		if t.Rule.Skip == nil || slices.ContainsFunc(t.Rule.Skip, func(name string) bool { return !isName(name) }) {
			t.Rule.Skip = nil
			t.problem(option.offset, "%q is not a list of the type's own fields; write skip=A+B", value)
		}
	case "codec":
		t.Rule.Codec = t.parseCodec(option)
	case "store":
		t.Rule.Store = t.parseStore(option)
	default:
		t.problem(option.offset, "unknown option %q of a rule; %s", option.text,
			diag.Suggest(key, ruleOptions, "its options are "+strings.Join(ruleOptions, ", ")))
	}
}

func (t *Tag) parseCodec(clause word) string {
	_, value, _ := clause.cut()
	if strings.EqualFold(value, "json") {
		return "json"
	}
	return t.name(clause, "codec=json, or codec=myCodec for a package-level wt.Codec", value)
}

func (t *Tag) parseStore(clause word) Store {
	_, value, _ := clause.cut()
	if store := Store(strings.ToLower(value)); store == Marshaler || store == Plain {
		return store
	}
	t.problem(clause.offset, "store cannot be %q; write store=marshaler or store=plain", value)
	return Plain // so that the field is not asked about as well
}
