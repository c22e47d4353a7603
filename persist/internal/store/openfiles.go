package store

import (
	"errors"
	"io/fs"
	"sync"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal/vfs"
)

// However many files a store's readers have open, they use at most the sum of these descriptors.
const (
	keptFiles  = 8 // stay open until they are closed
	briefFiles = 4 // are opened for one read
)

// Enter holds on to a store's directory, and bounds the descriptors with which it is read. The caller
// closes the root.
func Enter(fsys vfs.FS, path string) (format.Dir, vfs.Root, error) {
	root, err := vfs.OpenRoot(fsys, path)
	if errors.Is(err, fs.ErrNotExist) {
		err = AbsentError(path)
	}
	bounded := &boundedFS{root, make(chan struct{}, keptFiles), make(chan struct{}, briefFiles)}
	return format.Dir{FS: bounded, Path: path}, root, err
}

// A boundedFS relies on a file keeping its name while it is read, which the job lock or a pin ensures.
type boundedFS struct {
	vfs.FS
	kept, brief chan struct{} // an element for each descriptor in use
}

func (b *boundedFS) Open(name string) (vfs.File, error) {
	select {
	case b.kept <- struct{}{}:
		file, err := b.FS.Open(name)
		if err != nil {
			<-b.kept
			return nil, err
		}
		return &keptFile{File: file, kept: b.kept}, nil
	default:
		file := briefFile{b, name}
		if err := file.use(func(vfs.File) error { return nil }); err != nil {
			return nil, err
		}
		return file, nil
	}
}

type keptFile struct {
	vfs.File
	kept    chan struct{}
	release sync.Once
}

func (f *keptFile) Close() error {
	defer f.release.Do(func() { <-f.kept })
	return f.File.Close()
}

// A briefFile has no descriptor between calls. No call needs two, so waiting for one cannot deadlock.
type briefFile struct {
	fs   *boundedFS
	name string
}

func (f briefFile) use(read func(vfs.File) error) error {
	f.fs.brief <- struct{}{}
	defer func() { <-f.fs.brief }()
	file, err := f.fs.FS.Open(f.name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // nothing was written
	return read(file)
}

func (f briefFile) ReadAt(b []byte, offset int64) (n int, err error) {
	err = f.use(func(file vfs.File) (err error) {
		n, err = file.ReadAt(b, offset)
		return err
	})
	return n, err
}

func (f briefFile) Size() (size int64, err error) {
	err = f.use(func(file vfs.File) (err error) {
		size, err = file.Size()
		return err
	})
	return size, err
}

func (briefFile) Close() error                       { return nil }
func (briefFile) WriteAt([]byte, int64) (int, error) { return 0, fs.ErrPermission }
func (briefFile) Truncate(int64) error               { return fs.ErrPermission }
func (briefFile) Allocate(int64, int64) error        { return fs.ErrPermission }
func (briefFile) Sync() error                        { return fs.ErrPermission }
