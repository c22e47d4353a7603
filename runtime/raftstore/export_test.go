package raftstore

import (
	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
	"github.com/worktable/worktable/runtime/raftstore/internal/transport"
)

// KeepEntries sets how many entries a snapshot leaves in the log. 0 is the default.
func (c *Config) KeepEntries(n int) { c.keptEntries = n }

// Simulate replaces the node's files, the wire under its corrections, and what Raft sees of those.
func (c *Config) Simulate(log disk.Store, snapshots raft.SnapshotStore, under, over func(transport.Wire) transport.Wire) {
	c.simulation = simulation{wire: under, transport: over, dir: func() (*disk.Dir, error) {
		if used, err := raft.HasExistingState(log, log, snapshots); err != nil {
			return nil, err
		} else if !used {
			if err := c.bootstrap(c.raft(), log, snapshots); err != nil {
				return nil, err
			}
		}
		return disk.Over(log, snapshots)
	}}
}

// Raft lets a test use what the node avoids.
func (n *Node[C, R]) Raft() *raft.Raft { return n.raft }
