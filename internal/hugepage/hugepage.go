// Package hugepage allocates large arrays that are read at random. On Linux it asks for huge pages
// under them, which spares most reads a miss in the processor's address cache.
package hugepage

import "unsafe"

// worthAdvice is the size in bytes from which an array gets huge pages.
const worthAdvice = 512 << 10

// Words returns n zeroed words of ordinary Go memory, which the garbage collector does not scan.
// Any advice to the kernel is withdrawn once they have been collected.
func Words[T uint32 | uint64](n int) []T {
	words := make([]T, n)
	if size := uintptr(n) * unsafe.Sizeof(T(0)); size >= worthAdvice {
		// The pointer only names the allocation: nothing is read or written through it.
		advise((*byte)(unsafe.Pointer(&words[0])), size)
	}
	return words
}
