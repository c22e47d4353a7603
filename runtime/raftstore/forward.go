package raftstore

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/calls"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
)

// Only the command travels. The node that has forwarded it takes the result from its own run of the
// function, so results and errors keep their types, and its database has the command by then.

// patience is how long a forwarded call goes on without a leader that takes it, or without progress.
func (n *Node[C, R]) patience() time.Duration { return max(10*time.Second, 5*n.config.ElectionTimeout) }

// withLeader repeats an attempt for as long as it finds no leader that takes it.
func (n *Node[C, R]) withLeader(ctx context.Context, attempt func(leader Member) (again bool, err error)) error {
	deadline := time.Now().Add(n.patience())
	for {
		changed := n.leaderChanged.next()
		var refusal error = &NotLeaderError{}
		if leader := n.leader(); leader.ID != "" {
			again, err := attempt(leader)
			if !again {
				return err
			}
			if ctx.Err() != nil {
				return ctx.Err() // which may be all that kept the leader from taking it
			}
			refusal = err
		}
		if time.Now().After(deadline) {
			return refusal
		}
		select {
		case <-changed:
		case <-time.After(n.config.ElectionTimeout / 10):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), refusal)
		case <-n.running.Done():
			return n.Err()
		}
	}
}

func (n *Node[C, R]) proposeAnywhere(ctx context.Context, data []byte, note entry.Note) (out outcome[R]) {
	err := n.withLeader(ctx, func(leader Member) (again bool, err error) {
		if leader.ID == n.config.ID {
			out, err = n.proposeHere(ctx, data, note.Bytes())
		} else {
			out, err = n.proposeThere(ctx, leader, data, note)
		}
		return errors.Is(err, ErrNotLeader) && !errors.Is(err, ErrUnknownOutcome), err
	})
	if err != nil {
		return outcome[R]{err: err}
	}
	return out
}

// proposeThere returns an error unless this node has applied the command.
func (n *Node[C, R]) proposeThere(ctx context.Context, leader Member, data []byte, note entry.Note) (none outcome[R], err error) {
	note.Ticket = rand.Uint64() | 1
	applied := make(chan outcome[R], 1)
	n.machine.tickets.Store(note.Ticket, applied)
	defer n.machine.tickets.Delete(note.Ticket)

	got, err := n.linkTo(leader).Call(ctx, request{Kind: proposeRequest, Command: data, Note: note.Bytes()})
	switch {
	case errors.Is(err, calls.ErrNotSent):
		return none, notTaken(leader, err.Error())
	case err != nil:
	case got.Result == refused:
		return none, notTaken(leader, got.Reason)
	case got.Result == unreadable:
		return none, fmt.Errorf("%w: the leader, %s, cannot read the command: %s", wt.ErrSchema, leader.ID, got.Reason)
	case got.Result != succeeded:
		err = fmt.Errorf("the leader, %s: %s", leader.ID, got.Reason)
	default:
		if err = n.catchUp(ctx, leader, got); err == nil {
			err = errors.New("the command was applied, but reached this node in a snapshot, without its result")
		}
	}
	if len(applied) > 0 {
		return <-applied, nil
	}
	return none, unknownOutcome(err)
}

func notTaken(leader Member, reason string) error {
	return fmt.Errorf("%w, but the call could not be forwarded: %s", &NotLeaderError{leader}, reason)
}

func (n *Node[C, R]) answerProposal(ctx context.Context, r request) reply {
	// A committed entry that this program cannot read would stop the leader.
	if _, _, err := n.machine.open(r.Command, r.Note); err != nil {
		return failure(unreadable, err)
	}
	future, err := commit(ctx, n, func() raft.ApplyFuture { return n.raft.ApplyLog(raft.Log{Data: r.Command, Extensions: r.Note}, 0) })
	switch {
	case errors.Is(err, ErrUnknownOutcome):
		return failure(inDoubt, err)
	case err != nil:
		return failure(refused, err)
	}
	return reply{Result: succeeded, Index: future.Index(), Term: n.disk.TermAt(future.Index()), Applied: future.Index()}
}

func (n *Node[C, R]) barrierAnywhere(ctx context.Context) error {
	return n.withLeader(ctx, func(leader Member) (again bool, err error) {
		if leader.ID == n.config.ID {
			err = n.barrierHere(ctx)
			return errors.Is(err, ErrNotLeader), err
		}
		got, err := n.linkTo(leader).Call(ctx, request{Kind: barrierRequest})
		if err == nil && got.Result != succeeded {
			err = errors.New(got.Reason)
		}
		if err == nil {
			err = n.catchUp(ctx, leader, got)
		}
		if err != nil {
			return true, notTaken(leader, err.Error())
		}
		return false, nil
	})
}

func (n *Node[C, R]) answerBarrier(ctx context.Context) reply {
	b, err := n.joinBarrier(ctx)
	if err != nil {
		return failure(refused, err)
	}
	return reply{Result: succeeded, Index: b.index, Term: n.disk.TermAt(b.index), Applied: b.applied}
}

// catchUp waits until this node has applied what the leader has just committed.
func (n *Node[C, R]) catchUp(ctx context.Context, leader Member, committed reply) error {
	if s := leader.server(); committed.Term != 0 && n.machine.applied.Load() < committed.Applied {
		n.transport.Committed(s.ID, s.Address, committed.Index, committed.Term)
	}
	for {
		before := n.machine.applied.Load()
		bounded, cancel := context.WithTimeout(ctx, n.patience())
		err := n.WaitApplied(bounded, committed.Applied)
		cancel()
		switch {
		case err == nil || ctx.Err() != nil || n.Err() != nil:
			return err
		case n.machine.applied.Load() == before:
			return fmt.Errorf("this node has not got to log entry %d, and has applied nothing for %v", committed.Applied, n.patience())
		}
	}
}

// A link is the connection to the leader, which all forwarded calls share.
type link struct {
	mu     sync.Mutex
	leader Member
	client *client
}

func (n *Node[C, R]) linkTo(leader Member) *client {
	l := &n.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.leader != leader || l.client.Ended() {
		l.leader, l.client = leader, n.connectToLeader(leader)
	}
	return l.client
}

// connectToLeader returns a connection that ends soon after this node has ceased to know that leader,
// which is all that ends a call to one that has fallen silent.
func (n *Node[C, R]) connectToLeader(leader Member) *client {
	c := n.connect(n.running, leader)
	go func() {
		for changed := n.leaderChanged.next(); n.leader() == leader; changed = n.leaderChanged.next() {
			select {
			case <-changed:
			case <-c.Done():
				return
			}
		}
		select {
		case <-time.After(n.config.ElectionTimeout): // a deposed leader can still answer
			c.Close(fmt.Errorf("%s is no longer known to lead", leader.ID))
		case <-c.Done():
		}
	}()
	return c
}
