package persist

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

const (
	firstRetry          = 20 * time.Millisecond
	lastRetry           = 30 * time.Second
	failuresAtHardLimit = 3
)

// A round is one call of Maintain and the pause before it, in which the program may fold and merge too.
type round struct {
	before, after Stats
	err           error
}

func (r round) folded() bool { return r.after.Checkpoints > r.before.Checkpoints }
func (r round) merged() bool { return r.after.Compactions > r.before.Compactions }

// runLane maintains the store until it closes, or until failures leave the disk no bound.
func (s *Store) runLane() {
	var (
		r                        round
		delay                    time.Duration
		stuckFolds, failedMerges int
	)
	for s.pause(delay) {
		r.err = s.Maintain(context.Background())
		if errors.Is(r.err, errs.ErrClosed) {
			return
		}
		r.before, r.after = r.after, s.Stats()
		writersWait := s.log.Bytes() >= s.gateLimit()
		delay = nextDelay(delay, r, writersWait)
		stuckFolds, failedMerges = countStuckFolds(stuckFolds, r, writersWait), s.countFailedMerges(failedMerges, r)
		if r.err == nil {
			continue
		}
		s.opts.Logger.Error("background work failed", "dir", s.dir.Path, "error", r.err)
		switch failuresAtHardLimit {
		case stuckFolds:
			s.log.Fail(fmt.Errorf("the log is at its limit of %d bytes, and checkpoints keep failing: %w", s.gateLimit(), r.err))
		case failedMerges:
			s.log.Fail(fmt.Errorf("%d bytes of pages are dead, and compaction keeps failing: %w", r.after.CompactionDebt, r.err))
		}
		if s.log.Err() != nil {
			return
		}
	}
}

func nextDelay(last time.Duration, r round, writersWait bool) time.Duration {
	switch {
	case r.err == nil:
		return 0
	case r.merged() || writersWait:
		return firstRetry
	}
	return min(max(2*last, firstRetry), lastRetry)
}

// countStuckFolds counts the rounds since the last fold that failed while writers waited.
func countStuckFolds(count int, r round, writersWait bool) int {
	if r.err == nil || r.folded() {
		count = 0
	}
	if r.err != nil && writersWait {
		count++
	}
	return count
}

// countFailedMerges counts the rounds since the debt last fell in which a fold added to a debt past
// its limit, and no smaller merge was left to try.
func (s *Store) countFailedMerges(count int, r round) int {
	switch {
	case r.merged() && r.after.CompactionDebt < r.before.CompactionDebt, !s.debtIsPastLimit():
		return 0
	case r.err != nil && r.folded() && s.ceiling.Load() == minimumMerge:
		return count + 1
	}
	return count
}

// debtIsPastLimit reports whether dead pages outweigh the rest of the checkpoint by a hard limit.
func (s *Store) debtIsPastLimit() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	total, dead := s.manifest.Bytes()
	return dead-(total-dead) >= s.hardLimit()
}

// pause waits for work or, after a failure, for the delay or the hard limit, whichever comes first.
// It reports whether the store is still open.
func (s *Store) pause(delay time.Duration) bool {
	var retry <-chan time.Time
	if delay > 0 {
		retry = time.After(delay)
	}
	for {
		select {
		case <-s.closing:
			return false
		case <-retry:
			return true
		case <-s.wake:
			if delay <= 0 || delay > firstRetry && s.log.Bytes() >= s.gateLimit() {
				return true
			}
		}
	}
}
