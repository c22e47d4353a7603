package impl

import (
	"encoding/binary"
	"unsafe"
)

// This file has the reads that most fields end up in. Slicing the row would cost twice the instructions.

// loadWord reads 8 bytes. The cast is sound because at is never below 0, and the index check covers the last
// of them.
func loadWord(row string, at int) uint64 {
	_ = row[at+7]
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(row)), at))[:])
}

// Uint64 reads a uint64.
func (d *Decoder) Uint64() uint64 {
	at := d.at
	d.at = at + 8
	return loadWord(d.row, at)
}

// WordAt reads the integer of 8 bytes at a position in a row.
func WordAt[T ~int | ~int64 | ~uint | ~uint64 | ~uintptr](into *T, row string, at int) {
	*into = T(loadWord(row, at))
}

// StrAt reads the string at a position in a row, and returns the position after it. It reads the length
// as uvarint does.
func StrAt[T ~string](into *T, row string, at int) (end int) {
	b := int(row[at])
	n := b
	for shift := uint(7); b >= 0x80; shift += 7 {
		at++
		b = int(row[at])
		n += (b - 1) << shift
	}
	end = at + 1 + n
	*into = T(row[at+1 : end])
	return end
}

// SkipStr is StrAt for a string that is not wanted.
func SkipStr(row string, at int) (end int) {
	if size := int(row[at]); size < 0x80 {
		return at + 1 + size
	}
	return skipLongStr(row, at)
}

//go:noinline
func skipLongStr(row string, at int) int { return StrAt(new(string), row, at) }
