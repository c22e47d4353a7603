//go:build !windows

package store

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// fileIdentity is a file's inode and the time at which that last changed, which no copy can set. It
// leaves out the device, whose number varies between mounts.
func fileIdentity(path string) string {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return ""
	}
	return fmt.Sprint(info.Ino, info.Ctim.Nano())
}
