package raftstore

import (
	"fmt"
	"slices"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// A cluster's identity is in the first entry of its log that proposes one, so new clusters and those of
// formats 1 and 2 get theirs in the same way. Every request carries it. A node that has none yet talks only to
// the members that it knows, and takes the identity from the first of them that has it.

// A gate is a node as its transport sees it.
type gate[C, R any] struct{ n *Node[C, R] }

func (g gate[C, R]) Envelope(to string) transport.Envelope {
	if !g.n.awaitStart() {
		return transport.Envelope{}
	}
	return g.n.envelope(to)
}

func (g gate[C, R]) Admit(from transport.Envelope, leaderTerm uint64) error {
	if err := g.n.recognize(from); err != nil {
		return err
	}
	if g.n.disk.State().Joining {
		return g.n.joining.admit(Member{ID: from.From, Address: from.Address}, leaderTerm)
	}
	return nil
}

func (n *Node[C, R]) envelope(to string) transport.Envelope {
	self := n.listedSelf()
	return transport.Envelope{Cluster: n.disk.State().Cluster, From: self.ID, Address: self.Address, To: to}
}

// listedSelf returns this node as the members know it, which may be under another address than Config's.
func (n *Node[C, R]) listedSelf() Member {
	for _, m := range n.Members() {
		if m.ID == n.config.ID {
			return m
		}
	}
	return Member{ID: n.config.ID, Address: n.config.Address}
}

// recognize fails unless a request comes from this node's cluster.
func (n *Node[C, R]) recognize(from transport.Envelope) error {
	if err := n.checkSender(from); err != nil || n.disk.State().Cluster == from.Cluster {
		return err
	}
	if err := n.adopt(from.Cluster); err != nil {
		return err
	}
	return n.checkSender(from) // another identity may have come first
}

// checkSender is recognize with no effect.
func (n *Node[C, R]) checkSender(from transport.Envelope) error {
	if from.To != n.config.ID {
		return fmt.Errorf("the node at %s is %q, not %q", n.config.Address, n.config.ID, from.To)
	}
	if own := n.disk.State().Cluster; own.Known() {
		if from.Cluster == own {
			return nil
		}
	} else if members := n.Members(); len(members) == 0 || lists(members, from.From, from.Address) || n.hasFounders(from.Cluster.Founders) {
		return nil
	}
	return fmt.Errorf("node %s at %s is not known to be in the cluster of %s, and may be another cluster's: check the address, "+
		"or start that node on an empty directory, without Bootstrap", n.config.ID, n.config.Address, from.From)
}

// hasFounders reports whether a hash is that of this node's Bootstrap.
func (n *Node[C, R]) hasFounders(hash uint64) bool { return hash != 0 && hash == n.config.founders }

func lists(members []Member, id, address string) bool {
	return slices.ContainsFunc(members, func(m Member) bool { return m.ID == id && m.Address == address })
}

// adopt gives the node an identity, unless it has one.
func (n *Node[C, R]) adopt(cluster disk.Cluster) error {
	return n.disk.ChangeState(func(s *disk.State) {
		if !s.Cluster.Known() {
			s.Cluster = cluster
		}
	})
}
