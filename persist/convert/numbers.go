package convert

import (
	"math"

	"github.com/worktable/worktable/persist/rowcodec"
	"github.com/worktable/worktable/persist/schema"
)

// widens reports whether every number of one kind is exactly a number of another.
func widens(from, to schema.Kind) bool {
	integer := from.Signed() || from.Unsigned()
	switch {
	case to.Size() <= from.Size():
		return false
	case to == schema.Float64:
		return integer || from == schema.Float32
	case to == schema.Float32 || to.Signed():
		return integer
	default:
		return to.Unsigned() && from.Unsigned()
	}
}

// widened returns the bits of the number that data starts with, in a wider kind.
func widened(from, to schema.Kind, data string) uint64 {
	n := int64(rowcodec.LittleEndian(data, from.Size())) // from is at most 32 bits wide
	if from.Signed() {
		n = rowcodec.SignedOf(data, from.Size())
	}
	switch {
	case from == schema.Float32:
		return math.Float64bits(float64(math.Float32frombits(uint32(n))))
	case to == schema.Float64:
		return math.Float64bits(float64(n))
	case to == schema.Float32:
		return uint64(math.Float32bits(float32(n)))
	default:
		return uint64(n)
	}
}

// narrowed returns the bits of the number that data starts with, in a kind that widens to its own, and
// whether it is still the same number.
func narrowed(from, to schema.Kind, data string) (bits uint64, fits bool) {
	bits = rowcodec.LittleEndian(data, from.Size())
	n := int64(bits)
	switch {
	case from.Signed():
		n = rowcodec.SignedOf(data, from.Size())
	case from == schema.Float32, from == schema.Float64:
		f := math.Float64frombits(bits)
		if from == schema.Float32 {
			f = float64(math.Float32frombits(uint32(bits)))
		}
		if to == schema.Float32 {
			return uint64(math.Float32bits(float32(f))), float64(float32(f)) == f || math.IsNaN(f)
		}
		if f != math.Trunc(f) || math.Abs(f) > math.MaxUint32 {
			return 0, false
		}
		n = int64(f)
	case n < 0:
		return 0, false
	}
	width := 8 * to.Size() // at most 32
	if to.Signed() {
		return uint64(n), -1<<(width-1) <= n && n < 1<<(width-1)
	}
	return uint64(n), 0 <= n && n < 1<<width
}
