//go:build !unix

package trial

import "math"

// ProcessorTime is known on Unix only.
func ProcessorTime() float64 { return math.NaN() }
