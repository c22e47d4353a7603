package upkeep

import (
	"context"
	"fmt"
)

// Close syncs the log and releases the directory. It cancels Checkpoint, Compact, Verify and Backup,
// and then checkpoints and merges only if that is due. Later calls return the same result.
func (k *Keeper) Close() error {
	k.closeOnce.Do(func() {
		k.store.BeginClose()
		k.background.Wait()
		k.closeErr = k.store.Close(k.wrapUp)
	})
	return k.closeErr
}

// wrapUp does the work that a store that is opened often and briefly would otherwise never get to.
func (k *Keeper) wrapUp() error {
	if k.store.Log == nil || k.store.Tuning.KeepLog || k.store.Log.Err() != nil {
		return nil
	}
	if err := k.store.Log.Sync(); err != nil {
		return err
	}
	var err error
	if k.isDueAtClose() {
		err = k.store.Attempt(func() error { return k.CheckpointInJob(context.Background()) })
	}
	for err == nil && k.dueMerge() != nil {
		err = k.store.Attempt(func() error { return k.merge(context.Background(), k.dueMerge()) })
	}
	if err != nil && k.store.Log.Err() == nil {
		return fmt.Errorf("tidying %s at close failed, which loses no commit: %w", k.store.Dir.Path, err)
	}
	return err
}

func (k *Keeper) isDueAtClose() bool {
	threshold := k.checkpointBytes
	if threshold == 0 {
		threshold = max(MinClosingThreshold, k.liveBytes()/16)
	}
	cutShort := len(k.store.Log.Files()) > 1
	return cutShort || k.store.Log.Bytes()+k.removals.bytes.Load() >= threshold
}
