//go:build !linux

package arena

func adviseHugePages(_, _ uintptr) {}
