package upkeep

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

const (
	FirstRetry          = 20 * time.Millisecond
	lastRetry           = 30 * time.Second
	failuresAtHardLimit = 3
	// patience is how long writers wait at the hard limit for a fault to pass, before they get its error.
	patience = 2 * time.Second
	// lastRetryWhileRefusing bounds how long writes are refused after the fault has passed.
	lastRetryWhileRefusing = 500 * time.Millisecond
)

// A round is one call of Maintain and the pause before it, in which the program may checkpoint and merge too.
type round struct {
	before, after tally
	err           error
}

// A tally is the work done so far, and the dead bytes that are left.
type tally struct {
	Counts
	debt int64
}

func (r round) checkpointed() bool { return r.after.Checkpoints > r.before.Checkpoints }
func (r round) merged() bool       { return r.after.Compactions > r.before.Compactions }

// Failures returns how many rounds of background work have failed.
func (k *Keeper) Failures() int64 { return k.failures.Load() }

// run maintains the store until it closes or fails for good. While failures leave the disk no bound,
// writes are refused, and the work is tried again until it succeeds.
func (k *Keeper) run() {
	var (
		r                              round
		delay                          time.Duration
		stuckCheckpoints, failedMerges int
		stuckSince, lastLogged         time.Time
		refusal                        error
	)
	for log := k.store.Log; log.Fatal() == nil && k.pause(delay); {
		r.err = k.Maintain(context.Background())
		if errors.Is(r.err, errs.ErrClosed) {
			return
		}
		r.before, r.after = r.after, tally{k.Counts(), k.store.Usage().DeadBytes}
		if r.err != nil {
			k.failures.Add(1)
		}
		if r.err != nil && (delay == 0 || time.Since(lastLogged) >= lastRetry) { // not at every quick retry
			k.store.Logger.Error("background work failed", "dir", k.store.Dir.Path, "error", r.err)
			lastLogged = time.Now()
		}
		writersWait := log.Bytes() >= k.writeLimit()
		stuckCheckpoints, failedMerges = countStuckCheckpoints(stuckCheckpoints, r, writersWait), k.countFailedMerges(failedMerges, r)
		if stuckCheckpoints == 1 {
			stuckSince = time.Now()
		}
		wasRefusing := refusal != nil
		switch {
		case r.err != nil && stuckCheckpoints >= failuresAtHardLimit && time.Since(stuckSince) >= patience:
			refusal = fmt.Errorf("the log is at its limit of %d bytes, and checkpoints keep failing: %w", k.writeLimit(), r.err)
		case r.err != nil && failedMerges >= failuresAtHardLimit:
			refusal = fmt.Errorf("%d bytes of pages are dead, and compaction keeps failing: %w", r.after.debt, r.err)
		default:
			refusal = nil
		}
		switch {
		case errors.Is(refusal, errs.ErrCorrupt): // which does not pass
			log.Fail(refusal)
		case refusal != nil:
			log.Suspend(refusal)
		case wasRefusing:
			log.Resume()
			k.store.Logger.Info("accepting writes again", "dir", k.store.Dir.Path)
		}
		delay = nextDelay(delay, r, writersWait, refusal != nil || log.Full())
	}
}

func nextDelay(last time.Duration, r round, writersWait, refusing bool) time.Duration {
	doubled := max(2*last, FirstRetry)
	switch {
	case r.err == nil:
		return 0
	case refusing:
		return min(doubled, lastRetryWhileRefusing)
	case r.merged() || writersWait:
		return FirstRetry
	}
	return min(doubled, lastRetry)
}

// countStuckCheckpoints counts the rounds since the last checkpoint that failed while writers waited.
func countStuckCheckpoints(count int, r round, writersWait bool) int {
	if r.err == nil || r.checkpointed() {
		count = 0
	}
	if r.err != nil && writersWait {
		count++
	}
	return count
}

// countFailedMerges counts the rounds since the debt last fell in which a checkpoint added to a debt past
// its limit, and no smaller merge was left to try.
func (k *Keeper) countFailedMerges(count int, r round) int {
	switch {
	case r.merged() && r.after.debt < r.before.debt, !k.DebtIsPastLimit():
		return 0
	case r.err != nil && r.checkpointed() && k.ceiling.Load() == MinimumMerge:
		return count + 1
	}
	return count
}

// DebtIsPastLimit reports whether dead pages outweigh the rest of the checkpoint by a hard limit.
func (k *Keeper) DebtIsPastLimit() bool {
	total, dead := k.store.Manifest().Bytes()
	return dead-(total-dead) >= k.hardLimit()
}

// pause waits for work or, after a failure, for the delay or the hard limit, whichever comes first.
// It reports whether the store is still open.
func (k *Keeper) pause(delay time.Duration) bool {
	var retry <-chan time.Time
	if delay > 0 {
		retry = time.After(delay)
	}
	for {
		select {
		case <-k.store.Closing():
			return false
		case <-retry:
			return true
		case <-k.wake:
			if delay <= 0 || delay > FirstRetry && k.store.Log.Bytes() >= k.writeLimit() {
				return true
			}
		}
	}
}
