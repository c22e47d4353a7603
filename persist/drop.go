package persist

import (
	"context"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/errs"
)

// DropTable deletes a stored table that the program does not declare.
func (s *Store) DropTable(name string) error {
	return s.inLane(context.Background(), func(context.Context) error {
		dropped := s.manifest.Table(name)
		if dropped == nil {
			return fmt.Errorf("stored table %s: %w", name, errs.ErrNotFound)
		}
		if slices.ContainsFunc(s.declared, func(t Table) bool { return t.Plan.Table.Name == name }) {
			return fmt.Errorf("%w: table %s is declared by this program", errs.ErrSchema, name)
		}
		next := s.manifest.Clone()
		next.Tables = slices.DeleteFunc(next.Tables, func(t *format.Table) bool { return t == dropped })
		return s.publish(next)
	})
}
