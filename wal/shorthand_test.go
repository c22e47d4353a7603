package wal

import "github.com/worktable/worktable/wal/vfs"

// These are the methods of a Chain whose salt the test does not care about.

func Create(fsys vfs.FS, dir string, at Position) error {
	return Chain{FS: fsys, Dir: dir, From: at, Salt: NewSalt()}.Create()
}

func Open(fsys vfs.FS, dir string, from Position, opts Options, visit Visit) (*Log, error) {
	return Chain{FS: fsys, Dir: dir, From: from}.Open(opts, visit)
}

func Read(fsys vfs.FS, dir string, from Position, visit Visit) ([]File, error) {
	return Chain{FS: fsys, Dir: dir, From: from}.Read(visit)
}

func ReadFile(fsys vfs.FS, dir string, f File, visit Visit) error {
	return Chain{FS: fsys, Dir: dir, From: Position{f.Number, f.After}}.ReadFiles([]File{f}, visit)
}

func Salvage(fsys vfs.FS, dir string, from Position, visit Visit) (damage []error, err error) {
	return Chain{FS: fsys, Dir: dir, From: from}.Salvage(visit)
}
