package persist

import (
	"context"

	"github.com/worktable/worktable/persist/internal/evolve"
)

// A Replacement gives all the rows of a stored table, which the program does not declare.
//
// Rows may Scan the table as it was, and is told the highest revision that it may have given. It calls keep for
// each row that stays, and then put for each new one, whose revision must be higher.
//
// If the table has history and that revision is not 0, the new rows join that history. Then their revisions
// must never fall, before is the row that one replaces or "", and no stored row may be left out.
type Replacement = evolve.Replacement

// ReplaceTables changes all of the tables or none, and counts as one commit in the log. It checks unique keys
// but not references.
func (s *Store) ReplaceTables(ctx context.Context, tables ...Replacement) error {
	return s.files.RunJob(ctx, func(ctx context.Context) error {
		// The log names rows by their links, which are about to change.
		if err := s.keeper.CheckpointInJob(ctx); err != nil {
			return err
		}
		return s.program.ReplaceTables(ctx, s.files, tables)
	})
}
