package raftstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

var errNodeClosed = fmt.Errorf("the node is %w", wt.ErrClosed)

// Close stops the node, takes a snapshot, and lets go of its directory and its address. The node stays a
// member. The database stays readable, and its watches and waits end with wt.ErrClosed.
//
// It returns the error of a node that had failed, also if called again. None of its errors means that a command is lost.
func (n *Node[C, R]) Close() error {
	if err := n.machine.refuseNesting(); err != nil {
		return err
	}
	n.stop(errNodeClosed)
	<-n.done
	if errors.Is(n.Err(), wt.ErrFailed) {
		return errors.Join(n.Err(), n.closeErr)
	}
	return n.closeErr
}

// Done is closed once the node has stopped, because of Close or because it has failed.
func (n *Node[C, R]) Done() <-chan struct{} { return n.done }

// Err is nil while the node runs, and wt.ErrClosed after Close. It is wt.ErrFailed, with the cause, if the
// node has stopped by itself: its log could not be written or read, this program cannot read a command or a
// snapshot or would change an outcome, or the node has drifted. The database's watches and waits end with it.
func (n *Node[C, R]) Err() error { return context.Cause(n.running) }

func (n *Node[C, R]) halt(cause error) {
	n.config.Logger.Error("raftstore: the node stops", "node", n.config.ID, "cause", cause)
	err := fmt.Errorf("%w: node %s has stopped: %w", wt.ErrFailed, n.config.ID, cause)
	n.machine.target.Replica.Stop(err)
	n.stop(err)
}

func (n *Node[C, R]) shutDownWhenStopped() {
	<-n.running.Done()
	closed := !errors.Is(n.Err(), wt.ErrFailed)
	// Raft never answers the requests that are queued for the state machine when it shuts down.
	// Cut off, a leader steps down, which answers those that it cannot commit.
	n.drain(n.config.ElectionTimeout)
	if closed && n.raft.State() == raft.Leader {
		n.haveFollowersApply()
	}
	n.disconnect()
	err := n.transport.Close()
	n.drain(n.config.ElectionTimeout)
	err = errors.Join(err, n.raft.Shutdown().Error())
	n.network.Wait()
	n.background.Wait()
	n.machine.target.Replica.Stop(n.Err())
	if saved := n.save(closed); closed {
		err = errors.Join(err, saved)
	}
	n.closeErr = errors.Join(err, n.dir.Close())
	close(n.done)
}

func (n *Node[C, R]) drain(patience time.Duration) {
	for deadline := time.Now().Add(patience); len(n.slots) > 0 && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
	}
}

// haveFollowersApply lets the followers get the outcomes of the last commands while this leader can still
// tell them. After an upgrade, they may be unable to work those out.
func (n *Node[C, R]) haveFollowersApply() {
	ctx, cancel := context.WithTimeout(n.connected, n.config.ElectionTimeout/2)
	defer cancel()
	applied := n.machine.applied.Load()
	for range n.askAll(ctx, n.otherMembers(), request{Kind: applyRequest, Committed: disk.Position{Index: applied, Term: n.disk.TermAt(applied)}}) {
	}
}

func (n *Node[C, R]) answerApply(ctx context.Context, r request) reply {
	committed := reply{Index: r.Committed.Index, Term: r.Committed.Term, Applied: r.Committed.Index}
	if err := n.catchUp(ctx, Member{ID: r.From.From, Address: r.From.Address}, committed); err != nil {
		return failure(refused, err)
	}
	return reply{Result: succeeded}
}

// save follows Raft's shutdown. It notes that the marks are complete, and takes a snapshot, so that the next
// start, which may be another release's, has no command to run again.
func (n *Node[C, R]) save(withSnapshot bool) error {
	m := n.machine
	if err := errors.Join(m.unsaved, m.trail.Save(0)); err != nil {
		return err
	}
	if err := n.disk.ChangeState(func(s *disk.State) { s.Running = 0 }); err != nil || !withSnapshot {
		return err
	}
	state, err := m.freeze()
	if err != nil {
		return nil //nolint:nilerr // it is no time for a snapshot, and the log and the marks have it all
	}
	defer state.Release()
	if err := n.disk.SaveSnapshot(state.applied, n.config.trailingEntries(), n.transport, state.write); err != nil {
		return fmt.Errorf("the last snapshot could not be taken, so the next start replays the log: %w", err)
	}
	return nil
}
