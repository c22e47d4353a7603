package raftstore

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/network"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// A Node is one replica of a database, with commands of type C and results of type R. It is safe for
// concurrent use.
type Node[C, R any] struct {
	config    Config
	machine   *machine[C, R]
	dir       *disk.Dir
	disk      *disk.Guard
	network   *network.Layer
	transport *transport.Transport
	raft      *raft.Raft

	slots    chan struct{} // holds a token for each request that Raft has yet to answer
	barriers barriers
	handover handover
	link     link
	peers    peers
	joining  joining
	foreign  foreignMarks

	leaderChanged signal        // also fired when preparedTerm changes
	preparedTerm  atomic.Uint64 // the last term in which this node, as leader, took commands

	started    chan struct{} // closed once all of the above is set
	background sync.WaitGroup
	running    context.Context // its cause says why the node takes no more calls
	stop       context.CancelCauseFunc
	connected  context.Context // outlasts running by what a leader has to tell as it leaves
	disconnect context.CancelFunc
	done       chan struct{}
	closeErr   error // set before done is closed
}

// Status is what a node knows at one moment.
type Status struct {
	Self    Member
	Leader  Member // zero if none is known; equal to Self on the leader
	Term    uint64 // rises with each election
	Applied uint64 // the log index of the last command in this node's database
}

// Status asks no other node, so it can be out of date.
func (n *Node[C, R]) Status() Status {
	self := Member{ID: n.config.ID, Address: n.config.Address, NonVoter: n.listedSelf().NonVoter}
	return Status{Self: self, Leader: n.leader(), Term: n.raft.CurrentTerm(), Applied: n.machine.applied.Load()}
}

func (n *Node[C, R]) leader() Member {
	address, id := n.raft.LeaderWithID()
	return Member{ID: string(id), Address: string(address)}
}

// WaitLeader waits until the node knows of a leader, and returns it.
func (n *Node[C, R]) WaitLeader(ctx context.Context) (leader Member, err error) {
	err = n.waitUntil(ctx, "a leader", &n.leaderChanged, func() bool {
		leader = n.leader()
		return leader.ID != ""
	})
	return leader, err
}

// WaitApplied waits until this node's database has the commands up to a log index. With the leader's
// Status().Applied, taken after a Propose or a Barrier there, reads here are then as fresh as that.
func (n *Node[C, R]) WaitApplied(ctx context.Context, index uint64) error {
	return n.waitUntil(ctx, fmt.Sprint("log entry ", index), &n.machine.advanced, func() bool { return n.machine.applied.Load() >= index })
}

func (n *Node[C, R]) waitUntil(ctx context.Context, what string, changes *signal, reached func() bool) error {
	for n.Err() == nil {
		changed := changes.next()
		if reached() {
			return nil
		}
		if err := n.machine.refuseNesting(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-n.running.Done():
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w", what, ctx.Err())
		}
	}
	return n.Err()
}

const pollInterval = 2 * time.Millisecond

// poll is waitUntil for what is rare and has no signal.
func (n *Node[C, R]) poll(ctx context.Context, what string, reached func() bool) error {
	for !reached() {
		if err := ctx.Err(); err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if !n.sleep(pollInterval) {
			return n.Err()
		}
	}
	return nil
}

// sleep reports whether the node still runs.
func (n *Node[C, R]) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-n.running.Done():
		return false
	}
}
