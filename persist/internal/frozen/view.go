package frozen

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/worktable/worktable/persist/internal/format"
	"github.com/worktable/worktable/wal"
	"github.com/worktable/worktable/wal/vfs"
)

// A View is a file system for read-only opens of one store. It is safe for concurrent use until Close.
type View struct {
	vfs.FS
	dir      format.Dir
	names    []string
	manifest []byte // nil if there is none
	files    map[string]heldFile
	logs     map[uint64]*wal.Frozen

	prefix []wal.File // the log as far as it could be read
	synced bool       // the prefix is known to be on disk
	broken bool       // what follows the prefix looks like damage
}

// A heldFile is open for as long as its view is, or has the error that opening it gave.
type heldFile struct {
	vfs.File
	err error
}

func (heldFile) Close() error { return nil }
func (heldFile) Sync() error  { return nil } // the view was synced when it was taken

// Close lets go of the files, and so of the space of those that the writer has deleted.
func (v *View) Close() {
	for _, held := range v.files {
		if held.File != nil {
			_ = held.File.Close() // nothing was written
		}
	}
	clear(v.files)
}

// Open implements vfs.FS.
func (v *View) Open(path string) (vfs.File, error) {
	name := filepath.Base(path)
	if name == format.ManifestName && v.manifest != nil {
		return memoryFile{data: bytes.NewReader(v.manifest)}, nil
	}
	held, ok := v.files[name]
	if !ok {
		held.err = &fs.PathError{Op: "open", Path: path, Err: fs.ErrNotExist}
	}
	if held.err != nil {
		return nil, held.err
	}
	return held, nil
}

// OpenShared implements vfs.FS. It gives the view's own file, which the writer may have deleted since.
func (v *View) OpenShared(path string) (vfs.File, error) { return v.Open(path) }

// List implements vfs.FS.
func (v *View) List(string) ([]string, error) { return slices.Clone(v.names), nil }

// Lock implements vfs.FS. A view needs no lock, and must not keep a program from starting.
func (v *View) Lock(string, bool) (vfs.Lock, error) { return noLock{}, nil }

type noLock struct{}

func (noLock) Close() error   { return nil }
func (noLock) Discard() error { return nil }

// A memoryFile can only be read. The manifest is not held open, since the writer has to replace it.
type memoryFile struct {
	vfs.File
	data *bytes.Reader
}

func (f memoryFile) ReadAt(b []byte, offset int64) (int, error) { return f.data.ReadAt(b, offset) }
func (f memoryFile) Size() (int64, error)                       { return f.data.Size(), nil }
func (memoryFile) Close() error                                 { return nil }

// A sharedFS opens files without getting in the writer's way.
type sharedFS struct{ vfs.FS }

func (s sharedFS) Open(name string) (vfs.File, error) { return s.OpenShared(name) }
