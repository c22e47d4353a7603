// Package prefetch asks the processor to start loading memory that is about to be read. Unlike a load, a
// prefetch holds up nothing while it waits, and it is harmless at any address, nil included.
//
// Go has no such instruction, so this is assembly on amd64 and arm64, and does nothing elsewhere.
package prefetch

import "unsafe"

// Object fetches the first two cache lines of what p points to.
func Object[T any](p *T) { object(unsafe.Pointer(p)) }

// Line fetches the one cache line that p points into.
func Line[T any](p *T) { line(unsafe.Pointer(p)) }

// AddressOf returns a pointer as Addresses takes it.
func AddressOf[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// Addresses fetches the cache line of each. A prefetch does wait for its page to be found, and these waits overlap.
func Addresses(all []uintptr) { addresses(unsafe.SliceData(all), len(all)) }

// Text is Object for the bytes of a string.
func Text(s string) { Object(unsafe.StringData(s)) }

// Objects is Object for each of the pointers.
func Objects[T any](pointers []*T) {
	objects(unsafe.Pointer(unsafe.SliceData(pointers)), len(pointers))
}

const (
	lineBytes = 64
	// LongText is the length from which a string has at least two lines more than Text fetches.
	LongText = 4 * lineBytes
	// mostBytes bounds what is fetched of one string, whose reader may skip most of it.
	mostBytes = 32 * lineBytes
)

// Whole fetches all of a string, or the start of a very long one.
func Whole(s string) { lines(unsafe.Pointer(unsafe.StringData(s)), min(len(s), mostBytes)) }
