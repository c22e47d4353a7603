package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/worktable/worktable/internal/fieldwalk"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
)

// Hide keeps fields out of the page and the API, as the tag hidden does. Each name is "Table.Field",
// a longer path such as "User.Login.Secret", or a table's name for all of it. An index on a hidden
// field cannot be queried.
//
// [Handler] panics if a name matches nothing, because a misspelt one would leave a secret on show.
func Hide(names ...string) Option {
	return func(h *handler) {
		for _, name := range names {
			if !h.hide(strings.TrimSpace(name)) {
				panic(fmt.Sprintf("inspect: cannot hide %q, which is not a table or a stored field of this database", name))
			}
		}
	}
}

func (h *handler) hide(name string) (found bool) {
	for _, t := range h.tables {
		if name == t.plan.Table.Name {
			t.unlisted, found = true, true
		}
		path, inTable := strings.CutPrefix(name, t.plan.Table.Name+".")
		if !inTable {
			continue
		}
		for _, f := range fieldwalk.At(t.plan.Table, strings.Split(path, ".")) {
			t.hidden[f], found = true, true
		}
	}
	return found
}

// hides reports whether an index's keys tell of a hidden field. A method can read any field.
func (t *table) hides(x *keyplan.IndexPlan) bool {
	if len(t.hidden) == 0 {
		return false
	}
	isMethod := func(path []string) bool { return schema.Field{Name: path[0]}.IsMethod() }
	return slices.ContainsFunc(x.Fields, isMethod) || fieldwalk.Reads(t.plan.Table, x.Index, t.hidden)
}
