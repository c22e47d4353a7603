package vfs

import (
	"errors"
	"io/fs"
	"syscall"
)

// Sync is fdatasync, which leaves out the timestamps and so spares an overwrite the journal commit.
// Other systems use os.File.Sync: F_FULLFSYNC on macOS, FlushFileBuffers on Windows.
func (f osFile) Sync() error {
	conn, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var syncErr error
	err = conn.Control(func(fd uintptr) {
		syncErr = syscall.Fdatasync(int(fd))
		for errors.Is(syncErr, syscall.EINTR) {
			syncErr = syscall.Fdatasync(int(fd))
		}
	})
	if err = errors.Join(err, syncErr); err != nil {
		return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
	}
	return nil
}
