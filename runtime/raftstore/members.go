package raftstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
)

// A Member is a node as the cluster knows it.
type Member struct {
	ID       string
	Address  string // host:port
	NonVoter bool   // it gets the log, but never leads and counts towards no majority
}

func (m Member) check() error {
	if m.ID == "" {
		return fmt.Errorf("the member at %q has no ID", m.Address)
	}
	if err := checkAddress(m.Address); err != nil {
		return fmt.Errorf("member %s: %w", m.ID, err)
	}
	return nil
}

func (m Member) server() raft.Server {
	s := raft.Server{ID: raft.ServerID(m.ID), Address: raft.ServerAddress(m.Address)}
	if m.NonVoter {
		s.Suffrage = raft.Nonvoter
	}
	return s
}

// Members returns the latest list that this node has heard of. It is empty until the node has joined.
func (n *Node[C, R]) Members() (members []Member) {
	for _, s := range n.raft.GetConfiguration().Configuration().Servers {
		members = append(members, Member{ID: string(s.ID), Address: string(s.Address), NonVoter: s.Suffrage != raft.Voter})
	}
	return members
}

// AddMember adds a running node that has no Bootstrap, or changes a member's address or vote. It needs
// the leader, and returns once the change is committed; the node may still be catching up then.
//
// A node that the leader cannot connect to is refused, since a voter that never answers could leave
// the cluster without a majority.
func (n *Node[C, R]) AddMember(ctx context.Context, m Member) error {
	if err := m.check(); err != nil {
		return err
	}
	if err := n.Barrier(ctx); err != nil {
		return err
	}
	if err := n.reach(ctx, m.Address); err != nil {
		return fmt.Errorf("member %s cannot be reached: %w", m.ID, err)
	}
	s := m.server()
	if !m.NonVoter {
		return n.changeMembers(ctx, func() raft.IndexFuture { return n.raft.AddVoter(s.ID, s.Address, 0, 0) })
	}
	// Of a voter, AddNonvoter changes only the address.
	err := n.changeMembers(ctx, func() raft.IndexFuture { return n.raft.AddNonvoter(s.ID, s.Address, 0, 0) })
	if err != nil || slices.Contains(n.Members(), m) {
		return err
	}
	return n.changeMembers(ctx, func() raft.IndexFuture { return n.raft.DemoteVoter(s.ID, 0, 0) })
}

func (n *Node[C, R]) reach(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, transportTimeout)
	defer cancel()
	conn, err := n.config.Dial(ctx, address)
	if err != nil {
		return err
	}
	return conn.Close()
}

// RemoveMember takes a node out of the cluster, or gives wt.ErrNotFound. It needs the leader, which
// can remove itself. A removed node hears nothing more, and runs until it is closed.
func (n *Node[C, R]) RemoveMember(ctx context.Context, id string) error {
	if err := n.Barrier(ctx); err != nil {
		return err
	}
	if !slices.ContainsFunc(n.Members(), func(m Member) bool { return m.ID == id }) {
		return fmt.Errorf("member %q: %w", id, wt.ErrNotFound)
	}
	return n.changeMembers(ctx, func() raft.IndexFuture { return n.raft.RemoveServer(raft.ServerID(id), 0, 0) })
}

func (n *Node[C, R]) changeMembers(ctx context.Context, request func() raft.IndexFuture) error {
	_, err := commit(ctx, n, request)
	return err
}

// TransferLeadership makes the leader hand over to the voter that is furthest ahead. Before a planned
// stop, that spares the cluster the wait for ElectionTimeout.
func (n *Node[C, R]) TransferLeadership(ctx context.Context) error {
	_, err := await(ctx, n, n.raft.LeadershipTransfer)
	if err = n.explain(err); err != nil && !errors.Is(err, ErrNotLeader) {
		return fmt.Errorf("handing over the lead: %w", err)
	}
	return err
}
