package impl

import (
	"fmt"
	"reflect"

	"github.com/worktable/worktable/wal/errs"
)

// This file serves the clauses nonzero and check=. They judge writes. A stored row that is encoded again,
// as for the keys of its methods, may be older than they are.

var errZero = fmt.Errorf("%w: it is tagged nonzero, and has no value", errs.ErrInvalid)

// ZeroAt refuses a write if the field that is tagged nonzero is zero, and reports whether it did.
func (e *Encoder) ZeroAt(field string, isZero bool) bool {
	if !isZero || !e.isWrite {
		return false
	}
	e.err = errZero
	return e.FailedAt(field)
}

// IsZero reports whether *v is the zero value.
func IsZero(v any) bool { return reflect.ValueOf(v).Elem().IsZero() }

// Checks reports whether the row's check methods are to run.
func (e *Encoder) Checks() bool { return e.isWrite && e.err == nil }

// Checked refuses the write if a check method has returned an error.
func (e *Encoder) Checked(err error) {
	if err != nil {
		e.err = fmt.Errorf("%w: %w", errs.ErrInvalid, err)
	}
}
