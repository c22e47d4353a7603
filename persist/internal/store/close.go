package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/worktable/worktable/wal/errs"
)

// BeginClose cancels the jobs and reads that are under way, and refuses new ones. It is called once.
func (s *Store) BeginClose() { close(s.closing) }

// Closing is closed by BeginClose.
func (s *Store) Closing() <-chan struct{} { return s.closing }

// Close follows BeginClose. It waits for the job lock, runs a last job, and releases the store.
func (s *Store) Close(last func() error) error {
	s.jobLock <- struct{}{}
	defer func() { <-s.jobLock }()
	err := errors.Join(s.failIfGone(), last())
	s.markSynced()
	return errors.Join(err, s.Release())
}

// Release closes the log and unlocks the directory.
func (s *Store) Release() error {
	s.guard.Lock()
	defer s.guard.Unlock()
	s.closed = true
	var err error
	if s.Log != nil {
		err = s.Log.Close()
	}
	return errors.Join(err, s.lock.Close(), s.root.Close())
}

func (s *Store) errClosed() error { return fmt.Errorf("store %s is %w", s.Dir.Path, errs.ErrClosed) }

// UntilClose returns a context whose Err also gives ErrClosed once Close begins. Jobs poll Err;
// whoever waits on Done must wait on Closing too.
func (s *Store) UntilClose(ctx context.Context) context.Context { return closingContext{ctx, s} }

type closingContext struct {
	context.Context
	store *Store
}

func (c closingContext) Err() error {
	select {
	case <-c.store.closing:
		return c.store.errClosed()
	default:
		return c.Context.Err()
	}
}
