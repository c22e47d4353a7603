// Package zoneoffset marks the stored offset of a time as fixed: such a time reads back in a fixed zone
// even where time.Local has that offset.
//
// Replicated tables store their times so, since a time in Local follows the rules of its machine's
// zone. The mark is in the row because generated code gives its decoder nothing but the row.
package zoneoffset

// A marked offset is moved by mark, to some 48 years, where no real one lies. Every real one is within
// reach of zero, so a time whose offset is further out is never in Local and needs no mark.
const (
	mark  = 0x5A00_0000
	reach = 1 << 17
)

// Fix returns the stored form of an offset, in seconds, that is to stay fixed.
func Fix(offset int) (stored int) {
	if offset < -reach || offset > reach {
		return offset
	}
	return offset + mark
}

// Read returns the offset that a stored one stands for.
func Read(stored int) (offset int, fixed bool) {
	if stored < mark-reach || stored > mark+reach {
		return stored, false
	}
	return stored - mark, true
}
