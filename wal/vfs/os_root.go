package vfs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/worktable/worktable/wal/errs"
)

var errUnlinked = errors.New("the file has been removed, moved or replaced")

type osRoot struct {
	root *os.Root
	dir  *os.File // stays open, so that a rename can always be synced
	path string
}

func (osFS) OpenRoot(dir string) (Root, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	held, err := root.Open(".")
	if err != nil {
		return nil, errors.Join(withPath(err, dir), root.Close())
	}
	return &osRoot{root, held, filepath.Clean(dir)}, nil
}

func (r *osRoot) Close() error { return errors.Join(r.dir.Close(), r.root.Close()) }

// local returns a path's name within the root. One that lies outside is left for os.Root to refuse.
func (r *osRoot) local(path string) string {
	if name, err := filepath.Rel(r.path, path); err == nil {
		return name
	}
	return path
}

// withPath puts the whole path in an error of os.Root, which gives only the name.
func withPath(err error, path string) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		e.Path = path
	}
	return err
}

func (r *osRoot) Open(name string) (File, error)      { return r.openFile(name, os.O_RDONLY) }
func (r *osRoot) OpenWrite(name string) (File, error) { return r.openFile(name, os.O_RDWR) }
func (r *osRoot) Remove(name string) error            { return withPath(r.root.Remove(r.local(name)), name) }
func (r *osRoot) Mkdir(dir string) error              { return withPath(r.root.Mkdir(r.local(dir), dirMode), dir) }

func (*osRoot) OpenShared(name string) (File, error) { return osFS{}.OpenShared(name) }

func (r *osRoot) Create(name string) (File, error) {
	return r.openFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC)
}

func (r *osRoot) openFile(path string, flag int) (File, error) {
	name := r.local(path)
	f, err := r.root.OpenFile(name, flag, fileMode)
	if err != nil {
		return nil, withPath(err, path)
	}
	if flag == os.O_RDONLY {
		return osFile{f}, nil
	}
	identity, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &rootFile{osFile{f}, r.root, name, identity}, nil
}

func (r *osRoot) List(dir string) ([]string, error) {
	f, err := r.root.Open(r.local(dir))
	if err != nil {
		return nil, withPath(err, dir)
	}
	names, err := f.Readdirnames(0)
	slices.Sort(names)
	return names, errors.Join(err, f.Close())
}

func (r *osRoot) Lacks(name string) bool {
	_, err := r.root.Lstat(r.local(name))
	return errors.Is(err, fs.ErrNotExist)
}

// Lock goes by path, and then makes sure that the path still led here.
func (r *osRoot) Lock(dir string, readOnly bool) (Lock, error) {
	file, err := osFS{}.Lock(dir, readOnly)
	if err != nil {
		return nil, err
	}
	lock := rootLock{file, directoryLock(dir), r, filepath.Join(dir, LockName)}
	if !readOnly && !lock.shareDirectoryAlone() {
		return nil, errors.Join(fmt.Errorf("%w: another process shares a lock on the directory %s", errs.ErrLocked, dir), lock.Close())
	}
	here, hereErr := r.root.Stat(r.local(dir))
	there, thereErr := os.Stat(dir)
	if err := errors.Join(hereErr, thereErr); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	if !os.SameFile(here, there) {
		return nil, errors.Join(fmt.Errorf("%s was replaced while it was being opened", dir), lock.Close())
	}
	return lock, nil
}

func directoryLock(dir string) *flock.Flock { return flock.New(dir, flock.SetFlag(os.O_RDONLY)) }

// shareDirectoryAlone takes a shared lock on the directory, and reports whether no other writer has one. An
// exclusive lock is some other program's, such as flock(1), and not every system can lock a directory.
func (l rootLock) shareDirectoryAlone() bool {
	probe := directoryLock(l.dir.Path())
	free, err := probe.TryLock()
	_ = probe.Close() // it was only a question
	shared, _ := l.dir.TryRLock()
	return free || err != nil || !shared
}

// A rootLock of a writer also shares the directory, since people remove or replace the lock's file when a store is in use.
type rootLock struct {
	file Lock
	dir  *flock.Flock
	root *osRoot
	path string
}

func (l rootLock) Close() error { return errors.Join(l.dir.Close(), l.file.Close()) }

// rootFile is a file that is open for writing.
type rootFile struct {
	osFile
	root     *os.Root
	name     string
	identity fs.FileInfo
}

// Sync looks for the name afterwards, since the system gladly syncs a file that has none.
func (f *rootFile) Sync() error {
	if err := f.osFile.Sync(); err != nil {
		return err
	}
	named, err := f.root.Stat(f.name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(f.identity, named) {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: errUnlinked}
	}
	return nil // any other failure to look says nothing of the bytes, which are synced
}
