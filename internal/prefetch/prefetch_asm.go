//go:build amd64 || arm64

package prefetch

import "unsafe"

//go:noescape
func line(p unsafe.Pointer)

//go:noescape
func object(p unsafe.Pointer)

//go:noescape
func objects(pointers unsafe.Pointer, n int)

//go:noescape
func lines(p unsafe.Pointer, bytes int)

//go:noescape
func addresses(first *uintptr, n int)
