package raftstore

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/internal/engine"
	"github.com/worktable/worktable/runtime/raftstore/internal/snapshot"
)

// Snapshot saves this node's state and shortens its log now, as otherwise happens in the background and in
// Close. Commands go on meanwhile. If ctx ends first, so does the wait, but not the snapshot.
func (n *Node[C, R]) Snapshot(ctx context.Context) error {
	err := n.run(ctx, func() error { return n.raft.Snapshot().Error() })
	if errors.Is(err, raft.ErrNothingNewToSnapshot) {
		return nil
	}
	return n.explain(err)
}

// Restore is for Raft, and takes the leader's snapshot.
func (m *machine[C, R]) Restore(in io.ReadCloser) error {
	if m.failure != nil {
		return m.failure
	}
	err := m.restore(in)
	if err == nil {
		err = m.disk.AdoptSnapshot() // Raft appends nothing until Restore returns
	}
	if err != nil {
		return m.fail(fmt.Errorf("the leader's snapshot: %w", err))
	}
	return nil
}

func (m *machine[C, R]) restore(in io.Reader) error {
	applied, err := m.target.Restore(in, m.applied.Load())
	if err == nil {
		m.advance(applied)
	}
	return err
}

// Snapshot is for Raft.
func (m *machine[C, R]) Snapshot() (raft.FSMSnapshot, error) {
	if m.failure != nil { // Raft would name it after entries that were not applied
		return nil, m.failure
	}
	return m.freeze()
}

// freeze fails if no snapshot may be taken now.
func (m *machine[C, R]) freeze() (*frozenState[C, R], error) {
	switch {
	case m.failure != nil && !errors.Is(m.failure, errInterrupted):
		return nil, m.failure
	case m.disputed.Load():
		return nil, errors.New("this node differs from another, and the log is kept for the voter that can say which is right")
	case m.applied.Load() < min(m.inherited, m.lastCommand()):
		return nil, errors.New("the log has commands of an earlier release, which may have to open this directory again")
	}
	return &frozenState[C, R]{m, m.target.DB.View(), m.applied.Load()}, nil
}

// lastCommand returns the index of the last command in the log that the node has not applied, or 0.
func (m *machine[C, R]) lastCommand() uint64 {
	index, _ := m.disk.LastIndex() // a failure stops the node
	for ; index > m.applied.Load(); index-- {
		if log, found := m.disk.EntryAt(index); !found || log.Type == raft.LogCommand {
			return index
		}
	}
	return 0
}

// A frozenState is written out beside the commands that follow it.
type frozenState[C, R any] struct {
	machine *machine[C, R]
	view    engine.Scope
	applied uint64
}

// Persist leaves it to Raft to close or cancel the sink, which it does in either case.
func (s *frozenState[C, R]) Persist(sink raft.SnapshotSink) error { return s.write(sink) }

// write first makes the marks durable, since the commands that a snapshot covers never get theirs again.
func (s *frozenState[C, R]) write(out io.Writer) error {
	m := s.machine
	first, err := m.disk.FirstIndex()
	if err == nil {
		err = m.trail.Save(first)
	}
	if err != nil {
		return err
	}
	return snapshot.Write(out, m.target.DB, s.view, s.applied, m.target.Renames...)
}

func (s *frozenState[C, R]) Release() { s.view.CloseView() }
