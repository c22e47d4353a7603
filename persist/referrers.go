package persist

import (
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/schema"
)

// undeclaredReferrers returns the stored tables that a program does not declare, but must load to keep
// their references: those that refer to a table whose rows it can delete, directly or by a cascade.
func undeclaredReferrers(m *format.Manifest, declared []Table) (referrers []*format.Table) {
	loaded := map[string]bool{}
	deletable := map[string]bool{}
	for _, t := range declared {
		loaded[t.Plan.Table.Name], deletable[t.Plan.Table.Name] = true, !t.KeepsRows
	}
	for again := true; again; {
		again = false
		for _, t := range m.Tables {
			name := t.Schema.Name
			if !loaded[name] && slices.ContainsFunc(t.Schema.Indexes, func(x schema.Index) bool { return deletable[x.Ref] }) {
				loaded[name], referrers = true, append(referrers, t)
			}
			if !deletable[name] && slices.ContainsFunc(t.Schema.Indexes, func(x schema.Index) bool { return x.Cascade && deletable[x.Ref] }) {
				deletable[name], again = true, true
			}
		}
	}
	return referrers
}
