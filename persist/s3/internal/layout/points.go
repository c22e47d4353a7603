package layout

import (
	"slices"
	"time"
)

// MaxPoints bounds the manifest, and the objects that a clean-up reads.
const MaxPoints = 128

// A Point is an earlier copy that can still be restored.
type Point struct {
	Time   time.Time `json:"time"`
	Event  uint64    `json:"event"`
	Object Part      `json:"object"` // has that copy's manifest, without its own points
}

// Thin returns the points to keep, given that the copy after the last of them is from next.
//
// It keeps the newest one that is older than history, since that is the state at the start of the
// span. Past MaxPoints it drops the one whose loss leaves the shortest gap for its age, so that gaps
// grow in proportion to their age.
func Thin(points []Point, next, now time.Time, history time.Duration) []Point {
	after := func(i int) time.Time {
		if i+1 < len(points) {
			return points[i+1].Time
		}
		return next
	}
	for len(points) > 0 && (history < 0 || now.Sub(after(0)) >= history) {
		points = points[1:]
	}
	points = slices.Clone(points)
	for len(points) > MaxPoints {
		gap := func(i int) float64 {
			return after(i).Sub(points[i-1].Time).Seconds() / now.Sub(points[i].Time).Abs().Seconds()
		}
		least := 1
		for i := 2; i < len(points); i++ {
			if gap(i) < gap(least) {
				least = i
			}
		}
		points = slices.Delete(points, least, least+1)
	}
	return points
}
