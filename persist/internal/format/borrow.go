package format

import "unsafe"

// Borrow returns b as a string without copying it, which spares an allocation for each row and key
// that is read. It is sound as long as the string is dropped before b changes: whatever hands one
// out says how long it is good for, and whoever needs it longer copies it.
func Borrow(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
