package vfs

import (
	"errors"
	"io/fs"
	"syscall"
)

// Sync is fdatasync, which leaves out the timestamps and so spares an overwrite the journal commit.
// Other systems use os.File.Sync: F_FULLFSYNC on macOS, FlushFileBuffers on Windows.
func (f osFile) Sync() error { return f.call("sync", syscall.Fdatasync) }

// Allocate is fallocate, which writes nothing. Not every file system has it.
func (f osFile) Allocate(offset, length int64) error {
	err := f.call("allocate", func(fd int) error { return syscall.Fallocate(fd, 0, offset, length) })
	if errors.Is(err, errors.ErrUnsupported) {
		return WriteZeros(f, offset, length)
	}
	return err
}

// call makes a system call that package os lacks, again if a signal interrupts it.
func (f osFile) call(op string, do func(fd int) error) error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var callErr error
	err = conn.Control(func(fd uintptr) {
		callErr = do(int(fd))
		for errors.Is(callErr, syscall.EINTR) {
			callErr = do(int(fd))
		}
	})
	if err = errors.Join(err, callErr); err != nil {
		return &fs.PathError{Op: op, Path: f.Name(), Err: err}
	}
	return nil
}
