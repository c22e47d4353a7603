package upkeep

import (
	"context"
	"math"
)

const (
	// By default a checkpoint is due when the log is half the checkpoint, so that rewriting the indexes
	// costs a constant for each byte logged. At Close it is due at a sixteenth, for the next Open's sake.
	minThreshold        = 16 << 20
	MinClosingThreshold = 64 << 10

	// The hard limit is hardFactor thresholds. Its floors let a burst through at full speed.
	hardFactor         = 2
	minHardLimit       = 256 << 20
	minChosenHardLimit = 16 << 20 // with Options.CheckpointBytes
)

// retune sets the thresholds from the manifest alone, so that they hold across restarts.
func (k *Keeper) retune() {
	threshold := k.checkpointBytes
	if threshold == 0 {
		threshold = max(minThreshold, k.liveBytes()/2)
	}
	k.Threshold.Store(threshold)
	if k.checkpointBytes == 0 {
		k.removals.weigh(k.store.Manifest())
	}
}

func (k *Keeper) liveBytes() int64 {
	total, dead := k.store.Manifest().Bytes()
	return total - dead
}

// hardLimit is at most a quarter of the greatest int64, so that the sums of easing cannot overflow.
func (k *Keeper) hardLimit() int64 {
	limit := hardFactor * min(k.Threshold.Load(), math.MaxInt64/4/hardFactor)
	switch {
	case k.store.Tuning.HardLimit > 0:
		return min(k.store.Tuning.HardLimit, math.MaxInt64/4)
	case k.checkpointBytes > 0:
		return max(limit, minChosenHardLimit)
	}
	return max(limit, minHardLimit)
}

func (k *Keeper) logIsFull() bool { return k.store.Log.Bytes() >= k.hardLimit() }

func (k *Keeper) isDue(logBytes int64) bool {
	return logBytes+k.removals.bytes.Load() >= k.Threshold.Load() || logBytes >= k.hardLimit()
}

// logGrew is called by the log, and must not block.
func (k *Keeper) logGrew(bytes int64) {
	if k.isDue(bytes) {
		k.nudge()
	}
}

func (k *Keeper) nudge() {
	select {
	case k.wake <- struct{}{}:
	default:
	}
}

// Start begins the background work.
func (k *Keeper) Start() {
	if k.store.Log != nil && !k.store.Tuning.Manual {
		k.store.Log.SetLimit(k.writeLimit())
		k.nudge()
		k.background.Go(k.run)
	}
}

// Maintain does now the checkpoint and merges that are due, if any. It takes the place of the
// background work under Tuning.Manual.
func (k *Keeper) Maintain(ctx context.Context) error {
	for {
		if more, err := k.Step(ctx); !more || err != nil {
			return err
		}
	}
}

// Step checkpoints and then merges, as far as each is due, so that neither can starve the other.
func (k *Keeper) Step(ctx context.Context) (more bool, err error) {
	err = k.store.RunJob(ctx, func(untilClose context.Context) error {
		if k.isDue(k.store.Log.Bytes()) {
			// Close waits for this checkpoint, since it would only have to do the same work again.
			if err := k.CheckpointInJob(ctx); err != nil {
				return err
			}
		}
		plan := k.dueMerge()
		more = plan != nil
		if !more {
			return nil
		}
		defer k.Ease()()
		if err := k.merge(untilClose, plan); err != nil {
			return err
		}
		return k.catchUp(untilClose)
	})
	return more, err
}
