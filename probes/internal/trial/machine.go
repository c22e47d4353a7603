package trial

import (
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
)

// Machine describes the hardware and toolchain in one line. The processor's name and the memory size
// are known on Linux only.
func Machine() string {
	var parts []string
	if name := procField("/proc/cpuinfo", "model name"); name != "" {
		parts = append(parts, name)
	}
	parts = append(parts, fmt.Sprintf("%d cores", runtime.NumCPU()))
	if size, ok := procBytes("/proc/meminfo", "MemTotal"); ok {
		parts = append(parts, Bytes(size))
	}
	parts = append(parts, runtime.GOOS+"/"+runtime.GOARCH, runtime.Version())
	return "Machine: " + strings.Join(parts, ", ")
}

// Heap collects garbage and returns the bytes of the Go heap that are still in use.
func Heap() float64 {
	// The second cycle frees what pools and finalizers held through the first.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// Allocated returns how many objects and bytes the process has allocated so far.
func Allocated() (objects, bytes float64) {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.Mallocs), float64(stats.TotalAlloc)
}

// Resident returns the physical memory that the process holds. It is known on Linux only.
func Resident() (bytes float64, ok bool) { return procBytes("/proc/self/status", "VmRSS") }

// PeakResident returns the most physical memory that the process has held. It is known on Linux only.
func PeakResident() (bytes float64, ok bool) { return procBytes("/proc/self/status", "VmHWM") }

func procBytes(path, name string) (float64, bool) {
	kibibytes, err := strconv.ParseFloat(strings.TrimSuffix(procField(path, name), " kB"), 64)
	return kibibytes * 1024, err == nil
}

// procField returns the value of the first "name: value" line of a file, or "" if there is none.
func procField(path, name string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		return ""
	}
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
