//go:build !linux

package vfs

func (f osFile) Allocate(offset, length int64) error { return WriteZeros(f, offset, length) }
