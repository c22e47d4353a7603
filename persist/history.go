package persist

import (
	"context"
	"iter"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
)

// These take the position of a table among those that Open got. A table that is not stored has no
// revision and no changes here.

// Revision returns the table's last revision when the store was opened.
func (s *Store) Revision(i int) uint64 {
	return s.revisions[i]
}

// Changes yields, in order, the table's commits above a revision that are synced when the loop starts.
// If some of them are not kept, it ends with ErrCompacted, which may come after others. It holds no
// lock and no file while it yields, and the commits may be kept.
func (s *Store) Changes(ctx context.Context, i int, after uint64) iter.Seq2[history.Commit, error] {
	if s.stored(i) == nil {
		return noCommits
	}
	return s.history.Changes(ctx, s.ids[i], after)
}

// RowChanges is Changes for all that is kept of the row with a primary key, given as the primary
// index has it. A commit has only that row's changes.
func (s *Store) RowChanges(ctx context.Context, i int, primaryKey string) iter.Seq2[history.Commit, error] {
	if s.stored(i) == nil {
		return noCommits
	}
	return s.history.RowChanges(ctx, s.ids[i], primaryKey)
}

func (s *Store) stored(i int) *format.Table {
	return s.files.Manifest().Table(s.program.Tables[i].Plan.Table.Name)
}

func noCommits(func(history.Commit, error) bool) {}
