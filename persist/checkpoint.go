package persist

import (
	"context"
	"time"

	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
)

// Checkpoint folds every commit made so far into the checkpoint.
func (s *Store) Checkpoint(ctx context.Context) error {
	return s.inLane(ctx, s.fold)
}

// fold seals the log and folds it, from the files alone. The caller holds the lane.
func (s *Store) fold(ctx context.Context) error {
	start, written := time.Now(), s.written.Load()
	defer s.easeGate()()
	end, err := s.log.Seal()
	removed := s.removals.bytes.Load()
	if err != nil || end == s.manifest.Log {
		return err
	}
	s.tail = nil // Open's copy is about to be in the checkpoint
	tail, logBytes := table.NewTail(s.dir.Path, s.manifest), int64(0)
	for _, f := range s.log.Files() {
		if f.Number < end.File {
			if err := wal.ReadFile(s.dir.FS, s.dir.Path, f, interruptible(ctx, tail.Visit)); err != nil {
				return err
			}
			logBytes += f.Size
		}
	}

	next := s.manifest.Clone()
	next.Log = end
	for i, t := range next.Tables {
		if changes := tail.Of(t.ID); changes != nil {
			m := s.progress.start(ctx, "checkpoint", t.Schema.Name, table.FoldUnits(t, changes))
			if next.Tables[i], err = s.writer(m).Fold(t, changes); m.finish(err) != nil {
				return err
			}
		}
	}
	if err := s.publish(next); err != nil {
		return err
	}
	s.removals.bytes.Add(-removed)
	s.checkpoints.Add(1)
	s.opts.Logger.Info("checkpoint", "dir", s.dir.Path, "event", end.Event, "log_bytes", logBytes,
		"written", s.written.Load()-written, "took", time.Since(start))
	return nil
}
