package impl

import (
	"encoding/binary"
	"unsafe"
)

// This file has the read that most fields end up in. Slicing the row would cost twice the instructions.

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
