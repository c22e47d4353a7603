package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"syscall"
	"time"

	"github.com/worktable/worktable/persist/history"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/errs"
)

// lostRevisions is how far salvage moves the revision of a table that lost something. No reader can
// have seen a revision beyond that, so each gets ErrCompacted, and none that was given is given again.
const lostRevisions = 1 << 32

// A Salvage carries revisions and history from a damaged store to its copy.
type Salvage struct {
	From, To  format.Dir
	NextFile  *uint64
	Revisions store.Revisions // the last that were found

	Damage []error
	whole  []*format.Table
}

// Table gives the copy of a table its revision and, if it has all the rows of the original, the
// archives that follow the last damaged one.
func (s *Salvage) Table(ctx context.Context, original, copied *format.Table, whole bool) error {
	if !whole {
		copied.Revision = s.Revisions[original.ID]
		if len(original.Schema.Revision) > 0 {
			copied.Revision += min(lostRevisions, (math.MaxUint64-copied.Revision)/2)
		}
		return nil
	}
	copied.Revision = original.Revision
	if len(original.Schema.Revision) > 0 {
		s.whole = append(s.whole, copied)
	}
	sound := original.Archives
	for i, a := range slices.Backward(original.Archives) {
		err := Check(s.From, original, a, func(int64) error { return ctx.Err() })
		if errors.Is(err, errs.ErrCorrupt) || errors.Is(err, syscall.EIO) {
			s.Damage = append(s.Damage, fmt.Errorf("%w; the history of table %s up to revision %d is left out", err, original.Schema.Name, a.Last))
			sound = sound[i+1:]
			break
		}
		if err != nil {
			return err
		}
	}
	for _, a := range sound {
		if err := s.copyArchive(ctx, original, copied, a); err != nil {
			return err
		}
	}
	return nil
}

func (s *Salvage) copyArchive(ctx context.Context, original, copied *format.Table, a format.Archive) error {
	r := writer{s.To, s.NextFile, a.Extended}.newRecorder(copied, a.First-1)
	defer r.abandon()
	err := eachBlock(s.From, original, a, func(_ format.Block, commits []history.Commit, _ format.Filter) error {
		for _, c := range commits {
			r.block.Add(c, r.hashes(c))
		}
		return cmp.Or(ctx.Err(), r.endBlock())
	})
	if err != nil {
		return err
	}
	return r.finish()
}

// Log comes after every table, and adds the log's history to those that are whole.
func (s *Salvage) Log(ctx context.Context, log wal.Chain) error {
	return writer{s.To, s.NextFile, time.Now().UnixNano()}.record(s.whole, func(visit wal.Visit) error {
		_, err := log.Read(store.Interruptible(ctx, visit))
		return err
	})
}
