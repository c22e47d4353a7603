//go:build !linux

package program

import (
	"os"
	"runtime/debug"
	"slices"
)

// codeFiles returns the executable. That is known to be all of the program only without cgo, which plugins
// and shared libraries need.
func codeFiles() (paths []string, known bool) {
	build, ok := debug.ReadBuildInfo()
	if !ok || !slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"}) {
		return nil, false
	}
	path, err := os.Executable()
	return []string{path}, err == nil
}
