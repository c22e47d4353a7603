package raftstore

import (
	"cmp"
	"context"
	"errors"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/entry"
)

// maxPending bounds the requests under way, also those whose callers have stopped waiting.
const maxPending = 1024

// Propose commits a command to the log, and returns what applying it on this node gave. It needs the
// leader, or Config.Forward. Concurrent calls share their writes to disk.
//
// An error is the function's own, or ErrPanicked; or ErrUnknownOutcome, after which proposing again
// may apply the command twice; or else a refusal, such as ErrNotLeader, or wt.ErrTooLarge for a
// command of more than 4 MiB.
func (n *Node[C, R]) Propose(ctx context.Context, command C) (result R, err error) {
	if err := n.machine.refuseNesting(); err != nil {
		return result, err
	}
	data, err := n.machine.codec.Seal(command)
	if err != nil {
		return result, err
	}
	note := entry.Note{Zones: entry.Zones(&command)}
	if note.Offsets, err = n.machine.codec.Offsets(data); err != nil {
		return result, err
	}
	if n.config.Forward {
		out := n.proposeAnywhere(ctx, data, note)
		return out.result, out.err
	}
	out, err := n.proposeHere(ctx, data, note)
	return out.result, cmp.Or(err, out.err)
}

// proposeHere returns an error unless the command has reached the machine.
func (n *Node[C, R]) proposeHere(ctx context.Context, data []byte, note entry.Note) (outcome[R], error) {
	future, err := n.submit(ctx, data, note)
	if err != nil {
		return outcome[R]{}, err
	}
	return future.Response().(outcome[R]), nil
}

// abandoned says that Raft has a request, and that its caller has stopped waiting for the answer.
type abandoned struct{ error }

func (a abandoned) Unwrap() error { return a.error }

// await makes a request of Raft. The future is zero unless Raft has answered.
func await[F raft.Future, C, R any](ctx context.Context, n *Node[C, R], request func() (F, error)) (none F, err error) {
	select {
	case n.slots <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	case <-n.running.Done():
		return none, n.Err()
	}
	if err := cmp.Or(n.Err(), ctx.Err()); err != nil {
		<-n.slots
		return none, err
	}
	type answer struct {
		future F
		err    error
	}
	answered := make(chan answer, 1)
	go func() {
		future, err := request()
		if err == nil {
			err = future.Error()
		}
		answered <- answer{future, err}
		<-n.slots
	}()
	select {
	case a := <-answered:
		return a.future, a.err
	case <-ctx.Done():
		return none, abandoned{ctx.Err()}
	case <-n.done:
		return none, abandoned{n.Err()}
	}
}

// run is await for a call that cannot be told to stop.
func (n *Node[C, R]) run(ctx context.Context, call func() error) error {
	if err := n.machine.refuseNesting(); err != nil {
		return err
	}
	_, err := await(ctx, n, func() (deferred, error) { return call, nil })
	return err
}

// A deferred is a call in the shape of Raft's requests.
type deferred func() error

func (d deferred) Error() error { return d() }

// commit makes a request that adds an entry to the log, and tells a refusal from an unknown outcome.
func commit[F raft.IndexFuture, C, R any](ctx context.Context, n *Node[C, R], request func() F) (F, error) {
	future, err := await(ctx, n, func() (F, error) { return admit(&n.handover, request) })
	if err == nil {
		return future, nil
	}
	// Raft gives a request its index as it puts it in the log.
	if _, left := errors.AsType[abandoned](err); left || raft.Future(future) != nil && future.Index() != 0 {
		if errors.Is(err, raft.ErrLeadershipLost) {
			err = cmp.Or(n.Err(), err)
		}
		return future, unknownOutcome(err)
	}
	return future, n.explain(err)
}

// explain turns Raft's reasons for a refusal into this package's.
func (n *Node[C, R]) explain(err error) error {
	switch {
	case errors.Is(err, raft.ErrRaftShutdown):
		return n.Err()
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipLost), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		if errors.Is(n.Err(), wt.ErrFailed) {
			return n.Err()
		}
		if leader := n.leader(); leader.ID != n.config.ID {
			return &NotLeaderError{leader}
		}
		return &NotLeaderError{}
	}
	return err
}
