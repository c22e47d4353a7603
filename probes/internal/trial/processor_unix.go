//go:build unix

package trial

import (
	"math"
	"syscall"
)

// ProcessorTime returns the nanoseconds that all of the process's threads have run. It is known on Unix only.
func ProcessorTime() float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		return math.NaN()
	}
	return float64(usage.Utime.Nano() + usage.Stime.Nano())
}
