// Package borrow views bytes as a string without copying them.
package borrow

import "unsafe"

// String returns b as a string. That is sound only while b does not change, so the string must be
// dropped before b is written again.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// At is unsafe.String without its checks, for the short paths on which they are a tenth of the instructions.
// The caller must know that length bytes of one allocation start at p.
func At(p unsafe.Pointer, length int) string {
	return *(*string)(unsafe.Pointer(&stringHeader{p, length}))
}

// stringHeader is the layout of a string, as reflect.StringHeader documents it.
type stringHeader struct {
	data   unsafe.Pointer
	length int
}
