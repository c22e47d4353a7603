// Package disk opens a node's directory: its lock, its Raft log and its snapshot.
//
// Raft panics on some kinds of damage, and passes over others, so they are looked for here first.
package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	boltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

const (
	logName       = "raft.db"
	snapshotsName = "snapshots" // chosen by raft.FileSnapshotStore, as is the next
	unfinished    = ".tmp"
	ownerKey      = "worktable.node"
)

// A Store keeps the log, the term and the vote.
type Store interface {
	raft.LogStore
	raft.StableStore
	io.Closer
}

// A Dir is an open directory.
type Dir struct {
	Log       Store
	Snapshots raft.SnapshotStore

	path      string
	lock      io.Closer
	latest    *raft.SnapshotMeta // when it was opened; nil if there was none
	openState func(id string) (io.ReadCloser, error)
}

// Over returns a directory that is made of other stores than files.
func Over(log Store, snapshots raft.SnapshotStore) (d *Dir, err error) {
	d = &Dir{Log: log, Snapshots: snapshots, lock: io.NopCloser(nil)}
	d.openState = func(id string) (io.ReadCloser, error) {
		_, state, err := snapshots.Open(id)
		return state, err
	}
	d.latest, err = d.newestSnapshot()
	return d, err
}

// Open creates or opens the directory of the node with the given ID. If the node has never been
// part of a cluster, its log is made anew and given to start.
func Open(path, id string, logger hclog.Logger, start func(log *boltdb.BoltStore, snapshots raft.SnapshotStore) error) (*Dir, error) {
	if _, err := vfs.MkdirAll(vfs.OS, path); err != nil {
		return nil, err
	}
	lock, err := vfs.OS.Lock(path, false)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path, lock: lock}
	if err = d.openSnapshots(logger); err == nil {
		err = d.guarded(func() error { return d.openLog(id, start) })
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Dir) logPath() string { return filepath.Join(d.path, logName) }

// openBolt sets a timeout, without which bbolt waits forever for its own lock on the file.
func openBolt(path string) (*boltdb.BoltStore, error) {
	options := bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType}
	return boltdb.New(boltdb.Options{Path: path, BoltOptions: &options})
}

func (d *Dir) openLogFile() error {
	log, err := openBolt(d.logPath())
	if err == nil {
		d.Log = log
	}
	return err
}

// guarded turns into errors bbolt's panics on damaged pages, and its faults on a file that is cut short.
func (d *Dir) guarded(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w: %s: %v", errs.ErrCorrupt, d.logPath(), cause)
		}
	}()
	return read()
}

func (d *Dir) openSnapshots(logger hclog.Logger) error {
	// One is enough: the log does not reach back to the one before.
	store, err := raft.NewFileSnapshotStoreWithLogger(d.path, 1, logger)
	if err != nil {
		return err
	}
	files := snapshotFiles{store, filepath.Join(d.path, snapshotsName)}
	d.Snapshots = files
	// Read directly, since the snapshot's own checksums say more than the store's.
	d.openState = func(id string) (io.ReadCloser, error) { return os.Open(filepath.Join(files.dir, id, "state.bin")) }
	if err := files.removeUnfinished(""); err != nil {
		return err
	}
	if d.latest, err = d.newestSnapshot(); err != nil || d.latest != nil {
		return err
	}
	entries, err := os.ReadDir(files.dir)
	for _, entry := range entries {
		if entry.IsDir() {
			return fmt.Errorf("%w: %s: its meta.json cannot be read", errs.ErrCorrupt, filepath.Join(files.dir, entry.Name()))
		}
	}
	return err
}

// newestSnapshot returns nil if there is none.
func (d *Dir) newestSnapshot() (*raft.SnapshotMeta, error) {
	listed, err := d.Snapshots.List()
	if len(listed) == 0 {
		return nil, err
	}
	return listed[0], err
}

func (d *Dir) openLog(id string, start func(*boltdb.BoltStore, raft.SnapshotStore) error) error {
	_, err := os.Stat(d.logPath())
	switch {
	case err == nil:
		if used, err := d.openUsedLog(id); used || err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	case d.latest != nil:
		return fmt.Errorf("%w: %s is missing", errs.ErrCorrupt, d.logPath())
	}
	if err := d.createLog(id, start); err != nil {
		return err
	}
	return d.openLogFile()
}

