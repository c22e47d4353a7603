package persist

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/keyplan"
)

// These take the position of a table among those that Open got. A table that is not stored has no
// revision and no changes here.

// Revisions returns the table's revisions as they stood when the store was opened.
func (s *Store) Revisions(i int) history.Revisions { return s.revisions[i] }

// LastTime returns the time of the store's last commit with one, in Unix nanoseconds. It is for the moment
// after Open: the next commit must have a later time.
func (s *Store) LastTime() int64 { return s.lastTime }

// Changes yields, in order, the table's commits above a revision that are synced when the loop starts.
// If some of them are not kept, it ends with ErrCompacted, which may come after others. It holds no
// lock and no file while it yields, and the commits may be kept. A large commit comes in parts.
func (s *Store) Changes(ctx context.Context, i int, after uint64) iter.Seq2[history.Commit, error] {
	if s.history == nil {
		return notYet
	}
	if s.stored(i) == nil {
		return noCommits
	}
	return s.declaredForm(i, s.history.Changes(ctx, s.ids[i], after))
}

// RowChanges is Changes for all that is kept of the row with a primary key, given as the primary
// index has it. A commit has only that row's changes, and no Previous.
func (s *Store) RowChanges(ctx context.Context, i int, primaryKey string) iter.Seq2[history.Commit, error] {
	if s.history == nil {
		return notYet
	}
	if s.stored(i) == nil {
		return noCommits
	}
	if change := s.conversions[i]; change != nil && change.Same[0] != 0 { // the files have the key in another form
		return ofRow(s.KeptChanges(ctx, i, math.MinInt64), change.To.Indexes[0], primaryKey)
	}
	return s.declaredForm(i, s.history.RowChanges(ctx, s.ids[i], primaryKey))
}

// ofRow leaves out the changes of all rows but one.
func ofRow(commits iter.Seq2[history.Commit, error], primary *keyplan.IndexPlan, key string) iter.Seq2[history.Commit, error] {
	return func(yield func(history.Commit, error) bool) {
		var entries keyplan.Entries
		for c, err := range commits {
			c.Changes = slices.DeleteFunc(c.Changes, func(change history.Change) bool {
				return err != nil || primary.Entries(&entries, cmp.Or(change.After, change.Before)) != nil || !entries.Has(key)
			})
			if c.Previous = 0; (len(c.Changes) > 0 || err != nil) && !yield(c, err) {
				return
			}
		}
	}
}

// KeptChanges is Changes for all that is kept. It may pass over commits up to a time, in Unix nanoseconds.
func (s *Store) KeptChanges(ctx context.Context, i int, time int64) iter.Seq2[history.Commit, error] {
	if s.history == nil {
		return notYet
	}
	if s.stored(i) == nil {
		return noCommits
	}
	return s.declaredForm(i, s.history.KeptChanges(ctx, s.ids[i], time))
}

// RevisionAt returns the revision that the table had at a time, in Unix nanoseconds, or math.MaxUint64 if no
// synced commit is later. It gives ErrCompacted unless all later commits are kept, with their times.
func (s *Store) RevisionAt(ctx context.Context, i int, time int64) (uint64, error) {
	if s.history == nil {
		return 0, errNotOpen
	}
	if s.stored(i) == nil {
		return math.MaxUint64, nil
	}
	return s.history.RevisionAt(ctx, s.ids[i], time)
}

// declaredForm converts the rows of commits, as loading did the table's. Only a read-only open leaves a
// table's files in another form than the declared one.
func (s *Store) declaredForm(i int, commits iter.Seq2[history.Commit, error]) iter.Seq2[history.Commit, error] {
	change := s.conversions[i]
	if change == nil {
		return commits
	}
	return func(yield func(history.Commit, error) bool) {
		converter := change.Converter()
		for c, err := range commits {
			for j := 0; j < len(c.Changes) && err == nil; j++ {
				c.Changes[j], err = c.Changes[j].Map(converter.Convert)
			}
			if !yield(c, err) || err != nil {
				return
			}
		}
	}
}

// notStored is an ID that no table has.
const notStored = math.MaxUint32

func (s *Store) stored(i int) *format.Table {
	for _, t := range s.files.Manifest().Tables {
		if t.ID == s.ids[i] {
			return t
		}
	}
	return nil
}

// errNotOpen is for a function of wt.Once, whose tables no manifest has yet.
var errNotOpen = fmt.Errorf("%w: history cannot be read before the store is open", errors.ErrUnsupported)

func notYet(yield func(history.Commit, error) bool) { yield(history.Commit{}, errNotOpen) }

func noCommits(func(history.Commit, error) bool) {}
