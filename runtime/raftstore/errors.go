package raftstore

import (
	"errors"
	"fmt"
)

var (
	// ErrNotLeader means that a call needs the leader, and did nothing. See NotLeaderError.
	ErrNotLeader = errors.New("this node is not the leader")
	// ErrUnknownOutcome means that a command or a change of members may or may not take effect, even
	// later: the node lost the lead or stopped, or the context ended, while it was under way.
	// After any other error it has changed nothing and never will.
	ErrUnknownOutcome = errors.New("the outcome is unknown")
	// ErrPanicked means that the function which applies commands panicked. Its transaction was rolled
	// back, and the node goes on.
	ErrPanicked = errors.New("the command panicked")
	// ErrDrifted means that a node's tables differ from the other nodes' after the same commands. It
	// comes with wt.ErrFailed from a node that has stopped for that reason, and the text names the log index.
	ErrDrifted = errors.New("the node has drifted")
)

// NotLeaderError is the error behind ErrNotLeader; errors.As finds it as a *NotLeaderError.
type NotLeaderError struct {
	// Leader is the node to try instead. It is zero while none is known, as during an election.
	Leader Member
}

func (e *NotLeaderError) Error() string {
	if e.Leader.ID == "" {
		return fmt.Sprintf("%v, and knows of none", ErrNotLeader)
	}
	return fmt.Sprintf("%v: %s at %s is", ErrNotLeader, e.Leader.ID, e.Leader.Address)
}

// Unwrap makes the error match ErrNotLeader.
func (e *NotLeaderError) Unwrap() error { return ErrNotLeader }

func unknownOutcome(cause error) error { return fmt.Errorf("%w: %w", ErrUnknownOutcome, cause) }
