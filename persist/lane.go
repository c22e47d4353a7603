package persist

import (
	"context"
	"math"
)

const (
	// By default a fold is due when the log is half the checkpoint, so that rewriting the indexes
	// costs a constant for each byte logged. At Close it is due at a sixteenth, for the next Open's sake.
	minThreshold        = 16 << 20
	minClosingThreshold = 64 << 10

	// The hard limit is hardFactor thresholds. Its floors let a burst through at full speed.
	hardFactor         = 2
	minHardLimit       = 256 << 20
	minChosenHardLimit = 16 << 20 // with Options.CheckpointBytes
)

// retune sets the thresholds from the manifest alone, so that they hold across restarts.
func (s *Store) retune() {
	threshold := s.opts.CheckpointBytes
	if threshold == 0 {
		threshold = max(minThreshold, s.liveBytes()/2)
	}
	s.threshold.Store(threshold)
	if s.opts.CheckpointBytes == 0 {
		s.removals.weigh(s.manifest)
	}
}

func (s *Store) liveBytes() int64 {
	total, dead := s.manifest.Bytes()
	return total - dead
}

// hardLimit is at most a quarter of the greatest int64, so that the gate's sums cannot overflow.
func (s *Store) hardLimit() int64 {
	limit := hardFactor * min(s.threshold.Load(), math.MaxInt64/4/hardFactor)
	switch {
	case s.opts.Tuning.HardLimit > 0:
		return min(s.opts.Tuning.HardLimit, math.MaxInt64/4)
	case s.opts.CheckpointBytes > 0:
		return max(limit, minChosenHardLimit)
	}
	return max(limit, minHardLimit)
}

func (s *Store) logIsFull() bool { return s.log.Bytes() >= s.hardLimit() }

func (s *Store) isDue(logBytes int64) bool {
	return logBytes+s.removals.bytes.Load() >= s.threshold.Load() || logBytes >= s.hardLimit()
}

// logGrew is called by the log, and must not block.
func (s *Store) logGrew(bytes int64) {
	if s.isDue(bytes) {
		s.nudge()
	}
}

func (s *Store) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Store) startLane() {
	if s.log != nil && !s.opts.Tuning.Manual {
		s.log.SetLimit(s.gateLimit())
		s.nudge()
		s.background.Go(s.runLane)
	}
}

// Maintain does now the checkpoint and merges that are due, if any. It takes the place of the
// background lane under Tuning.Manual.
func (s *Store) Maintain(ctx context.Context) error {
	for {
		if more, err := s.step(ctx); !more || err != nil {
			return err
		}
	}
}

// step folds and then merges, as far as each is due, so that neither can starve the other.
func (s *Store) step(ctx context.Context) (more bool, err error) {
	err = s.inLane(ctx, func(untilClose context.Context) error {
		if s.isDue(s.log.Bytes()) {
			// Close waits for this fold, since it would only have to do the same work again.
			if err := s.fold(ctx); err != nil {
				return err
			}
		}
		plan := s.dueMerge()
		if more = plan != nil; !more {
			return nil
		}
		defer s.easeGate()()
		if err := s.merge(untilClose, plan); err != nil {
			return err
		}
		return s.catchUp(untilClose)
	})
	return more, err
}
