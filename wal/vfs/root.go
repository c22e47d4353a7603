package vfs

import "io"

// A Root is a file system that holds on to one directory. It takes the paths that the directory and
// its files had when it was opened, whatever becomes of that path. A file's Sync fails once the file
// is no longer in the directory under its name.
type Root interface {
	FS
	io.Closer
	// Lacks reports whether a file is known to be gone. It needs no free file descriptor.
	Lacks(name string) bool
}

// OpenRoot holds on to a directory, if fsys has a method OpenRoot(dir string) (Root, error), as OS
// does. Any other file system goes on working by path.
func OpenRoot(fsys FS, dir string) (Root, error) {
	if rooter, ok := fsys.(interface{ OpenRoot(string) (Root, error) }); ok {
		return rooter.OpenRoot(dir)
	}
	return byPath{fsys}, nil
}

type byPath struct{ FS }

func (byPath) Close() error      { return nil }
func (byPath) Lacks(string) bool { return false }
