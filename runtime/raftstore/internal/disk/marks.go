package disk

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/worktable/worktable/runtime/raftstore/internal/drift"
	"github.com/worktable/worktable/wal/vfs"
)

// A markFile is the drift.File of a directory.
type markFile struct {
	*os.File
	path string
}

func openMarks(path string) (drift.File, error) {
	f := &markFile{path: path}
	if err := f.open(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *markFile) open() (err error) {
	f.File, err = os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, fileMode)
	if err != nil {
		return err
	}
	return vfs.OS.SyncDir(filepath.Dir(f.path))
}

func (f *markFile) Load() ([]byte, error) { return os.ReadFile(f.path) }

func (f *markFile) Append(data []byte) error {
	_, err := f.Write(data)
	return err
}

func (f *markFile) Replace(data []byte) error {
	staged := f.path + unfinished
	if err := os.RemoveAll(staged); err != nil {
		return err
	}
	if err := vfs.WriteFile(vfs.OS, staged, data); err != nil {
		return errors.Join(err, os.RemoveAll(staged))
	}
	// Windows cannot rename onto a file that is open.
	return errors.Join(f.Close(), vfs.OS.Rename(staged, f.path), f.open())
}
