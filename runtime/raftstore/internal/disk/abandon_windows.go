package disk

import (
	"math"
	"os"

	"golang.org/x/sys/windows"
)

// abandon lets go of a file that bbolt has opened, and of the last byte, which is what bbolt locks.
func abandon(file *os.File) {
	last := windows.Overlapped{Offset: math.MaxUint32, OffsetHigh: math.MaxUint32}
	_ = windows.UnlockFileEx(windows.Handle(file.Fd()), 0, 1, 0, &last) // the damage is the error to report
	_ = file.Close()
}
