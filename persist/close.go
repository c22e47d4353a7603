package persist

import (
	"context"
	"errors"
	"fmt"

	"github.com/worktable/worktable/wal"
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
	due, err := s.isDueAtClose()
	if due {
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

// isDueAtClose counts the rows that the log removes as if they were log: a removal takes a few
// bytes there, while every Open until the next fold still has to read the row.
func (s *Store) isDueAtClose() (bool, error) {
	files, debt := s.log.Files(), s.log.Bytes()
	if len(files) > 1 { // a fold was cut short
		return true, nil
	}
	if s.opts.CheckpointBytes > 0 {
		return debt >= s.opts.CheckpointBytes, nil
	}
	threshold := max(minClosingThreshold, s.liveBytes()/16)
	if debt >= threshold || s.liveBytes() < threshold {
		return debt >= threshold, nil
	}
	rowBytes := map[uint32]int64{}
	for _, t := range s.manifest.Tables {
		live, _ := t.PageBytes()
		rowBytes[t.ID] = live / max(t.Rows, 1)
	}
	err := wal.ReadFile(s.dir.FS, s.dir.Path, files[0], func(_ uint64, records []wal.Record) error {
		for _, r := range records {
			if r.Op == wal.Remove {
				debt += rowBytes[r.Table]
			}
		}
		return nil
	})
	return err == nil && debt >= threshold, err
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
