package raftstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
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

	revivalTerm uint64 // 0 unless Revive has been used on the directory

	slots    chan struct{} // holds a token for each request that Raft has yet to answer
	barriers barriers
	handover handover
	link     link

	leaderChanged signal

	started    chan struct{} // closed once all of the above is set
	background sync.WaitGroup
	running    context.Context // its cause says why the node takes no more calls
	stop       context.CancelCauseFunc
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
	self := Member{ID: n.config.ID, Address: n.config.Address}
	for _, m := range n.Members() {
		self.NonVoter = self.NonVoter || m.ID == self.ID && m.NonVoter
	}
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

// Snapshot saves this node's state and shortens its log now, as otherwise happens in the background.
// Commands go on meanwhile. If ctx ends first, so does the wait, but not the snapshot.
func (n *Node[C, R]) Snapshot(ctx context.Context) error {
	err := n.run(ctx, func() error { return n.raft.Snapshot().Error() })
	if errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return nil
	}
	return n.explain(err)
}

var errNodeClosed = fmt.Errorf("the node is %w", wt.ErrClosed)

// Close stops the node and lets go of its directory and its address. The node stays a member, and
// the database stays readable. It returns the error of a node that had failed, also if called again.
func (n *Node[C, R]) Close() error {
	n.stop(errNodeClosed)
	<-n.done
	if errors.Is(n.Err(), wt.ErrFailed) {
		return errors.Join(n.Err(), n.closeErr)
	}
	return n.closeErr
}

// Done is closed once the node has stopped, because of Close or because it has failed.
func (n *Node[C, R]) Done() <-chan struct{} { return n.done }

// Err is nil while the node runs, and wt.ErrClosed after Close. It is wt.ErrFailed, with the cause,
// if the node has stopped by itself: its log could not be written or read, it has met a command or a
// snapshot that it cannot read, or it has drifted.
func (n *Node[C, R]) Err() error { return context.Cause(n.running) }

func (n *Node[C, R]) halt(cause error) {
	n.config.Logger.Error("raftstore: the node stops", "cause", cause)
	n.stop(fmt.Errorf("%w: node %s has stopped: %w", wt.ErrFailed, n.config.ID, cause))
}

func (n *Node[C, R]) shutDownWhenStopped() {
	<-n.running.Done()
	// Raft never answers the requests that are queued for the state machine when it shuts down.
	// Cut off, a leader steps down, which answers those that it cannot commit.
	n.drain(n.config.ElectionTimeout)
	err := n.transport.Close()
	n.drain(n.config.ElectionTimeout)
	err = errors.Join(err, n.raft.Shutdown().Error())
	n.network.Wait()
	n.background.Wait()
	n.machine.target.Replica.Stop(n.Err())
	n.closeErr = errors.Join(err, n.dir.Close())
	close(n.done)
}

func (n *Node[C, R]) drain(patience time.Duration) {
	for deadline := time.Now().Add(patience); len(n.slots) > 0 && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
	}
}
