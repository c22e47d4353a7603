package upkeep

import (
	"context"
	"slices"
	"time"

	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/store"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
)

// A purpose says how far a checkpoint goes.
type purpose struct {
	// An index gets a new base when it has more than one change for every share entries of the old one,
	// and at least leastChanges. A change costs several times an entry of the base to load.
	share, leastChanges int64
	// dropsIndexes lets it give up an index's files, and build them again, when the disk has no other room.
	dropsIndexes bool
}

var (
	inBackground = purpose{share: 2, leastChanges: 1 << 18}
	onRequest    = purpose{share: 32}
	toShrink     = purpose{share: 32, dropsIndexes: true}
)

// Checkpoint moves every commit made so far into the checkpoint.
func (k *Keeper) Checkpoint(ctx context.Context) error {
	return k.store.RunJob(ctx, k.CheckpointInJob)
}

// CheckpointInJob is Checkpoint for a caller that holds the job lock.
func (k *Keeper) CheckpointInJob(ctx context.Context) error {
	if err := k.checkpoint(ctx, onRequest); err != nil {
		return err
	}
	return k.rebase(ctx, onRequest)
}

// A checkpointer moves sealed log files into the checkpoint, from the files alone.
//
// It works through the links in order, and publishes after each step, which frees the segments that the
// step has emptied. Only the last manifest lets go of the log. So after a crash or an error the whole of
// that log is applied again, and makes no difference to the links that it has reached.
type checkpointer struct {
	*Keeper
	purpose
	sealed   []wal.File
	end      wal.Position
	logBytes int64
	records  int64 // in the sealed files

	step      int64       // bytes
	keepsRoom bool        // a step must leave room for a merge
	done      table.Place // all changes before it are published

	next        *format.Manifest
	unpublished int64 // bytes written for next
}

// checkpoint seals the log and moves it into the checkpoint. The caller holds the job lock.
func (k *Keeper) checkpoint(ctx context.Context, why purpose) error {
	start, written, rows := time.Now(), k.store.Written(), k.rows()
	defer k.Ease()()
	end, err := k.store.Log.Seal()
	removed := k.removals.bytes.Load()
	if err != nil || end == k.store.Manifest().Log {
		return err
	}
	k.store.Tail = nil // Open's copy is about to be in the checkpoint
	c := &checkpointer{Keeper: k, purpose: why, end: end, step: k.stepBytes(), keepsRoom: true}
	c.sealed = slices.DeleteFunc(k.store.Log.Files(), func(f wal.File) bool { return f.Number >= end.File })
	for _, f := range c.sealed {
		c.logBytes += f.Size
	}
	if err := c.runInAnyRoom(ctx); err != nil {
		return err
	}
	k.removals.bytes.Add(-removed)
	k.growing.Store(2*(k.rows()-rows) >= c.records)
	k.checkpoints.Add(1)
	k.store.Logger.Info("checkpoint", "dir", k.store.Dir.Path, "event", end.Event, "log_bytes", c.logBytes,
		"written", k.store.Written()-written, "took", time.Since(start))
	return nil
}

func (k *Keeper) rows() (n int64) {
	for _, t := range k.store.Manifest().Tables {
		n += t.Rows
	}
	return n
}

// run goes on from the last step that was published.
func (c *checkpointer) run(ctx context.Context) error {
	c.next, c.unpublished = c.store.Manifest().Clone(), 0
	for window := table.NewWindow(c.store.Dir.Path, c.next, c.done, c.windowBytes(c.logBytes)); ; window = window.Next(c.next) {
		err := c.read(ctx, window)
		for i := 0; err == nil && i < len(c.next.Tables); i++ {
			if changes := window.Of(c.next.Tables[i].ID); changes != nil {
				err = c.apply(ctx, i, changes)
			}
		}
		if err != nil {
			return err
		}
		if window.End() == table.End {
			return c.finish(ctx)
		}
		if err := c.publishStep(ctx, window.End()); err != nil {
			return err
		}
	}
}

// read reads the sealed log for as many of the changes that are left as the window holds.
func (c *checkpointer) read(ctx context.Context, window *table.Tail) error {
	chain := c.store.Dir.Log(c.store.Manifest())
	chain.Lends, chain.Joins, chain.Splits, c.records = true, true, true, 0
	return chain.ReadFiles(c.sealed, store.Interruptible(ctx, func(event uint64, records []wal.Record) error {
		c.records += int64(len(records))
		return window.Visit(event, records)
	}))
}

// apply applies a window's changes to the table at position i. Two calls of Apply on one table always
// have a manifest between them, so that no file is made that none names.
func (c *checkpointer) apply(ctx context.Context, i int, changes *table.Changes) error {
	m := c.store.Progress.Start(ctx, "checkpoint", c.next.Tables[i].Schema.Name, table.ApplyUnits(changes))
	for again := false; !again || changes.Len() > 0; again = true {
		if again || c.unpublished >= c.step {
			if err := c.publishStep(ctx, changes.Next()); err != nil {
				return err
			}
		}
		w := c.store.Writer(m)
		w.SyncsAside = !c.store.Tuning.Manual
		t, bytes, err := w.Apply(c.next.Tables[i], changes, table.Step{Bytes: c.step - c.unpublished, Share: c.share})
		if err != nil {
			return err
		}
		c.next.Tables[i], c.unpublished = t, c.unpublished+bytes
	}
	return m.Finish(nil)
}

// publishStep publishes the changes before a place, and merges the dead pages that they leave too many.
func (c *checkpointer) publishStep(ctx context.Context, reached table.Place) error {
	c.next.Ahead = c.end.Event
	if err := c.checkRoom(); err != nil {
		return err
	}
	if err := c.store.Publish(c.next); err != nil {
		return err
	}
	c.done = reached
	if err := c.catchUp(ctx); err != nil {
		return err
	}
	c.next, c.unpublished = c.store.Manifest().Clone(), 0
	return nil
}

func (c *checkpointer) finish(ctx context.Context) error {
	if err := archive.Record(ctx, c.store, c.sealed, c.next); err != nil {
		return err
	}
	c.next.Log, c.next.Ahead = c.end, 0
	if err := c.checkRoom(); err != nil {
		return err
	}
	return c.store.Publish(c.next)
}
