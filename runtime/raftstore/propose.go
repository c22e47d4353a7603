package raftstore

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/raft"
)

// maxPending bounds the requests under way, also those whose callers have stopped waiting.
const maxPending = 1024

// Propose commits a command to the log, and returns what applying it on this node gave. It needs the
// leader. Concurrent calls share their writes to disk.
//
// An error is the function's own, or ErrPanicked; or ErrUnknownOutcome, after which proposing again
// may apply the command twice; or else a refusal, such as ErrNotLeader, or wt.ErrTooLarge for a
// command of more than 4 MiB.
func (n *Node[C, R]) Propose(ctx context.Context, command C) (result R, err error) {
	data, err := n.machine.codec.Seal(command)
	if err != nil {
		return result, err
	}
	future, err := commit(ctx, n, func() raft.ApplyFuture { return n.raft.Apply(data, 0) })
	if err != nil {
		return result, err
	}
	out := future.Response().(outcome[R])
	return out.result, out.err
}

// barriers lets the callers that arrive during one barrier share the next.
type barriers struct {
	turn sync.Mutex // held while one is under way
	mu   sync.Mutex
	next *barrier // has not begun
}

type barrier struct {
	done chan struct{}
	err  error
}

// Barrier makes the reads that follow it linearizable: when it returns nil, this node's database has
// every command that was committed before the call. It needs the leader.
//
// It commits an empty entry, which concurrent calls share, and so relies on no clock.
func (n *Node[C, R]) Barrier(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	n.barriers.mu.Lock()
	if n.barriers.next == nil {
		n.barriers.next = &barrier{done: make(chan struct{})}
		go n.runNextBarrier()
	}
	b := n.barriers.next
	n.barriers.mu.Unlock()
	select {
	case <-b.done:
		return b.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// runNextBarrier does not use Raft's VerifyLeader, which is cheaper: that counts the answers of
// non-voters, and answers to heartbeats sent before the call.
func (n *Node[C, R]) runNextBarrier() {
	n.barriers.turn.Lock()
	defer n.barriers.turn.Unlock()
	n.barriers.mu.Lock()
	b := n.barriers.next
	n.barriers.next = nil
	n.barriers.mu.Unlock()

	_, err := await(context.Background(), n, func() raft.Future { return n.raft.Barrier(0) })
	if b.err = n.explain(err); err == nil {
		b.err = n.Err() // a failed machine lets barriers through
	}
	close(b.done)
}

// abandoned says that Raft has a request, and that its caller has stopped waiting for the answer.
type abandoned struct{ error }

func (a abandoned) Unwrap() error { return a.error }

// await makes a request of Raft. The future is zero unless Raft has answered.
func await[F raft.Future, C, R any](ctx context.Context, n *Node[C, R], request func() F) (none F, err error) {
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
		future := request()
		answered <- answer{future, future.Error()}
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

// commit makes a request that adds an entry to the log, and tells a refusal from an unknown outcome.
func commit[F raft.IndexFuture, C, R any](ctx context.Context, n *Node[C, R], request func() F) (F, error) {
	future, err := await(ctx, n, request)
	if err == nil {
		return future, nil
	}
	// Raft gives a request its index as it puts it in the log.
	if _, left := errors.AsType[abandoned](err); left || raft.Future(future) != nil && future.Index() != 0 {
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
		if leader := n.leader(); leader.ID != n.config.ID {
			return &NotLeaderError{leader}
		}
		return &NotLeaderError{}
	}
	return err
}
