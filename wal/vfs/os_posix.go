//go:build !windows

package vfs

import (
	"errors"
	"os"
	"syscall"
)

func (osFS) OpenShared(name string) (File, error) { return openFile(name, os.O_RDONLY) }

func (osFS) Rename(from, to string) error { return os.Rename(from, to) }

func (osFS) SyncDir(dir string) error {
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(d.Sync(), d.Close())
}

// Discard removes the file while it is still locked, or it could remove another's lock.
func (l osLock) Discard() error { return errors.Join(os.Remove(l.Path()), l.Close()) }

// isDiscarded reports whether the lock's last owner removed the file between its opening and its locking.
func (l osLock) isDiscarded() bool {
	held, _ := l.Stat()
	named, _ := os.Stat(l.Path())
	return !os.SameFile(held, named) // a file that could not be examined is nil, and so differs
}

func (r *osRoot) Rename(from, to string) error { return r.root.Rename(r.local(from), r.local(to)) }

func (r *osRoot) SyncDir(dir string) error {
	if r.local(dir) == "." {
		return r.dir.Sync()
	}
	d, err := r.root.Open(r.local(dir))
	if err != nil {
		return withPath(err, dir)
	}
	return errors.Join(d.Sync(), d.Close())
}

func (l rootLock) Discard() error { return errors.Join(l.root.Remove(l.path), l.Close()) }

// IsFull reports whether an error means that the disk, or the user's share of it, is full.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// IsReadOnly reports whether a sync failed because the file system is one that takes no writes.
func IsReadOnly(err error) bool {
	return errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EINVAL)
}

// IsPassing reports whether a failed read says nothing of the data, which must then not be given up.
func IsPassing(err error) bool {
	return errors.Is(err, os.ErrPermission) || errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}
