package raftstore

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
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

func membersOf(configuration raft.Configuration) (members []Member) {
	for _, s := range configuration.Servers {
		members = append(members, Member{ID: string(s.ID), Address: string(s.Address), NonVoter: s.Suffrage != raft.Voter})
	}
	return members
}

// Members returns the latest list that this node has heard of. Until it has joined, that is its Bootstrap.
func (n *Node[C, R]) Members() []Member {
	if members := membersOf(n.raft.GetConfiguration().Configuration()); members != nil {
		return members
	}
	return slices.Clone(n.config.Bootstrap)
}

func (n *Node[C, R]) otherMembers() []Member {
	return slices.DeleteFunc(n.Members(), func(m Member) bool { return m.ID == n.config.ID })
}

// AddMember adds a running node that has no Bootstrap, or changes a member's address or vote. It needs the
// leader, and returns once the change is committed. A node on a new directory gets its vote only once it has
// caught up, so the call lasts that long. If it ends sooner, with ErrUnknownOutcome, it can be repeated.
//
// It refuses a node that does not answer, which as a voter could cost the cluster its majority, and
// one that has another ID or belongs to another cluster.
func (n *Node[C, R]) AddMember(ctx context.Context, m Member) error {
	if err := m.check(); err != nil {
		return err
	}
	if err := n.barrierHere(ctx); err != nil {
		return err
	}
	if err := n.awaitPrepared(ctx); err != nil {
		return err
	}
	joining, err := n.interview(ctx, m)
	if err != nil {
		return err
	}
	s := m.server()
	addVoter := func() raft.IndexFuture { return n.raft.AddVoter(s.ID, s.Address, 0, 0) }
	if !m.NonVoter && !joining {
		return n.changeMembers(ctx, addVoter)
	}
	// Of a voter, AddNonvoter changes only the address.
	err = n.changeMembers(ctx, func() raft.IndexFuture { return n.raft.AddNonvoter(s.ID, s.Address, 0, 0) })
	if err != nil || slices.Contains(n.Members(), m) {
		return err
	}
	if m.NonVoter {
		return n.changeMembers(ctx, func() raft.IndexFuture { return n.raft.DemoteVoter(s.ID, 0, 0) })
	}
	for joining && err == nil {
		n.sleep(n.config.ElectionTimeout / 50)
		if err = n.Err(); err == nil && n.raft.State() != raft.Leader {
			err = n.explain(raft.ErrNotLeader)
		} else if err == nil {
			joining, err = n.interview(ctx, m)
		}
	}
	if err == nil {
		err = n.changeMembers(ctx, addVoter)
	}
	if err != nil {
		return unknownOutcome(fmt.Errorf("%s is a member, but may have no vote yet: %w", m.ID, err))
	}
	return nil
}

// interview fails unless the node at a member's address is that member, and would talk to this cluster. It
// reports whether the node has yet to catch up, and changes nothing there.
func (n *Node[C, R]) interview(ctx context.Context, m Member) (joining bool, err error) {
	bounded, cancel := context.WithTimeout(ctx, transport.Timeout)
	defer cancel()
	got, err := n.ask(bounded, m, request{Kind: standingRequest})
	if err != nil && bounded.Err() == nil { // the connection may have been to an earlier node at that address
		got, err = n.ask(bounded, m, request{Kind: standingRequest})
	}
	switch {
	case err != nil:
		return false, fmt.Errorf("member %s cannot be reached: %w", m.ID, err)
	case got.Standing.Refusal != "":
		return false, errors.New(got.Standing.Refusal)
	}
	return got.Standing.Joining, nil
}

func (n *Node[C, R]) voters() []Member {
	return slices.DeleteFunc(n.Members(), func(m Member) bool { return m.NonVoter })
}

func (n *Node[C, R]) isMember(id string) bool {
	return slices.ContainsFunc(n.Members(), func(m Member) bool { return m.ID == id })
}

// RemoveMember takes a node out of the cluster, or gives wt.ErrNotFound. It needs the leader, which
// can remove itself. A removed node hears nothing more, and runs until it is closed.
func (n *Node[C, R]) RemoveMember(ctx context.Context, id string) error {
	if err := n.barrierHere(ctx); err != nil {
		return err
	}
	if !n.isMember(id) {
		return fmt.Errorf("member %q: %w", id, wt.ErrNotFound)
	}
	return n.changeMembers(ctx, func() raft.IndexFuture { return n.raft.RemoveServer(raft.ServerID(id), 0, 0) })
}

func (n *Node[C, R]) changeMembers(ctx context.Context, request func() raft.IndexFuture) error {
	_, err := commit(ctx, n, request)
	return err
}
