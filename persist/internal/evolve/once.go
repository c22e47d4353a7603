package evolve

import (
	"context"
	"math"
	"slices"

	"github.com/worktable/worktable/persist/internal/archive"
	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/wal"
)

// A program can have functions that run once for each store, in one transaction, as part of a change of schema.
// The tables are then loaded from the next manifest before that is published. The transaction's records never
// reach the log, which the old manifest shares. They are applied to the next manifest's tables, as a checkpoint
// would apply them, so the switch of manifests is the one instant at which everything takes effect.

// A Commit makes a transaction's records durable, or fails with nothing changed.
type Commit func(records []wal.Record) error

// pendingOnce returns the names of the functions that have yet to run on a store.
func (p Program) pendingOnce(m *format.Manifest) []string {
	return slices.DeleteFunc(slices.Clone(p.Once), func(name string) bool { return slices.Contains(m.Once, name) })
}

// runOnce loads the tables of a manifest that needs nothing from the log, and publishes it with what the
// pending functions write.
func (o *opening) runOnce(ctx context.Context, e evolution, next *format.Manifest) error {
	if err := o.load(next, e); err != nil {
		return err
	}
	err := o.host.RunOnce(e.once, func(records []wal.Record) error {
		next.Once = slices.Concat(next.Once, e.once)
		if err := o.apply(ctx, records, next); err != nil {
			return err
		}
		return o.publish(ctx, e, next)
	})
	if err != nil {
		return err
	}
	o.store.Logger.Info("ran once", "dir", o.store.Dir.Path, "names", e.once)
	return nil
}

// rebaseShare is table.Step.Share, as for a checkpoint that was asked for.
const rebaseShare = 32

func (o *opening) apply(ctx context.Context, records []wal.Record, next *format.Manifest) error {
	tail := table.NewTail(o.store.Dir.Path, next)
	if err := tail.Visit(next.Log.Event+1, records); err != nil {
		return err
	}
	if err := o.applyTail(ctx, tail, next); err != nil {
		return err
	}
	return archive.RecordCommit(o.store, records, next)
}

func (o *opening) applyTail(ctx context.Context, tail *table.Tail, next *format.Manifest) error {
	for i, t := range next.Tables {
		changes := tail.Of(t.ID)
		if changes == nil {
			continue
		}
		m := o.store.Progress.Start(ctx, "migrate", t.Schema.Name, table.ApplyUnits(changes))
		applied, _, err := o.store.Writer(m).Apply(t, changes, table.Step{Bytes: math.MaxInt64, Share: rebaseShare})
		if err := m.Finish(err); err != nil {
			return err
		}
		next.Tables[i] = applied
	}
	return nil
}
