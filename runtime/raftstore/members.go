package raftstore

import (
	"context"
	"fmt"
	"math"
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
// It refuses a node that does not answer, which as a voter could cost the cluster its majority, and
// one that has another ID or has started a cluster of its own.
func (n *Node[C, R]) AddMember(ctx context.Context, m Member) error {
	if err := m.check(); err != nil {
		return err
	}
	if err := n.barrierHere(ctx); err != nil {
		return err
	}
	if err := n.run(ctx, func() error { return n.interview(m) }); err != nil {
		return err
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

// interview asks the node at a member's address who it is, with requests that change nothing there.
func (n *Node[C, R]) interview(m Member) (err error) {
	s := m.server()
	// A request of term 0 is out of date for any node that has state, but is still answered.
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax}
	var state raft.AppendEntriesResponse
	// The pool may hold dead connections to an earlier node at that address. Each failure uses one up.
	for range pooledConnections + 1 {
		if err = n.transport.AppendEntries(s.ID, s.Address, &raft.AppendEntriesRequest{RPCHeader: header}, &state); err == nil {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("member %s cannot be reached: %w", m.ID, err)
	}
	if string(state.ID) != m.ID {
		return fmt.Errorf("the node at %s is %q, not %q", m.Address, state.ID, m.ID)
	}
	known := slices.ContainsFunc(n.Members(), func(k Member) bool { return k.ID == m.ID && k.Address == m.Address })
	if state.LastLog == 0 || known {
		return nil
	}
	if state.Term < n.revivalTerm {
		return fmt.Errorf("node %s has a log from before the cluster was revived: start it on an empty directory, without Bootstrap", m.ID)
	}
	// Raft takes entries of the same index and term as equal, so another cluster's would stay in the
	// log. A pre-vote for the longest possible log is granted only to a voter that the node knows.
	header.ID, header.Addr = []byte(n.config.ID), []byte(n.config.Address)
	request := raft.RequestPreVoteRequest{RPCHeader: header, Term: math.MaxUint64, LastLogTerm: math.MaxUint64}
	var vote raft.RequestPreVoteResponse
	if err := n.transport.RequestPreVote(s.ID, s.Address, &request, &vote); err != nil {
		return fmt.Errorf("member %s cannot be reached: %w", m.ID, err)
	}
	if !vote.Granted {
		return fmt.Errorf("node %s has a log that may be another cluster's: start it on an empty directory, without Bootstrap", m.ID)
	}
	return nil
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
