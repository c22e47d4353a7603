package persist

import (
	"context"
	"errors"
	"fmt"
)

// Close syncs the log and releases the directory. It cancels Checkpoint, Compact, Verify and Backup,
// and then folds and merges only if that is due. Later calls return the same result.
func (s *Store) Close() error {
	s.closeOnce.Do(func() {
		close(s.closing)
		s.background.Wait()
		s.lane <- struct{}{}
		defer func() { <-s.lane }()
		s.closeErr = errors.Join(s.wrapUp(), s.release())
	})
	return s.closeErr
}

// wrapUp does the work that a store that is opened often and briefly would otherwise never get to.
func (s *Store) wrapUp() error {
	if s.log == nil || s.opts.Tuning.KeepLog || s.log.Err() != nil {
		return nil
	}
	if err := s.log.Sync(); err != nil {
		return err
	}
	var err error
	if s.isDueAtClose() {
		err = s.attempt(func() error { return s.fold(context.Background()) })
	}
	for err == nil && s.dueMerge() != nil {
		err = s.attempt(func() error { return s.merge(context.Background(), s.dueMerge()) })
	}
	if err != nil && s.log.Err() == nil {
		return fmt.Errorf("tidying %s at close failed, which loses no commit: %w", s.dir.Path, err)
	}
	return err
}

func (s *Store) isDueAtClose() bool {
	threshold := s.opts.CheckpointBytes
	if threshold == 0 {
		threshold = max(minClosingThreshold, s.liveBytes()/16)
	}
	cutShort := len(s.log.Files()) > 1
	return cutShort || s.log.Bytes()+s.removals.bytes.Load() >= threshold
}

// release closes the log and unlocks the directory.
func (s *Store) release() error {
	s.guard.Lock()
	defer s.guard.Unlock()
	s.closed = true
	var err error
	if s.log != nil {
		err = s.log.Close()
	}
	return errors.Join(err, s.lock.Close())
}
