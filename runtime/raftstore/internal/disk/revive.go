package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	boltdb "github.com/hashicorp/raft-boltdb/v2"
)

const revivalKey = "worktable.revived"

// revivalLeap puts a revived cluster's terms beyond any that the old one reaches.
const revivalLeap = 1 << 32

// Revive appends to the log in a directory an entry that makes its node the only member.
func Revive(path string, self raft.Server) (err error) {
	if _, err := os.Stat(filepath.Join(path, logName)); err != nil {
		return err
	}
	d, err := Open(path, string(self.ID), hclog.NewNullLogger(), func(*boltdb.BoltStore, raft.SnapshotStore) error {
		return fmt.Errorf("%s has never been part of a cluster", path)
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	return d.guarded(func() error { return d.revive(self) })
}

// revive can be cut off at any step and run again.
func (d *Dir) revive(self raft.Server) error {
	if err := dropSuperseded(d.Log, d.latest); err != nil {
		return err
	}
	last, err := d.Log.LastIndex()
	if err != nil {
		return err
	}
	if d.latest != nil {
		last = max(last, d.latest.Index)
	}
	if last == 0 {
		return fmt.Errorf("%s has no log entry to start from", d.path)
	}
	term, err := d.Log.GetUint64([]byte(termKey))
	if err != nil {
		return err
	}
	term += revivalLeap
	for _, key := range []string{termKey, revivalKey} {
		if err := d.Log.SetUint64([]byte(key), term); err != nil {
			return err
		}
	}
	members := raft.EncodeConfiguration(raft.Configuration{Servers: []raft.Server{self}})
	return d.Log.StoreLog(&raft.Log{Index: last + 1, Term: term, Type: raft.LogConfiguration, Data: members})
}

// RevivalTerm returns the term in which the directory was last revived, or 0.
func (g *Guard) RevivalTerm() (uint64, error) {
	term, err := g.GetUint64([]byte(revivalKey))
	if err != nil && isAbsent(err) {
		return 0, nil
	}
	return term, err
}
