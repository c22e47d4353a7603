package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// Revive makes the node of a directory the only member of a cluster with a new identity.
func Revive(path string, self raft.Server) (err error) {
	if _, err := os.Stat(filepath.Join(path, logName)); err != nil {
		return err
	}
	d, err := Open(path, string(self.ID), hclog.NewNullLogger())
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.Close()) }()
	return d.guarded(func() error { return d.revive(self) })
}

// revive can be cut off at any step and run again. The identity comes first, so that the new entry never
// reaches the old cluster.
func (d *Dir) revive(self raft.Server) error {
	if err := dropSuperseded(d.Log, d.latest); err != nil {
		return err
	}
	last, err := d.lastIndex()
	if err != nil {
		return err
	}
	if last == 0 {
		return fmt.Errorf("%s has never been part of a cluster", d.path)
	}
	term, err := d.Log.GetUint64([]byte(termKey))
	if err != nil {
		return err
	}
	d.state.Cluster, d.state.Joining = NewCluster(0), false
	if err := saveState(d.Log, d.state); err != nil {
		return err
	}
	if err := d.Log.SetUint64([]byte(termKey), term+1); err != nil {
		return err
	}
	members := raft.EncodeConfiguration(raft.Configuration{Servers: []raft.Server{self}})
	return d.Log.StoreLog(&raft.Log{Index: last + 1, Term: term + 1, Type: raft.LogConfiguration, Data: members})
}
