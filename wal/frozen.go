package wal

import (
	"errors"
	"io"

	"github.com/worktable/worktable/wal/vfs"
)

// A Frozen file is a log file that another process may be writing, with the header and the length that it
// had at one moment. The close mark that the writer adds later would lie beyond that length.
type Frozen struct {
	vfs.File
	header []byte
	length int64
}

// Freeze notes an open log file's header, and then its length.
func Freeze(file vfs.File) (*Frozen, error) {
	f := &Frozen{File: file, header: make([]byte, fileHeaderSize)}
	n, err := file.ReadAt(f.header, 0)
	switch {
	case n == fileHeaderSize:
		f.length, err = file.Size()
	case errors.Is(err, io.EOF): // it is being created
		f.header, f.length, err = f.header[:n], int64(n), nil
	}
	return f, err
}

// Cut hides what follows a length.
func (f *Frozen) Cut(length int64) { f.length = length }

// Size implements vfs.File.
func (f *Frozen) Size() (int64, error) { return f.length, nil }

// ReadAt implements vfs.File. Space that the writer has given back since reads as zeros, as it did before.
func (f *Frozen) ReadAt(b []byte, offset int64) (int, error) {
	if offset >= f.length {
		return 0, io.EOF
	}
	within := b[:min(int64(len(b)), f.length-offset)]
	n, err := f.File.ReadAt(within, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, err
	}
	clear(within[n:])
	if offset < int64(len(f.header)) {
		copy(within, f.header[offset:])
	}
	if len(within) < len(b) {
		return len(within), io.EOF
	}
	return len(b), nil
}

// Prefix returns the files of a sound log that ends with the last whole commit that could be read. Unlike
// Read, it returns them beside an error too. closed reports whether they are known to be synced.
func (c Chain) Prefix(visit Visit) (files []File, closed bool, err error) {
	chain, _, err := c.replay(visit)
	if len(chain) == 0 {
		return nil, false, err
	}
	last := &chain[len(chain)-1]
	if last.Sealed { // the next file could not be read
		last.Sealed, last.Size = false, last.sealAt
	}
	return filesOf(chain), last.mark == last.Size, err
}
