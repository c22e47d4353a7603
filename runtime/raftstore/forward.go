package raftstore

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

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
		var failed error = &NotLeaderError{}
		if leader := n.leader(); leader.ID != "" {
			again, err := attempt(leader)
			if !again {
				return err
			}
			if ctx.Err() != nil {
				return ctx.Err() // which may be all that kept the leader from taking it
			}
			failed = err
		}
		if time.Now().After(deadline) {
			return failed
		}
		select {
		case <-changed:
		case <-time.After(n.config.ElectionTimeout / 10):
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", ctx.Err(), failed)
		case <-n.running.Done():
			return n.Err()
		}
	}
}

func (n *Node[C, R]) proposeAnywhere(ctx context.Context, data []byte, note entry.Note) (out outcome[R]) {
	err := n.withLeader(ctx, func(leader Member) (again bool, err error) {
		if leader.ID == n.config.ID {
			out, err = n.proposeHere(ctx, data, note)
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

	got, err := n.linkTo(leader).Call(ctx, request{Kind: proposeRequest, From: n.envelope(leader.ID), Command: data, Note: note.Bytes()})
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
	if len(applied) == 0 {
		return none, unknownOutcome(err)
	}
	out := <-applied
	if errors.Is(out.err, errOverruled) && got.Refusal != nil {
		out.err = got.Refusal
	}
	return out, nil
}

// A refusal is a command's error on the leader, for a node whose release would have accepted the command.
type refusal struct {
	Text  string
	Kinds []string // the texts of the refusalKinds that it matches
}

var refusalKinds = []error{wt.ErrDuplicate, wt.ErrReference, wt.ErrNotFound, wt.ErrConflict, wt.ErrInvalid, wt.ErrInvalidKey, wt.ErrTooLarge, ErrPanicked}

func refusalOf(err error) *refusal {
	if err == nil {
		return nil
	}
	r := &refusal{Text: err.Error()}
	for _, kind := range refusalKinds {
		if errors.Is(err, kind) {
			r.Kinds = append(r.Kinds, kind.Error())
		}
	}
	return r
}

func (r *refusal) Error() string      { return r.Text }
func (r *refusal) Is(kind error) bool { return slices.Contains(r.Kinds, kind.Error()) }

func notTaken(leader Member, reason string) error {
	return fmt.Errorf("%w, but the call could not be forwarded: %s", &NotLeaderError{leader}, reason)
}

func (n *Node[C, R]) answerProposal(ctx context.Context, r request) reply {
	// A committed entry that this program cannot read would stop the leader.
	_, note, err := n.machine.open(r.Command, r.Note)
	if err != nil {
		return failure(unreadable, err)
	}
	future, err := n.submit(ctx, r.Command, note)
	switch {
	case errors.Is(err, ErrUnknownOutcome):
		return failure(inDoubt, err)
	case err != nil:
		return failure(refused, err)
	}
	index := future.Index()
	return reply{Result: succeeded, Index: index, Term: n.disk.TermAt(index), Applied: index, Refusal: refusalOf(future.Response().(outcome[R]).err)}
}

func (n *Node[C, R]) barrierAnywhere(ctx context.Context) error {
	if err := n.machine.refuseNesting(); err != nil {
		return err
	}
	return n.withLeader(ctx, func(leader Member) (again bool, err error) {
		if leader.ID == n.config.ID {
			err = n.barrierHere(ctx)
			return errors.Is(err, ErrNotLeader), err
		}
		got, err := n.linkTo(leader).Call(ctx, request{Kind: barrierRequest, From: n.envelope(leader.ID)})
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
