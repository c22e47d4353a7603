package impl

import (
	"encoding/binary"
	"unsafe"
)

// Uint64 reads a uint64. Most fields end up here, and slicing the row costs twice the instructions.
//
// The cast is sound because d.at never falls below 0 and the index check covers the last of the 8 bytes.
func (d *Decoder) Uint64() uint64 {
	at := d.at
	d.at = at + 8
	_ = d.row[at+7]
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(d.row)), at))[:])
}
