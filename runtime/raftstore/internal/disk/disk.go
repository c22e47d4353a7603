// Package disk opens a node's directory: its lock, its Raft log, its marks and its snapshot.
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
	"sync/atomic"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs"
)

const (
	logName       = "raft.db"
	marksName     = "marks"
	snapshotsName = "snapshots" // chosen by raft.FileSnapshotStore, as are the next three
	metaName      = "meta.json"
	stateName     = "state.bin"
	unfinished    = ".tmp"
	ownerKey      = "worktable.node"

	dirMode  = 0o700
	fileMode = 0o600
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
	Marks     drift.File

	membersChanged atomic.Uint64 // no later entry of the log names the members
	state          State         // when it was opened
	path           string
	lock           io.Closer
	latest         *raft.SnapshotMeta // when it was opened; nil if there was none
	openState      func(id string) (io.ReadCloser, error)
}

// Over returns a directory that is made of other stores than files.
func Over(log Store, snapshots raft.SnapshotStore, marks drift.File) (d *Dir, err error) {
	d = &Dir{Log: log, Snapshots: snapshots, Marks: marks, lock: io.NopCloser(nil)}
	d.openState = func(id string) (io.ReadCloser, error) {
		_, state, err := snapshots.Open(id)
		return state, err
	}
	if d.latest, err = d.newestSnapshot(); err == nil {
		d.state, err = loadState(log, snapshots)
	}
	return d, err
}

// Open creates or opens the directory of the node with the given ID. If the node has never been
// part of a cluster, its log is made anew.
func Open(path, id string, logger hclog.Logger) (*Dir, error) {
	if _, err := vfs.MkdirAll(vfs.OS, path); err != nil {
		return nil, err
	}
	lock, err := vfs.OS.Lock(path, false)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path, lock: lock}
	if err = d.openSnapshots(logger); err == nil {
		err = d.guarded(func() error { return d.openLog(id) })
	}
	if err == nil {
		d.Marks, err = openMarks(filepath.Join(path, marksName))
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Dir) logPath() string { return filepath.Join(d.path, logName) }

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
	if _, err := vfs.MkdirAll(vfs.OS, filepath.Join(d.path, snapshotsName)); err != nil {
		return err
	}
	// One is enough: the log does not reach back to the one before.
	store, err := raft.NewFileSnapshotStoreWithLogger(d.path, 1, logger)
	if err != nil {
		return err
	}
	files := snapshotFiles{store, filepath.Join(d.path, snapshotsName)}
	d.Snapshots = files
	// Read directly, since the snapshot's own checksums say more than the store's.
	d.openState = func(id string) (io.ReadCloser, error) { return os.Open(filepath.Join(files.dir, id, stateName)) }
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

func (d *Dir) openLog(id string) error {
	_, err := os.Stat(d.logPath())
	switch {
	case err == nil:
		if used, err := d.openUsedLog(id); used || err != nil {
			return err
		}
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if marks, err := os.Stat(filepath.Join(d.path, marksName)); d.latest != nil || err == nil && marks.Size() > 0 {
		return fmt.Errorf("%w: %s is missing", errs.ErrCorrupt, d.logPath())
	}
	if err := d.createLog(id); err != nil {
		return err
	}
	d.state = State{Joining: true}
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
	for _, key := range []string{termKey, voteTermKey, voteCandidateKey} {
		if _, err := d.Log.Get([]byte(key)); err != nil && !isAbsent(err) {
			return false, fmt.Errorf("%s: %s: %w", d.logPath(), key, err)
		}
	}
	if d.state, err = loadState(d.Log, d.Snapshots); err == nil {
		used, err = raft.HasExistingState(d.Log, d.Log, d.Snapshots)
	}
	if err != nil {
		return false, fmt.Errorf("%w: %s: %w", errs.ErrCorrupt, d.logPath(), err)
	}
	if !used {
		err, d.Log = d.Log.Close(), nil
	} else if string(owner) != id {
		err = fmt.Errorf("%s belongs to node %q, not to %q", d.path, owner, id)
	}
	return used, err
}

// createLog works under another name, so that a log without its node's ID is always a damaged one.
func (d *Dir) createLog(id string) error {
	staged := d.logPath() + unfinished
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	log, err := openBolt(staged)
	if err != nil {
		return err
	}
	if err := errors.Join(log.Set([]byte(ownerKey), []byte(id)), log.Close()); err != nil {
		return errors.Join(err, os.Remove(staged))
	}
	if err := vfs.OS.Rename(staged, d.logPath()); err != nil {
		return err
	}
	return vfs.OS.SyncDir(d.path)
}

// Close lets go of the directory.
func (d *Dir) Close() (err error) {
	if d.Log != nil {
		err = d.Log.Close()
	}
	if d.Marks != nil {
		err = errors.Join(err, d.Marks.Close())
	}
	return errors.Join(err, d.lock.Close())
}
