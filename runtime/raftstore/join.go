package raftstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

// A node on a new directory cannot tell a new cluster from one that has counted on an earlier directory of its.
// So it neither votes nor takes entries until it has learned which is the case:
//
//   - If a majority of its Bootstrap has never seen an election, and none of them has, it founds the cluster.
//   - If a leader calls, the node has it commit an entry with the other voters alone. That proves that no later
//     leader had this node's forgotten vote. The node then follows, and votes once its log has that entry, and
//     with it all that it may have acknowledged before.

// joining is what a node on a new directory has learned so far.
type joining struct {
	leader atomic.Pointer[Member]        // the last that has called
	proof  atomic.Pointer[disk.Position] // the entry that a leader has committed without this node
	called signal

	began  time.Time
	exists bool // a member of Bootstrap has been through an election
}

func (j *joining) admit(sender Member, leaderTerm uint64) error {
	if leaderTerm == 0 {
		return disk.ErrJoining
	}
	defer j.called.fire()
	if proof := j.proof.Load(); proof != nil && leaderTerm >= proof.Term {
		return nil
	}
	j.leader.Store(&sender)
	return disk.ErrJoining
}

// join runs until the node knows its cluster and may vote in it.
func (n *Node[C, R]) join() {
	n.joining.began = time.Now()
	for n.Err() == nil {
		called := n.joining.called.next()
		var err error
		switch state := n.disk.State(); {
		case !state.Cluster.Known():
			err = n.seekCluster()
		case state.Joining:
			err = n.catchUpWithCluster()
		default:
			return
		}
		if err != nil && time.Since(n.joining.began) > n.patience() && n.Err() == nil {
			n.complain("the node cannot join its cluster yet", err)
		}
		select {
		case <-called:
		case <-time.After(n.config.ElectionTimeout / 10):
		case <-n.running.Done():
		}
	}
}

// A standing is what a node tells anyone about itself.
type standing struct {
	Cluster  disk.Cluster
	Founders uint64
	Members  []Member
	Joining  bool
	Unused   bool   // it has been through no election
	Refusal  string // why it would not talk to the asker
}

func (n *Node[C, R]) answerStanding(r request) reply {
	state := n.disk.State()
	s := standing{Cluster: state.Cluster, Founders: n.config.founders, Members: n.Members(), Joining: state.Joining}
	s.Unused = !state.Cluster.Known() && n.raft.CurrentTerm() <= 1
	if err := n.checkSender(r.From); err != nil {
		s.Refusal = err.Error()
	}
	return reply{Result: succeeded, Standing: s}
}

// seekCluster asks the members that the node knows for the cluster's identity, and founds the cluster if it is new.
func (n *Node[C, R]) seekCluster() error {
	self, others := n.listedSelf(), n.otherMembers()
	var unused, founded []string
	for m, got := range n.askAll(n.running, others, request{Kind: standingRequest}) {
		switch s := got.Standing; {
		case s.Unused && n.hasFounders(s.Founders):
			unused = append(unused, m.ID)
			if !s.Joining {
				founded = append(founded, m.ID)
			}
		case s.Unused, !lists(s.Members, self.ID, self.Address) && !n.hasFounders(s.Cluster.Founders):
			// It has another Bootstrap, or is in another cluster.
		case s.Cluster.Known():
			return n.adopt(s.Cluster)
		default:
			n.joining.exists = true
		}
	}
	if n.config.firstEntry == nil || n.raft.LastIndex() > 0 {
		return nil
	}
	if n.joining.exists {
		return errors.New("the cluster is not new, and has no leader to catch up with")
	}
	voters, unusedVoters := n.voters(), 0
	for _, m := range voters {
		if m.ID == self.ID || slices.Contains(unused, m.ID) {
			unusedVoters++
		}
	}
	// Unless all have answered, a cluster that does exist is given the time to call. Its followers
	// take up to three timeouts to miss their leader.
	certain := len(others) > 0 && len(unused) == len(others) || len(founded) > 0
	if unusedVoters > len(voters)/2 && (certain || time.Since(n.joining.began) >= 3*n.config.ElectionTimeout) {
		return n.found(len(voters) == 1 && !self.NonVoter)
	}
	return fmt.Errorf("a new cluster needs a majority of the voters, with equal Bootstrap lists; besides this node there are %v", unused)
}

func (n *Node[C, R]) found(alone bool) error {
	err := n.disk.ChangeState(func(s *disk.State) { s.Joining = s.Joining && s.Cluster.Known() })
	if err != nil || n.disk.State().Cluster.Known() {
		return err
	}
	if err := n.transport.Found(n.config.firstEntry); err != nil || !alone {
		return err
	}
	return n.transport.Stand()
}

func (n *Node[C, R]) catchUpWithCluster() error {
	j := &n.joining
	if proof := j.proof.Load(); proof != nil {
		if !n.disk.Holds(*proof) {
			return nil
		}
		return n.disk.ChangeState(func(s *disk.State) {
			s.Joining = false
			s.Forget(disk.AnyRules, proof.Index)
		})
	}
	const advice = "a new directory needs the other voters to form a majority without it; if too many are lost for good, use Revive on one that is left"
	leader := j.leader.Swap(nil)
	if leader == nil {
		return errors.New(advice)
	}
	ctx, cancel := context.WithTimeout(n.running, n.patience())
	defer cancel()
	got, err := n.ask(ctx, *leader, request{Kind: barrierRequest})
	if err != nil {
		return fmt.Errorf("%s: %w", advice, err)
	}
	if got.Term != 0 {
		j.proof.Store(&disk.Position{Index: got.Index, Term: got.Term})
	}
	return nil
}
