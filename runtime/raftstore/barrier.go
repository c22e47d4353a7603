package raftstore

import (
	"cmp"
	"context"
	"sync"

	"github.com/hashicorp/raft"
)

// barriers lets the callers that arrive during one barrier share the next.
type barriers struct {
	mu      sync.Mutex
	next    *barrier // has not begun
	running bool     // a goroutine is working through them
}

type barrier struct {
	done    chan struct{}
	err     error
	index   uint64 // of its log entry
	applied uint64 // this node's database had the commands up to here when it was passed
}

// Barrier makes the reads that follow it linearizable: when it returns nil, this node's database has
// every command that was committed before the call. It needs the leader, or Config.Forward.
//
// It commits an empty entry, which concurrent calls share, and so relies on no clock.
func (n *Node[C, R]) Barrier(ctx context.Context) error {
	if n.config.Forward {
		return n.barrierAnywhere(ctx)
	}
	return n.barrierHere(ctx)
}

func (n *Node[C, R]) barrierHere(ctx context.Context) error {
	_, err := n.joinBarrier(ctx)
	return err
}

func (n *Node[C, R]) joinBarrier(ctx context.Context) (*barrier, error) {
	if err := cmp.Or(ctx.Err(), n.machine.refuseNesting()); err != nil {
		return nil, err
	}
	n.barriers.mu.Lock()
	if n.barriers.next == nil {
		n.barriers.next = &barrier{done: make(chan struct{})}
	}
	if !n.barriers.running {
		n.barriers.running = true
		go n.runBarriers()
	}
	b := n.barriers.next
	n.barriers.mu.Unlock()
	select {
	case <-b.done:
		return b, b.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// take returns the next barrier. After nil, its caller must end.
func (q *barriers) take() *barrier {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.next
	q.next, q.running = nil, b != nil
	return b
}

// runBarriers does not use Raft's VerifyLeader, which is cheaper: that counts the answers of
// non-voters, and answers to heartbeats sent before the call.
func (n *Node[C, R]) runBarriers() {
	for b := n.barriers.take(); b != nil; b = n.barriers.take() {
		future, err := await(context.Background(), n, func() (raft.Future, error) {
			return admit(&n.handover, func() raft.Future { return n.raft.Barrier(0) })
		})
		b.err = n.explain(err)
		if err == nil {
			b.index, b.applied = future.(raft.IndexFuture).Index(), n.machine.applied.Load()
			b.err = n.Err() // a failed machine lets barriers through
		}
		close(b.done)
	}
}
