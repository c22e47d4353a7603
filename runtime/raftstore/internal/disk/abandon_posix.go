//go:build !windows

package disk

import (
	"os"

	"golang.org/x/sys/unix"
)

// abandon lets go of a file that bbolt has opened. Closing it is not enough, since bbolt's mapping keeps the lock.
func abandon(file *os.File) {
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // the damage is the error to report
	_ = file.Close()
}
