package upkeep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

const (
	// At Close a checkpoint is due at a log of a sixteenth of the store, for the next Open's sake.
	closingShare        = 16
	MinClosingThreshold = 64 << 10

	// Close does all that is due for a store of up to smallStore bytes on disk. For a larger one it stops
	// after ClosingTime, since whoever closes it may be about to be killed.
	smallStore  = 64 << 20
	ClosingTime = time.Second
)

var errOvertime = fmt.Errorf("the store is being %w", errs.ErrClosed)

// Close syncs the log and releases the directory. It cancels Checkpoint, Compact, Verify and Backup,
// and then checkpoints and merges only if that is due. Later calls return the same result.
func (k *Keeper) Close() error {
	k.closeOnce.Do(func() {
		if !k.store.Tuning.Manual && k.store.Usage().DiskBytes > k.smallStore() {
			defer time.AfterFunc(ClosingTime, func() { k.overtime.Store(true) }).Stop()
		}
		k.store.BeginClose()
		k.background.Wait()
		k.closeErr = k.store.Close(k.wrapUp)
	})
	return k.closeErr
}

// smallStore is as many steps under any tuning.
func (k *Keeper) smallStore() int64 {
	return cmp.Or(k.store.Tuning.StepBytes*(smallStore/minStepBytes), smallStore)
}

// wrapUp does the work that a store that is opened often and briefly would otherwise never get to.
func (k *Keeper) wrapUp() error {
	if k.store.Log == nil || k.store.Tuning.KeepLog || k.store.Log.Fatal() != nil {
		return nil
	}
	if err := k.store.Log.Sync(); err != nil {
		return err
	}
	err := k.store.Attempt(func() error { return k.doWhatIsDueAtClose(k.untilOvertime(context.Background())) })
	switch {
	case errors.Is(err, errOvertime):
		return nil // the steps that were published stay
	case err != nil && k.store.Log.Fatal() == nil:
		return fmt.Errorf("tidying %s at close failed, which loses no commit: %w", k.store.Dir.Path, err)
	}
	return err
}

func (k *Keeper) doWhatIsDueAtClose(ctx context.Context) error {
	err := ctx.Err()
	if err == nil && k.isDueAtClose() {
		err = k.checkpoint(ctx, toShrink)
	}
	for err == nil && k.dueMerge() != nil {
		err = k.merge(ctx, k.dueMerge(), never)
	}
	if err != nil {
		return err
	}
	return k.rebase(ctx, toShrink)
}

func (k *Keeper) isDueAtClose() bool {
	threshold := cmp.Or(k.checkpointBytes, max(MinClosingThreshold, k.storeBytes()/closingShare))
	cutShort := len(k.store.Log.Files()) > 1
	return cutShort || k.store.Log.Bytes()+k.removals.bytes.Load() >= threshold
}

// untilOvertime returns a context whose Err also gives ErrClosed once Close has no more time.
func (k *Keeper) untilOvertime(ctx context.Context) context.Context { return overtimeContext{ctx, k} }

type overtimeContext struct {
	context.Context
	keeper *Keeper
}

func (c overtimeContext) Err() error {
	if c.keeper.overtime.Load() {
		return errOvertime
	}
	return c.Context.Err()
}
