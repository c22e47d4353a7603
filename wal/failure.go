package wal

import (
	"fmt"
	"slices"
	"time"

	"github.com/worktable/worktable/wal/errs"
)

// A full disk refuses the commits that it has no space for, one by one; see space.go. Besides that, Append
// fails for one of three reasons:
//
//	refusal     for good: the log is closed, a sync failed, or Fail was called
//	stall       a full disk refused a write into allocated space, as one that copies on write can; the
//	            write is tried again by each call and by a timer
//	suspension  the log's owner called Suspend, and has not called Resume

// stallRetry is how often a write that a full disk refused is tried again, if no call does it.
const stallRetry = 100 * time.Millisecond

// Fail makes Append give ErrFailed from now on. Commits already queued are still written.
func (l *Log) Fail(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal == nil {
		l.refuse(failure(cause))
	}
}

// Suspend is Fail until Resume.
func (l *Log) Suspend(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.suspension = passingFailure(cause)
	l.retune()
	l.room.Broadcast()
}

// Resume ends a suspension, if there is one.
func (l *Log) Resume() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.suspension = nil
	l.retune()
}

// Err returns the ErrFailed or ErrClosed with which Append refuses, or nil.
func (l *Log) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err()
}

// Fatal is Err without the failures that can pass.
func (l *Log) Fatal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.refusal
}

// These are called with mu held.

func (l *Log) err() error {
	switch {
	case l.refusal != nil:
		return l.refusal
	case l.stall != nil:
		return l.stall
	}
	return l.suspension
}

func (l *Log) refuse(err error) {
	l.refusal = err
	l.retune()
	l.room.Broadcast()
}

// stallOn puts back the records that a full disk kept from being framed. Later commits may build
// on theirs, so they have to be written before any other.
func (l *Log) stallOn(cause error, unframed []Record) error {
	if l.broken != nil {
		return l.broken
	}
	l.queue = slices.Insert(l.queue, 0, unframed...)
	for i := range unframed {
		l.queued += unframed[i].cost()
	}
	if l.stall == nil {
		l.health.Failures++
	}
	l.stall = passingFailure(cause)
	if !l.armed && l.refusal == nil {
		l.arm(stallRetry)
	}
	l.room.Broadcast()
	return l.stall
}

// breakDown ends all I/O after a failure whose effect on the file is unknown.
func (l *Log) breakDown(cause error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken == nil {
		l.broken = failure(cause)
		l.queue, l.queued = nil, 0
		l.health.Failures++
		if l.refusal == nil {
			l.refuse(l.broken)
		}
	}
	return l.broken
}

func failure(cause error) error { return fmt.Errorf("%w: %w", errs.ErrFailed, cause) }

func passingFailure(cause error) error {
	return fmt.Errorf("%w for as long as this lasts: %w", errs.ErrFailed, cause)
}
