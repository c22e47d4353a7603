// Package vfs is the one way a store reaches its files, so that tests can fail, tear and reorder
// its I/O.
//
// Nothing is durable until it is synced: a file's bytes and length by File.Sync, and its name
// (creation, renaming, removal) by FS.SyncDir. Errors match fs.ErrNotExist and fs.ErrExist as those
// of package os do.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
)

// LockName is the empty file that FS.Lock locks in a store's directory.
const LockName = "LOCK"

// FS is a file system. It is safe for concurrent use.
//
// Windows refuses to remove, rename or replace an open file, so callers close a file first.
type FS interface {
	// Open opens an existing file for reading.
	Open(name string) (File, error)
	// OpenShared opens for reading a file that another process may write, remove or replace, also on
	// Windows. It stays readable then. Its Sync makes what that process has written durable.
	OpenShared(name string) (File, error)
	// OpenWrite opens an existing file for reading and writing.
	OpenWrite(name string) (File, error)
	// Create opens a file for reading and writing, after creating or emptying it.
	Create(name string) (File, error)
	// Rename atomically gives a file a new name in its directory, replacing any file of that name.
	Rename(from, to string) error
	// Remove removes a file or an empty directory.
	Remove(name string) error
	// Mkdir creates a directory whose parent exists.
	Mkdir(dir string) error
	// List returns the sorted names, without dir, of a directory's entries.
	List(dir string) ([]string, error)
	// SyncDir makes a directory's entries durable.
	SyncDir(dir string) error
	// Lock takes a directory's lock, or gives errs.ErrLocked at once. Read-only users share the
	// lock and create no file, so they hold nothing in a directory that no writer has ever opened.
	Lock(dir string, readOnly bool) (Lock, error)
}

// Lock is a directory's lock, held until one call of either method.
type Lock interface {
	io.Closer
	// Discard is Close for a writer, and also removes the lock's file unless another is using it.
	Discard() error
}

// File is an open file. It has no position, and is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Allocate adds zeros at offset, which is the file's end, and takes the space for them from the disk.
	// After a failure the file may have some of them.
	Allocate(offset, length int64) error
	// Sync makes the bytes and the length durable. After a failure the unsynced bytes may still be
	// readable and yet never reach the disk, even if a later Sync succeeds: write them again.
	Sync() error
}

// MkdirAll creates dir and any missing parents, durably. It reports whether it made dir itself, also
// beside an error.
func MkdirAll(fsys FS, dir string) (made bool, err error) {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	names, err := fsys.List(dir)
	if !errors.Is(err, fs.ErrNotExist) || parent == dir {
		if err == nil && len(names) == 0 {
			// A call that was killed may have left this name unsynced. An error is ignored, since the
			// directory may as well be a mount point whose parent cannot be read or synced.
			_ = fsys.SyncDir(parent)
		}
		return false, err
	}
	if _, err := MkdirAll(fsys, parent); err != nil {
		return false, err
	}
	err = fsys.Mkdir(dir)
	made = err == nil
	if errors.Is(err, fs.ErrExist) {
		_, err = fsys.List(dir) // another process made it, unless it is a file or a dangling link
	}
	if err != nil {
		return false, err
	}
	return made, fsys.SyncDir(parent)
}

var zeros [64 << 10]byte

// WriteZeros fills a range of a file with zeros.
func WriteZeros(f io.WriterAt, offset, length int64) error {
	for end := offset + length; offset < end; offset += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(end-offset, int64(len(zeros)))], offset); err != nil {
			return err
		}
	}
	return nil
}

// ReadFile returns a file's contents.
func ReadFile(fsys FS, name string) (data []byte, err error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	data = make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(f, 0, size), data)
	return data, err
}

// WriteFile creates or replaces a file and syncs its contents, but not its name. It is not atomic.
func WriteFile(fsys FS, name string, data []byte) error {
	f, err := fsys.Create(name)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, 0); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
