package store

import (
	"cmp"
	"context"
	"fmt"

	"github.com/worktable/worktable/wal/errs"
)

// RunJob waits for the job lock and runs a job. The job's context also ends with Close. If the log has
// filled the disk, the job has the log's reserve to work with.
func (s *Store) RunJob(ctx context.Context, job func(context.Context) error) error {
	ctx = s.UntilClose(ctx)
	if err := cmp.Or(ctx.Err(), s.Callbacks.RefuseInside()); err != nil {
		return err
	}
	if s.ReadOnly {
		return fmt.Errorf("store %s is %w", s.Dir.Path, errs.ErrReadOnly)
	}
	select {
	case s.jobLock <- struct{}{}:
		defer func() { <-s.jobLock }()
	case <-ctx.Done():
	case <-s.closing:
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := cmp.Or(s.failIfGone(), s.Log.Fatal()); err != nil {
		return err
	}
	if s.Log.Full() {
		defer s.Log.LendReserve()()
	}
	return s.Attempt(func() error { return job(ctx) })
}

// Attempt runs a job in a tidy directory, and clears what the job wrote if it fails. The caller
// holds the job lock.
func (s *Store) Attempt(job func() error) error {
	if s.untidy {
		if err := s.Tidy(); err != nil {
			return err
		}
	}
	err := job()
	if err != nil {
		s.untidy = true
		if s.Log.Fatal() == nil {
			_ = s.Tidy() // the next job tries again, and reports it
		}
	}
	return err
}
