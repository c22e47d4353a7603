package program

import (
	"os"
	"slices"
	"strings"
)

const executable = "/proc/self/exe" // still the running code after a deployment has replaced the file

// codeFiles returns the executable, and the libraries and plugins that it has loaded. The kernel appends
// " (deleted)" to the path of one that has been replaced since, so no other file is taken for it.
func codeFiles() (paths []string, known bool) {
	maps, err1 := os.ReadFile("/proc/self/maps")
	self, err2 := os.Readlink(executable)
	for line := range strings.Lines(string(maps)) {
		// A line has an address range, permissions such as r-xp, an offset, a device, an inode and a path.
		mapping, path, isFile := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if isFile && strings.Contains(mapping, "xp ") && "/"+path != self {
			paths = append(paths, "/"+path)
		}
	}
	slices.Sort(paths) // their addresses differ from run to run
	return append(slices.Compact(paths), executable), err1 == nil && err2 == nil
}
