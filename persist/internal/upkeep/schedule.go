package upkeep

import (
	"cmp"
	"context"
	"math"

	"github.com/worktable/worktable/persist/internal/format"
)

// By default the disk is shared out in proportion to the store, so that all of it stays below three
// times that. What the store itself, its dead pages and two steps leave of diskShare is for the log.
const (
	diskShare   = 2.9
	stepShare   = 8   // a step is an eighth of the store
	hardShare   = 1.5 // the hard limit, in thresholds
	windowShare = 4   // a checkpoint holds changes of up to a quarter of the store in memory

	minThreshold = 16 << 20
	minHardLimit = 32 << 20
	// A log of new rows is no waste, so it may be longer, which lets a bulk load through at full speed.
	minGrowingHardLimit = 256 << 20
	minStepBytes        = 8 << 20
	maxStepBytes        = 512 << 20
	minWindowBytes      = 32 << 20
	// However long the log is, it takes only a few windows.
	windowsPerLog = 4

	// With Options.CheckpointBytes, the hard limit is chosenHardFactor times that.
	chosenHardFactor   = 2
	minChosenHardLimit = 16 << 20
)

// retune sets the threshold from the manifest alone, so that it holds across restarts.
func (k *Keeper) retune() {
	threshold := k.checkpointBytes
	if threshold == 0 {
		mostLog := (diskShare - 1 - 2.0/stepShare) * float64(k.storeBytes())
		for _, t := range k.store.Manifest().Tables {
			mostLog -= float64(mostDead(t))
		}
		threshold = max(minThreshold, int64(mostLog/mostHardLimits/hardShare))
	}
	k.Threshold.Store(threshold)
	if k.checkpointBytes == 0 {
		k.removals.weigh(k.store.Manifest())
	}
}

// storeBytes is about what the checkpoint would take if it were written afresh.
func (k *Keeper) storeBytes() (n int64) {
	for _, t := range k.store.Manifest().Tables {
		live, _ := t.PageBytes()
		n += live + t.Directory.Size
		for _, x := range t.Indexes {
			n += format.Index{Files: x.Files}.Bytes()
		}
	}
	return n
}

// hardLimit is at most a quarter of the greatest int64, so that the sums of easing cannot overflow.
func (k *Keeper) hardLimit() int64 {
	const most = math.MaxInt64 / 4
	limit := int64(hardShare * float64(k.Threshold.Load()))
	switch {
	case k.store.Tuning.HardLimit > 0:
		return min(k.store.Tuning.HardLimit, most)
	case k.checkpointBytes > 0:
		return max(chosenHardFactor*min(k.checkpointBytes, most/chosenHardFactor), minChosenHardLimit)
	case k.growing.Load():
		return max(limit, minGrowingHardLimit)
	}
	return max(limit, minHardLimit)
}

// stepBytes is how much a checkpoint or a merge writes before it publishes.
func (k *Keeper) stepBytes() int64 {
	return cmp.Or(k.store.Tuning.StepBytes, min(max(k.storeBytes()/stepShare, minStepBytes), maxStepBytes))
}

// windowBytes is the memory for changes in a checkpoint of so much log.
func (k *Keeper) windowBytes(logBytes int64) int64 {
	return cmp.Or(2*k.store.Tuning.StepBytes, max(k.storeBytes()/windowShare, logBytes/windowsPerLog, minWindowBytes))
}

func (k *Keeper) checkpointIsDue() bool { return k.isDue(k.store.Log.Bytes()) }

// isDue also holds for a log that has filled the disk, since a checkpoint may take much less room.
func (k *Keeper) isDue(logBytes int64) bool {
	return logBytes+k.removals.bytes.Load() >= k.Threshold.Load() || logBytes >= k.hardLimit() || k.store.Log.Full()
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

// Step checkpoints, merges and rebases indexes, as far as each is due, so that none can starve another.
func (k *Keeper) Step(ctx context.Context) (more bool, err error) {
	err = k.store.RunJob(ctx, func(untilClose context.Context) error {
		// Close gives a checkpoint some time to end, since it would only have to do the same work again.
		untilOvertime := k.untilOvertime(ctx)
		var err error
		if k.checkpointIsDue() {
			err = k.checkpoint(untilOvertime, inBackground)
		}
		if plan := k.dueMerge(); err == nil && plan != nil {
			more, err = true, k.merge(untilClose, plan, k.yieldsToCheckpoint)
		}
		if err == nil {
			err = k.catchUp(untilClose)
		}
		if err == nil {
			err = k.rebase(untilOvertime, inBackground)
		}
		return err
	})
	return more, err
}
