package upkeep

import (
	"context"
	"time"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/persist/internal/table"
	"github.com/worktable/worktable/persist/keyplan"
)

// drainedChanges is more changes for each row than moving every row's key leaves.
const drainedChanges = 4

// rebase writes a new base for each index that is due one, and publishes each by itself. The caller holds the job lock.
func (k *Keeper) rebase(ctx context.Context, why purpose) error {
	for _, t := range k.store.Manifest().Tables {
		for number := range t.Indexes {
			if !why.rebases(t, number) {
				continue
			}
			next, err := k.rebaseIndex(ctx, t, number)
			// The new base is hardly larger than the files that it replaces, so it fits once they are gone.
			if k.isFull(err) && !t.Indexes[number].Stale {
				if t, err = k.dropIndex(t, number); err == nil {
					next, err = k.rebaseIndex(ctx, t, number)
				}
			}
			if err != nil {
				return err
			}
			t = next
		}
	}
	return nil
}

func (why purpose) rebases(t *format.Table, number int) bool {
	// A table with the keys of another Unicode version stays as it is until it has changes.
	if t.Unicode != keyplan.UnicodeVersion || !table.RebaseIsDue(t, number, why.share) {
		return false
	}
	_, changes := t.Indexes[number].Entries()
	// A table that has been drained might never gather leastChanges, and would keep the files of its fullest.
	return t.Indexes[number].Stale || changes >= min(why.leastChanges, drainedChanges*t.Rows)
}

func (k *Keeper) rebaseIndex(ctx context.Context, t *format.Table, number int) (rebased *format.Table, err error) {
	start := time.Now()
	defer k.Ease()()
	err = k.store.Attempt(func() error {
		m := k.store.Progress.Start(ctx, "checkpoint", t.Schema.Name, table.RebaseUnits(t, number))
		if rebased, err = k.store.Writer(m).Rebase(t, number); err != nil {
			return err
		}
		next := k.store.Manifest().Clone()
		next.Put(rebased)
		return m.Finish(k.store.Publish(next))
	})
	if err == nil {
		k.store.Logger.Info("new index base", "dir", k.store.Dir.Path, "table", t.Schema.Name, "index", t.Schema.Indexes[number].Name,
			"written", rebased.Indexes[number].Bytes(), "took", time.Since(start))
	}
	return rebased, err
}
