package raftstore

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/worktable/worktable/internal/engine"
)

// A transactor runs the program's function on a command, as a runner does.
type transactor[C, R any] func(command C, overruled bool) (out outcome[R], began bool)

// errOverruled rolls back a command that this program accepts, and that the program which took it has refused.
var errOverruled = errors.New("the command was refused by the release that the leader runs")

func newTransactor[Tx, C, R any](db Database[Tx], replica *engine.Replica, apply func(*Tx, C) (R, error)) transactor[C, R] {
	return func(command C, overruled bool) (out outcome[R], began bool) {
		var result R
		var written uint64
		out.err = db.Update(func(tx *Tx) error {
			began = true
			return replica.Permit(func() (err error) {
				// A panic that ended the process would end every node, and again at every restart.
				defer func() {
					if cause := recover(); cause != nil {
						err = &panicError{cause, debug.Stack()}
					}
				}()
				if result, err = apply(tx, command); err == nil && overruled {
					return errOverruled
				}
				written = replica.Written()
				return err
			})
		})
		if out.err == nil {
			out.result, out.written = result, written
		}
		return out, began
	}
}

type panicError struct {
	cause any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprintf("%v: %v", ErrPanicked, e.cause) }
func (e *panicError) Unwrap() error { return ErrPanicked }
