package layout

import "slices"

// A small part is merged with those after it once together they are mergeFactor times its size.
const (
	mergeFactor = 16
	smallPart   = MaxPart / mergeFactor
)

// Extend returns the parts of a file that has grown to size: those that stay, then some to upload.
//
// Most calls add just the new bytes. Merging keeps the small parts at the end to a number that is
// logarithmic in their bytes, at the price of sending each byte again a logarithmic number of times.
func Extend(parts []Part, size int64) []Part {
	for len(parts) > 0 && !parts[len(parts)-1].Uploaded() {
		parts = parts[:len(parts)-1]
	}
	keep, covered := len(parts), Length(parts)
	if covered < size {
		for i, start := keep-1, covered; i >= 0 && parts[i].Size < smallPart; i-- {
			start -= parts[i].Size
			if size-start >= mergeFactor*parts[i].Size {
				keep, covered = i, start
			}
		}
	}
	parts = slices.Clone(parts[:keep])
	for ; covered < size; covered += MaxPart {
		parts = append(parts, Part{Size: min(size-covered, MaxPart)})
	}
	return parts
}
