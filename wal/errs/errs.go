// Package errs holds the errors that every layer shares. It sits under wal because that is the
// lowest layer that returns them. Programs use the same values through package runtime.
package errs

import (
	"errors"
	"fmt"
)

// Package runtime documents each of these.
var (
	ErrNotFound      = errors.New("not found")
	ErrDuplicate     = errors.New("duplicate key")
	ErrInvalidKey    = errors.New("invalid key")
	ErrInvalid       = errors.New("invalid row")
	ErrTooLarge      = errors.New("too large")
	ErrReadOnly      = errors.New("read-only")
	ErrClosed        = errors.New("closed")
	ErrLocked        = errors.New("store is in use")
	ErrCorrupt       = errors.New("store is corrupt")
	ErrSchema        = errors.New("schema mismatch")
	ErrLagged        = errors.New("watcher fell behind")
	ErrFailed        = errors.New("store has failed")
	ErrInTransaction = errors.New("called inside a transaction")
	ErrConflict      = errors.New("revision conflict")
	ErrCompacted     = errors.New("changes are no longer kept")
	ErrUndeclared    = errors.New("table was not declared")
	ErrReference     = errors.New("dangling reference")
)

// DuplicateError reports a key that a primary or unique index already holds.
type DuplicateError struct {
	Table string
	Index string
	Key   string // the key, formatted for people
}

func (e *DuplicateError) Error() string {
	return fmt.Sprintf("table %s, index %s: %v %s", e.Table, e.Index, ErrDuplicate, e.Key)
}

// Unwrap makes the error match ErrDuplicate.
func (e *DuplicateError) Unwrap() error { return ErrDuplicate }

// Corrupt returns an ErrCorrupt that names the file and the offset of the damage.
func Corrupt(file string, offset int64, format string, args ...any) error {
	return fmt.Errorf("%w: %s at offset %d: %s", ErrCorrupt, file, offset, fmt.Sprintf(format, args...))
}
