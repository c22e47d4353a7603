package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
)

// Checkpoint moves every commit made so far into the checkpoint.
func (k *Keeper) Checkpoint(ctx context.Context) error {
	return k.store.RunJob(ctx, k.CheckpointInJob)
}

// CheckpointInJob seals the log and moves it into the checkpoint, from the files alone. The caller has the turn.
func (k *Keeper) CheckpointInJob(ctx context.Context) error {
	start, written := time.Now(), k.store.Written()
	defer k.Ease()()
	end, err := k.store.Log.Seal()
	removed := k.removals.bytes.Load()
	if err != nil || end == k.store.Manifest().Log {
		return err
	}
	k.store.Tail = nil // Open's copy is about to be in the checkpoint
	sealed := slices.DeleteFunc(k.store.Log.Files(), func(f wal.File) bool { return f.Number >= end.File })
	tail, logBytes := table.NewTail(k.store.Dir.Path, k.store.Manifest()), int64(0)
	if err := store.ReadLog(ctx, k.store.Dir, k.store.Manifest(), sealed, tail.Visit); err != nil {
		return err
	}
	for _, f := range sealed {
		logBytes += f.Size
	}

	next := k.store.Manifest().Clone()
	next.Log = end
	for i, t := range next.Tables {
		if changes := tail.Of(t.ID); changes != nil {
			m := k.store.Progress.Start(ctx, "checkpoint", t.Schema.Name, table.ApplyUnits(t, changes))
			next.Tables[i], err = k.store.Writer(m).Apply(t, changes)
			if m.Finish(err) != nil {
				return err
			}
		}
	}
	if err := archive.Record(ctx, k.store, sealed, next); err != nil {
		return err
	}
	if err := k.store.Publish(next); err != nil {
		return err
	}
	k.removals.bytes.Add(-removed)
	k.checkpoints.Add(1)
	k.store.Logger.Info("checkpoint", "dir", k.store.Dir.Path, "event", end.Event, "log_bytes", logBytes,
		"written", k.store.Written()-written, "took", time.Since(start))
	return nil
}
