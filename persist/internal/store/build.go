package store

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/vfs"
)

// Build makes and locks a directory for build, unless refuse objects to the files in it. That
// function clears up after itself if it fails, and then the lock's file and the directory go too, if this call
// made them. What resists is left, since it is empty.
func Build(dir format.Dir, refuse func(names []string) error, build func(format.Dir) error) (err error) {
	// Locking makes a file, which a directory that is going to be refused should not get.
	before, err := dir.FS.List(dir.Path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		err = refuse(before)
	}
	if err != nil {
		return err
	}
	made, err := vfs.MkdirAll(dir.FS, dir.Path)
	defer func() {
		if err != nil && made {
			_ = dir.FS.Remove(dir.Path)
		}
	}()
	if err != nil {
		return err
	}
	held, root, err := Enter(dir.FS, dir.Path)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // it was only a way to the files
	lock, err := held.FS.Lock(dir.Path, false)
	if err != nil {
		return err
	}
	release := lock.Close
	defer func() { _ = release() }() // the outcome is on disk by then
	names, err := held.FS.List(dir.Path)
	if refusal := refuse(names); refusal != nil {
		return refusal // another process came first, and the lock's file is its own
	}
	if err == nil {
		err = build(held)
	}
	if err != nil && !slices.Contains(before, vfs.LockName) {
		release = lock.Discard
	}
	return err
}

// Clear durably removes the manifest and then the other files of a store, but for its lock and
// the marker of a restore.
func Clear(dir format.Dir) error {
	if err := errors.Join(dir.Remove(format.ManifestName), dir.FS.SyncDir(dir.Path)); err != nil {
		return err
	}
	names, err := dir.FS.List(dir.Path)
	for _, name := range names {
		if IsData(name) || name == format.NextManifestName {
			err = errors.Join(err, dir.Remove(name))
		}
	}
	return errors.Join(err, dir.FS.SyncDir(dir.Path))
}