// openUsedLog leaves the log open unless the node has never been part of a cluster.
func (d *Dir) openUsedLog(id string) (used bool, err error) {
	if err = d.openLogFile(); err != nil {
		_, system := errors.AsType[syscall.Errno](err)
		switch {
		case errors.Is(err, bolterrors.ErrTimeout):
			err = errs.ErrLocked
		case !system:
			err = fmt.Errorf("%w: %w", errs.ErrCorrupt, err)
		}
		return false, fmt.Errorf("%s: %w", d.logPath(), err)
	}
	owner, err := d.Log.Get([]byte(ownerKey))
	if err != nil {
		return false, fmt.Errorf("%w: %s: the node's ID: %w", errs.ErrCorrupt, d.logPath(), err)
	}
	if used, err = raft.HasExistingState(d.Log, d.Log, d.Snapshots); err != nil {
		return false, err
	}
	if !used {
		err, d.Log = d.Log.Close(), nil
	} else if string(owner) != id {
		err = fmt.Errorf("%s belongs to node %q, not to %q", d.path, owner, id)
	}
	return used, err
}

// createLog works under another name, because starting a cluster takes several commits.
func (d *Dir) createLog(id string, start func(*boltdb.BoltStore, raft.SnapshotStore) error) error {
	staged := d.logPath() + unfinished
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	log, err := openBolt(staged)
	if err != nil {
		return err
	}
	if err = log.Set([]byte(ownerKey), []byte(id)); err == nil {
		err = start(log, d.Snapshots)
	}
	if err := errors.Join(err, log.Close()); err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	if err := vfs.OS.Rename(staged, d.logPath()); err != nil {
		return err
	}
	return vfs.OS.SyncDir(d.path)
}

// Recover gives check each command that follows the snapshot, and then restore the snapshot, if
// there is one. It finishes a dropSuperseded that a crash has cut off.
func (d *Dir) Recover(check func(*raft.Log) error, restore func(io.Reader) error) error {
	if err := d.guarded(func() error { return d.checkLog(check) }); err != nil || d.latest == nil {
		return err
	}
	path := filepath.Join(d.path, snapshotsName, d.latest.ID)
	state, err := d.openState(d.latest.ID)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", errs.ErrCorrupt, err)
	}
	if err != nil {
		return err
	}
	if err := errors.Join(restore(state), state.Close()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return d.guarded(func() error { return dropSuperseded(d.Log, d.latest) })
}

// dropSuperseded empties the log unless it leads up to the latest snapshot. Raft would keep such
// entries, and as leader send them out, though they may never have been committed.
func dropSuperseded(log raft.LogStore, latest *raft.SnapshotMeta) error {
	if latest == nil {
		return nil
	}
	last, err := log.LastIndex()
	if err != nil || last == 0 {
		return err
	}
	if last >= latest.Index {
		var entry raft.Log
		err := log.GetLog(latest.Index, &entry)
		if errors.Is(err, raft.ErrLogNotFound) {
			return nil // the log starts after the snapshot
		}
		if err != nil || entry.Term == latest.Term {
			return err
		}
	}
	return log.DeleteRange(0, last)
}

func (d *Dir) checkLog(check func(*raft.Log) error) error {
	last, err := d.Log.LastIndex()
	if err != nil {
		return err
	}
	first := uint64(1)
	if d.latest != nil {
		first = d.latest.Index + 1
	}
	for index := first; index <= last; index++ {
		var entry raft.Log
		if err = d.Log.GetLog(index, &entry); err != nil {
			err = fmt.Errorf("%w: %w", errs.ErrCorrupt, err)
		} else if entry.Type == raft.LogCommand {
			err = check(&entry)
		}
		if err != nil {
			return fmt.Errorf("%s, entry %d: %w", d.logPath(), index, err)
		}
	}
	return nil
}

// Close lets go of the directory.
func (d *Dir) Close() (err error) {
	if d.Log != nil {
		err = d.Log.Close()
	}
	return errors.Join(err, d.lock.Close())
}
