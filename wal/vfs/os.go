package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/worktable/worktable/wal/errs"
)

// OS is the operating system's file system.
var OS FS = osFS{}

// Only the owner may read what a store holds.
const (
	fileMode = 0o600
	dirMode  = 0o700
)

type osFS struct{}

func (osFS) Open(name string) (File, error)      { return openFile(name, os.O_RDONLY) }
func (osFS) OpenWrite(name string) (File, error) { return openFile(name, os.O_RDWR) }
func (osFS) Remove(name string) error            { return os.Remove(name) }
func (osFS) Mkdir(dir string) error              { return os.Mkdir(dir, dirMode) }

func (osFS) Create(name string) (File, error) {
	return openFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
}

func (osFS) List(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, nil
}

func (osFS) Lock(dir string, readOnly bool) (Lock, error) {
	name := filepath.Join(dir, LockName)
	lock := flock.New(name, flock.SetFlag(os.O_RDWR|os.O_CREATE), flock.SetPermissions(fileMode))
	try := lock.TryLock
	if readOnly {
		lock = flock.New(name, flock.SetFlag(os.O_RDONLY))
		try = lock.TryRLock
	}
	held, err := try()
	switch {
	case readOnly && errors.Is(err, fs.ErrNotExist):
		_, err = os.Stat(dir)
	case err == nil && (!held || osLock{lock}.isDiscarded()):
		err = errors.Join(fmt.Errorf("%w: %s", errs.ErrLocked, dir), lock.Close())
	}
	if err != nil {
		return nil, err
	}
	return osLock{lock}, nil
}

type osLock struct{ *flock.Flock }

type osFile struct{ *os.File }

func openFile(name string, flag int) (File, error) {
	f, err := os.OpenFile(name, flag, fileMode)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (f osFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
