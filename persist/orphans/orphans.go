// Package orphans looks for rows whose references dangle, in a live table or in a stored one.
package orphans

import (
	"fmt"
	"strings"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/wal/errs"
)

// shown is how many orphans an error names.
const shown = 10

// A Search checks the rows of one table against one of its references.
type Search struct {
	From, To *keyplan.Plan
	Index    int                          // of From
	Has      func(primaryKey string) bool // of To

	entries, primary keyplan.Entries
	named            []string
	found            int
}

// Check looks at one valid row.
func (s *Search) Check(row string) {
	x := s.From.Indexes[s.Index]
	if x.Entries(&s.entries, row) != nil {
		return // an invalid key is another check's to report
	}
	for i := range s.entries.Len() {
		target, ok := x.Target(s.entries.At(i))
		if !ok || s.Has(target) {
			continue
		}
		s.found++
		if len(s.named) < shown && s.From.Indexes[0].Entries(&s.primary, row) == nil {
			s.named = append(s.named, fmt.Sprintf("row %s to %s", s.From.Indexes[0].Format(s.primary.At(0)), s.To.Indexes[0].Format(target)))
		}
	}
}

// Err returns an ErrReference that names the first orphans, or nil if there were none.
func (s *Search) Err() error {
	if s.found == 0 {
		return nil
	}
	list := strings.Join(s.named, ", ")
	if more := s.found - len(s.named); more > 0 {
		list += fmt.Sprintf(", and %d more", more)
	}
	return fmt.Errorf("table %s: %w: index %s refers to rows that %s lacks: %s",
		s.From.Table.Name, errs.ErrReference, s.From.Indexes[s.Index].Name, s.To.Table.Name, list)
}

// Advice says how to go on when orphans keep a program from its rows.
func Advice(table, index string) string {
	return fmt.Sprintf("take ref= and cascade off index %s of %s, open it so and delete or mend those rows, and then put them back", index, table)
}
