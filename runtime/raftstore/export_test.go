package raftstore

import (
	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// KeepEntries sets how many entries a snapshot leaves in the log. 0 is the default.
func (c *Config) KeepEntries(n int) { c.keptEntries = n }

// Simulate replaces the node's files, the wire under its corrections, and what Raft sees of those.
func (c *Config) Simulate(log disk.Store, snapshots raft.SnapshotStore, marks drift.File, under, over func(transport.Wire) transport.Wire) {
	c.simulation = simulation{wire: under, transport: over, dir: func() (*disk.Dir, error) { return disk.Over(log, snapshots, marks) }}
}

// Envelope is what the node puts on a request to another.
func (n *Node[C, R]) Envelope(to string) transport.Envelope { return n.envelope(to) }

// Joining reports whether the node is on a new directory, and has yet to catch up.
func (n *Node[C, R]) Joining() bool { return n.disk.State().Joining }

// Raft lets a test use what the node avoids.
func (n *Node[C, R]) Raft() *raft.Raft { return n.raft }
