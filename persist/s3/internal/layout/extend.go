package layout

import "slices"

// A small part is merged with those after it once together they are mergeFactor times its size.
const (
	mergeFactor = 16
	smallPart   = MaxPart / mergeFactor
)

// Unmerged returns those of a file's parts that stay as they are when it has grown to size. Extend then
// covers the others together with the new bytes.
//
// Most calls keep all. Merging holds the small parts at the end to a number that is logarithmic in their
// bytes, at the price of sending each byte again a logarithmic number of times.
func Unmerged(parts []Part, size int64) []Part {
	parts = withoutPending(parts)
	keep, start := len(parts), Length(parts)
	if start == size {
		return parts
	}
	for i := keep - 1; i >= 0 && parts[i].Size < smallPart; i-- {
		start -= parts[i].Size
		if size-start >= mergeFactor*parts[i].Size {
			keep = i
		}
	}
	return parts[:keep]
}

// Extend returns the parts of a file that has grown to size: those given, then some to upload.
func Extend(parts []Part, size int64) []Part {
	parts = slices.Clone(withoutPending(parts))
	for covered := Length(parts); covered < size; covered += MaxPart {
		parts = append(parts, Part{Size: min(size-covered, MaxPart)})
	}
	return parts
}

func withoutPending(parts []Part) []Part {
	for len(parts) > 0 && !parts[len(parts)-1].Uploaded() {
		parts = parts[:len(parts)-1]
	}
	return parts
}
