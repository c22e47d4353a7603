package simfs

import (
	"cmp"
	"io"
	"io/fs"
	"slices"
)

// file is an open file or a held lock.
type file struct {
	fs       *FS
	node     *node
	name     string
	writable bool
	shared   bool // it is not among its node's handles
	lock     bool
	closed   bool
}

func (f *file) check(write bool, offset int64) error {
	switch {
	case f.closed:
		return fs.ErrClosed
	case write && !f.writable:
		return fs.ErrPermission
	case offset < 0:
		return fs.ErrInvalid
	}
	return nil
}

func (f *file) ReadAt(b []byte, offset int64) (n int, err error) {
	err = f.fs.step(Read, f.name, func() error {
		err := f.check(false, offset)
		if err == nil && offset < int64(len(f.node.data)) {
			n = copy(b, f.node.data[offset:])
		}
		return err
	}, nil)
	if err == nil && n < len(b) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(b []byte, offset int64) (n int, err error) {
	store := func(b []byte) error {
		err := cmp.Or(f.check(true, offset), f.fs.checkRoom(f.node, offset+int64(len(b))))
		if err == nil && len(b) > 0 {
			f.node.edit(edit{offset: int(offset), data: slices.Clone(b)})
			n = len(b)
		}
		return err
	}
	err = f.fs.step(Write, f.name, func() error { return store(b) }, func() { _ = store(b[:len(b)/2]) })
	return n, err
}

func (f *file) Allocate(offset, length int64) error {
	return f.fs.step(Allocate, f.name, func() error {
		err := cmp.Or(f.check(true, offset), f.fs.checkRoom(f.node, offset+length))
		if err == nil && offset+length > int64(len(f.node.data)) {
			f.node.edit(edit{offset: int(offset + length), truncate: true})
		}
		return err
	}, nil)
}

func (f *file) Truncate(size int64) error {
	return f.fs.step(Truncate, f.name, func() error {
		err := f.check(true, size)
		if err == nil {
			f.node.edit(edit{offset: int(size), truncate: true})
		}
		return err
	}, nil)
}

// Sync needs a file that is open for writing or shared, as on Windows.
func (f *file) Sync() error {
	n := f.node
	return f.fs.step(Sync, f.name, func() error {
		if err := f.check(!f.shared, 0); err != nil {
			return err
		}
		for _, e := range n.edits {
			n.stored = e.apply(n.stored)
		}
		n.edits = nil
		return nil
	}, func() {
		for _, e := range n.edits {
			if e.truncate {
				n.stored = e.apply(n.stored)
			} else {
				n.stored = e.applySome(n.stored, f.fs.rng)
			}
		}
		n.stored, n.edits = resize(n.stored, len(n.data)), nil
	})
}

func (f *file) Size() (int64, error) {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	return int64(len(f.node.data)), f.check(false, 0)
}

func (f *file) Close() error {
	f.fs.mu.Lock()
	defer f.fs.mu.Unlock()
	if f.closed {
		return &fs.PathError{Op: "close", Path: f.name, Err: fs.ErrClosed}
	}
	f.closed = true
	if !f.shared {
		f.node.handles--
	}
	f.fs.open--
	if f.lock {
		f.node.locks--
		f.node.lockedForWrite = false
	}
	return nil
}
