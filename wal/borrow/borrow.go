// Package borrow views bytes as a string without copying them.
package borrow

import "unsafe"

// String returns b as a string. That is sound only while b does not change, so the string must be
// dropped before b is written again.
func String(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
