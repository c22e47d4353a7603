//go:build !amd64 && !arm64

package prefetch

import "unsafe"

func line(unsafe.Pointer) {}

func object(unsafe.Pointer) {}

func objects(unsafe.Pointer, int) {}

func lines(unsafe.Pointer, int) {}

func addresses(*uintptr, int) {}
