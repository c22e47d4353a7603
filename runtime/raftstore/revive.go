package raftstore

import (
	"errors"
	"fmt"

	"github.com/worktable/worktable/runtime/raftstore/internal/disk"
)

// Revive makes the node whose directory is dir the only member of its cluster, after a majority of the
// voters have lost theirs for good. The node must be closed. self has its ID and the address that it
// will be opened with. It then leads a cluster of a new identity, to which others can be added on empty directories.
//
// The cluster goes on from this one log. Commands that never reached it are lost, acknowledged or not,
// and those in it whose outcome was unknown are applied. Nodes on other old directories are not let in.
func Revive(dir string, self Member) error {
	err := self.check()
	if err == nil && self.NonVoter {
		err = errors.New("the only member must be a voter")
	}
	if err == nil {
		err = disk.Revive(dir, self.server())
	}
	if err != nil {
		return fmt.Errorf("reviving the cluster: %w", err)
	}
	return nil
}
