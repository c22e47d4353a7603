package store

import (
	"fmt"
	"os"
	"syscall"
)

// fileIdentity is the time at which a file was created, which is new in a copy.
func fileIdentity(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}
