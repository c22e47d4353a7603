package format

import (
	"cmp"
	"errors"
	"sync"

	"github.com/worktable/worktable/wal/vfs"
)

const (
	writeBytes = 256 << 10
	// SyncBytes bounds the unsynced data that a sync of the log can find itself queued behind.
	SyncBytes = 4 << 20
)

var buffers = sync.Pool{New: func() any { return new([writeBytes]byte) }}

// An Appender writes a file front to back, and syncs it every 4 MiB. It keeps its first error.
type Appender struct {
	dir      Dir
	file     vfs.File
	buf      []byte // goes at offset
	offset   int64
	unsynced int
	syncing  chan error // not nil while a sync runs aside
	err      error
}

// Create starts a file, replacing any of that name.
func (d Dir) Create(name string) (*Appender, error) {
	file, err := d.FS.Create(d.Join(name))
	if err != nil {
		return nil, err
	}
	return d.appendAt(file, 0), nil
}

func (d Dir) appendAt(file vfs.File, offset int64) *Appender {
	return &Appender{dir: d, file: file, offset: offset, buf: buffers.Get().(*[writeBytes]byte)[:0]}
}

// Size returns the offset of the next byte.
func (a *Appender) Size() int64 { return a.offset + int64(len(a.buf)) }

func (a *Appender) Write(b []byte) (int, error) {
	for rest := b; len(rest) > 0 && a.err == nil; {
		n := min(len(rest), writeBytes-len(a.buf))
		a.buf, rest = append(a.buf, rest[:n]...), rest[n:]
		if len(a.buf) == writeBytes {
			a.flush()
		}
	}
	if a.err != nil {
		return 0, a.err
	}
	return len(b), nil
}

func (a *Appender) flush() {
	a.writeAt(a.buf, a.offset)
	a.offset, a.buf = a.Size(), a.buf[:0]
	switch {
	case a.unsynced < SyncBytes:
	case a.dir.SyncsAside:
		a.startSync()
	default:
		a.sync()
	}
}

func (a *Appender) startSync() {
	a.awaitSync()
	if a.err == nil {
		file, result := a.file, make(chan error, 1)
		go func() { result <- file.Sync() }()
		a.syncing, a.unsynced = result, 0
	}
}

func (a *Appender) awaitSync() {
	if a.syncing != nil {
		a.err, a.syncing = cmp.Or(a.err, <-a.syncing), nil
	}
}

func (a *Appender) writeAt(b []byte, offset int64) {
	if a.err == nil && len(b) > 0 {
		var n int
		n, a.err = a.file.WriteAt(b, offset)
		a.unsynced += n
		a.dir.count(n)
	}
}

// patch replaces the first bytes of a file that was started with Create.
func (a *Appender) patch(header []byte) {
	if a.offset == 0 {
		copy(a.buf, header)
	} else {
		a.writeAt(header, 0)
	}
}

func (a *Appender) sync() {
	a.awaitSync()
	if a.err == nil && a.unsynced > 0 {
		a.err, a.unsynced = a.file.Sync(), 0
	}
}

// Finish makes the bytes durable, though not the name, and closes the file.
func (a *Appender) Finish() error {
	a.flush()
	a.sync()
	return errors.Join(a.err, a.close())
}

func (a *Appender) close() error {
	a.awaitSync()
	buffers.Put((*[writeBytes]byte)(a.buf[:writeBytes]))
	file := a.file
	a.file, a.buf = nil, nil
	return file.Close()
}

// Abandon closes the file unless it is finished. What was written stays, as a leftover.
func (a *Appender) Abandon() {
	if a.file != nil {
		_ = a.close()
	}
}
