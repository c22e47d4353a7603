package vfs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/windows"
)

// OpenShared goes through os.Root, which opens with FILE_SHARE_DELETE, as os.Open does not. It asks for the
// right to write, if it can have that, because Sync needs it.
func (osFS) OpenShared(name string) (File, error) {
	root, err := os.OpenRoot(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }() // nothing was written
	f, err := root.OpenFile(filepath.Base(name), os.O_RDWR, 0)
	if err != nil {
		f, err = root.Open(filepath.Base(name))
	}
	if err != nil {
		return nil, withPath(err, name)
	}
	return osFile{f}, nil
}

// Rename writes through, since SyncDir cannot make the new name durable afterwards.
func (osFS) Rename(from, to string) error {
	source, err := windows.UTF16PtrFromString(from)
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	target, err := windows.UTF16PtrFromString(to)
	if err == nil {
		err = windows.MoveFileEx(source, target, windows.MOVEFILE_REPLACE_EXISTING|windows.MOVEFILE_WRITE_THROUGH)
	}
	if err != nil {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

// SyncDir does nothing: Windows documents no way to flush a directory. NTFS journals names in
// order, and flushing a file flushes that journal.
func (osFS) SyncDir(string) error { return nil }

// Discard closes first, since Windows removes no open file. That spares another's lock too.
func (l osLock) Discard() error { return errors.Join(l.Close(), os.Remove(l.Path())) }

func (osLock) isDiscarded() bool { return false }

// Rename goes by path, to write through. Windows moves no directory while a file in it is open.
func (r *osRoot) Rename(from, to string) error {
	err := osFS{}.Rename(from, to)
	if !errors.Is(err, windows.ERROR_ACCESS_DENIED) && !errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return err
	}
	// Only os.Root replaces a file that is open with OpenShared. Flushing the file then flushes its name.
	if err := r.root.Rename(r.local(from), r.local(to)); err != nil {
		return err
	}
	file, err := r.OpenWrite(to)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (*osRoot) SyncDir(string) error { return nil }

func (l rootLock) Discard() error { return errors.Join(l.Close(), l.root.Remove(l.path)) }

// IsFull reports whether an error means that the disk, or the user's share of it, is full.
func IsFull(err error) bool {
	return errors.Is(err, windows.ERROR_DISK_FULL) || errors.Is(err, windows.ERROR_HANDLE_DISK_FULL) || errors.Is(err, syscall.ENOSPC)
}

// IsReadOnly reports whether a sync failed because the file system is one that takes no writes.
func IsReadOnly(err error) bool { return errors.Is(err, windows.ERROR_WRITE_PROTECT) }

// IsPassing reports whether a failed read says nothing of the data, which must then not be given up.
func IsPassing(err error) bool {
	passing := []error{
		os.ErrPermission, windows.ERROR_TOO_MANY_OPEN_FILES, windows.ERROR_NO_SYSTEM_RESOURCES,
		windows.ERROR_SHARING_VIOLATION, windows.ERROR_LOCK_VIOLATION, syscall.EMFILE, // the last from a simulated disk
	}
	return slices.ContainsFunc(passing, func(target error) bool { return errors.Is(err, target) })
}
