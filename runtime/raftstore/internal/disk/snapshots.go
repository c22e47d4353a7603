package disk

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/raft"
)

// snapshotFiles is Raft's store, which after most failures leaves the unfinished snapshot behind.
type snapshotFiles struct {
	*raft.FileSnapshotStore
	dir string
}

func (s snapshotFiles) Create(version raft.SnapshotVersion, index, term uint64, members raft.Configuration, membersIndex uint64,
	transport raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.FileSnapshotStore.Create(version, index, term, members, membersIndex, transport)
	if err != nil {
		return nil, errors.Join(err, s.removeUnfinished(fmt.Sprintf("%d-%d-", term, index)))
	}
	file, dir := snapshotFile{sink, s}, filepath.Join(s.dir, sink.ID()+unfinished)
	// Raft lets everyone read them. No row has been written yet.
	err = errors.Join(os.Chmod(dir, dirMode), os.Chmod(filepath.Join(dir, metaName), fileMode), os.Chmod(filepath.Join(dir, stateName), fileMode))
	if err != nil {
		return nil, errors.Join(err, file.Cancel())
	}
	return file, nil
}

// removeUnfinished removes the unfinished snapshots whose names start with prefix.
func (s snapshotFiles) removeUnfinished(prefix string) error {
	entries, err := os.ReadDir(s.dir)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasPrefix(name, prefix) && strings.HasSuffix(name, unfinished) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, name)))
		}
	}
	return err
}

type snapshotFile struct {
	raft.SnapshotSink
	store snapshotFiles
}

func (f snapshotFile) Close() error  { return f.cleanUpAfter(f.SnapshotSink.Close()) }
func (f snapshotFile) Cancel() error { return f.cleanUpAfter(f.SnapshotSink.Cancel()) }

func (f snapshotFile) cleanUpAfter(err error) error {
	if err == nil {
		return nil
	}
	return errors.Join(err, f.store.removeUnfinished(f.ID()))
}
