package layout

import (
	"testing"
	"time"
)

func TestPointsSpanTheHistoryWithGapsInProportionToTheirAge(t *testing.T) {
	const step, history = 5 * time.Second, 24 * time.Hour
	var points []Point
	now := time.Unix(1e9, 0)
	for range 30 * time.Hour / step {
		points = Thin(append(points, Point{Time: now}), now.Add(step), now.Add(step), history)
		now = now.Add(step)
	}
	if age := now.Sub(points[0].Time); len(points) > MaxPoints || age < history || now.Sub(points[1].Time) >= history {
		t.Fatalf("%d points reach back %v", len(points), age)
	}
	for i, p := range points[1:] {
		if gap, age := p.Time.Sub(points[i].Time), now.Sub(p.Time); gap > max(step, age/6) {
			t.Errorf("a gap of %v ends %v ago", gap, age)
		}
	}
	if kept := Thin(points, now, now, -1); len(kept) != 0 {
		t.Errorf("without history %d points are kept", len(kept))
	}
}
