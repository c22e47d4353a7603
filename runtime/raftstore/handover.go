package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// A handover keeps new entries out of the log while a follower catches up with it.
type handover struct {
	underWay atomic.Bool
	entering atomic.Int64 // requests that may have missed underWay, and that Raft has yet to take
}

// admit gives Raft a request that adds an entry to the log, unless a handover is under way.
func admit[F raft.Future](h *handover, request func() F) (future F, err error) {
	h.entering.Add(1)
	defer h.entering.Add(-1)
	if h.underWay.Load() {
		return future, raft.ErrLeadershipTransferInProgress
	}
	return request(), nil
}

// TransferLeadership makes the leader hand over to a voter that has caught up. Before a planned stop,
// that spares the cluster the wait for ElectionTimeout. Meanwhile commands are refused with ErrNotLeader.
// It gives up after two ElectionTimeouts at most, and can then be tried again.
func (n *Node[C, R]) TransferLeadership(ctx context.Context) error {
	// Raft's own LeadershipTransfer, if tried again after a timeout, can block the node's writes for good.
	err := n.explain(n.handOver(ctx))
	if err != nil && !errors.Is(err, ErrNotLeader) {
		return fmt.Errorf("handing over the lead: %w", err)
	}
	return err
}

func (n *Node[C, R]) handOver(ctx context.Context) error {
	if err := cmp.Or(n.Err(), ctx.Err(), n.machine.refuseNesting()); err != nil {
		return err
	}
	term := n.raft.CurrentTerm()
	deposed := func() bool { return n.raft.State() != raft.Leader || n.raft.CurrentTerm() != term }
	switch {
	case deposed():
		return raft.ErrNotLeader
	case len(n.otherVoters()) == 0:
		return errors.New("there is no other voter")
	case !n.handover.underWay.CompareAndSwap(false, true):
		return raft.ErrLeadershipTransferInProgress
	}
	defer n.handover.underWay.Store(false)

	heir, err := n.findHeir(ctx, term)
	if deposed() {
		return n.Err()
	}
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, n.config.ElectionTimeout)
	defer cancel()
	s := heir.server()
	request := raft.TimeoutNowRequest{RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}}
	err = n.run(ctx, func() error { return n.transport.TimeoutNow(s.ID, s.Address, &request, new(raft.TimeoutNowResponse)) })
	if err != nil && !deposed() {
		return fmt.Errorf("asking %s to stand: %w", heir.ID, err)
	}
	return n.poll(ctx, heir.ID+" to take over", deposed)
}

func (n *Node[C, R]) otherVoters() []Member {
	return slices.DeleteFunc(n.voters(), func(m Member) bool { return m.ID == n.config.ID })
}

// findHeir waits until some voters have the whole log, and returns the one that said so last.
func (n *Node[C, R]) findHeir(ctx context.Context, term uint64) (heir Member, err error) {
	ctx, cancel := context.WithTimeout(ctx, n.config.ElectionTimeout)
	defer cancel()
	if err := n.poll(ctx, "the commands under way", func() bool { return n.handover.entering.Load() == 0 }); err != nil {
		return heir, err
	}
	if err := n.run(ctx, n.awaitMainLoop); err != nil {
		return heir, err
	}
	err = n.poll(ctx, "a voter to catch up", func() bool {
		var heard time.Time
		for _, m := range n.otherVoters() {
			p := n.transport.Progress(raft.ServerID(m.ID))
			if p.Term == term && p.Index >= n.raft.LastIndex() && p.At.After(heard) {
				heir, heard = m, p.At
			}
		}
		return heir.ID != ""
	})
	return heir, err
}

// awaitMainLoop returns once Raft has written the requests that it took before. It makes a request that Raft
// always refuses, at once and with no effect. VerifyLeader would wait in a queue that a shutdown leaves unanswered.
func (n *Node[C, R]) awaitMainLoop() error {
	_ = n.raft.BootstrapCluster(raft.Configuration{}).Error()
	return nil
}
