package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/worktable/worktable/wal/errs"
)

// Recover reads the whole log, gives check each command that follows the snapshot, and then restore the
// snapshot, if there is one. It finishes a dropSuperseded that a crash has cut off.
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

// Replay follows Recover. It gives apply each command after one index and up to another, which the node
// has applied before, so that the log must have them.
func (d *Dir) Replay(after, upTo uint64, apply func(*raft.Log) error) error {
	for index := max(after, d.snapshotIndex()) + 1; index <= upTo; index++ {
		var entry raft.Log
		err := d.guarded(func() error { return d.Log.GetLog(index, &entry) })
		if errors.Is(err, raft.ErrLogNotFound) {
			err = fmt.Errorf("%w: it is missing, though the node has applied it", errs.ErrCorrupt)
		}
		if err == nil && entry.Type == raft.LogCommand {
			err = apply(&entry)
		}
		if err != nil {
			return fmt.Errorf("%s, entry %d: %w", d.logPath(), index, err)
		}
	}
	return nil
}

func (d *Dir) snapshotIndex() uint64 {
	if d.latest == nil {
		return 0
	}
	return d.latest.Index
}

// lastIndex returns that of the last entry in the log or in the snapshot.
func (d *Dir) lastIndex() (uint64, error) {
	last, err := d.Log.LastIndex()
	return max(last, d.snapshotIndex()), err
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

// checkLog also reads the entries that the snapshot covers, since followers are sent those. It ends at the
// first of them that is missing, as format 1 could leave a gap there.
func (d *Dir) checkLog(check func(*raft.Log) error) error {
	last, err := d.Log.LastIndex()
	if err != nil {
		return err
	}
	for index := last; index > 0; index-- {
		var entry raft.Log
		err := d.Log.GetLog(index, &entry)
		covered := index <= d.snapshotIndex()
		switch {
		case errors.Is(err, raft.ErrLogNotFound) && covered:
			return nil
		case errors.Is(err, raft.ErrLogNotFound):
			err = fmt.Errorf("%w: it is missing", errs.ErrCorrupt)
		case err == nil && !covered && entry.Type == raft.LogCommand:
			err = check(&entry)
		}
		if err != nil {
			return fmt.Errorf("%s, entry %d: %w", d.logPath(), index, err)
		}
		d.noteMembers(&entry)
	}
	return nil
}

// noteMembers is given every entry of the log, by one goroutine at a time.
func (d *Dir) noteMembers(entry *raft.Log) {
	if entry.Type == raft.LogConfiguration {
		d.membersChanged.Store(max(d.membersChanged.Load(), entry.Index))
	}
}
