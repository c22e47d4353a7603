package archive

import (
	"context"
	"fmt"
	"slices"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/vfs"
)

// A Salvage carries revisions and history from a damaged store to its copy.
type Salvage struct {
	Copy
	Last store.LastCommits // that were found

	Damage []error
	whole  []*format.Table
}

// Table gives the copy of a table its revision and, if it has all the rows of the original, the
// archives that follow the last damaged one.
func (s *Salvage) Table(ctx context.Context, original, copied *format.Table, whole bool) error {
	copied.Past, copied.Archives = original.Past, nil
	copied.Floor = max(copied.Floor, history.NewFloor()) // the end of the log may be missing
	if !whole {
		copied.Revision, copied.Time = s.Last[original.ID].Revision, s.Last[original.ID].Time
		if len(original.Schema.Revision) > 0 {
			copied.Revision = copied.Next() // the rows are in no state that a consumer knows
		}
		copied.DropHistory()
		return nil
	}
	if len(original.Schema.Revision) > 0 {
		s.whole = append(s.whole, copied)
	}
	sound := original.Archives
	for i, a := range slices.Backward(original.Archives) {
		err := Check(s.From, original, a, func(int64) error { return ctx.Err() })
		if err == nil {
			continue
		}
		if ctx.Err() != nil || vfs.IsPassing(err) {
			return err
		}
		s.Damage = append(s.Damage, fmt.Errorf("%w; the history of table %s up to revision %d is left out", err, original.Schema.Name, a.Last))
		sound, copied.Since = sound[i+1:], max(copied.Since, a.Time)
		break
	}
	return s.Archives(ctx, original, copied, sound)
}

// Log comes after every table, and adds the log's history to those that are whole.
func (s *Salvage) Log(ctx context.Context, log wal.Chain) error {
	return newWriter(s.To, s.NextFile).record(s.whole, func(visit wal.Visit) error {
		_, err := log.Read(store.Interruptible(ctx, visit))
		return err
	})
}
