package zones

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Format returns the text that a *time.Location is stored as: its name, or for a fixed zone its offset in
// seconds and then any name, as in "+3600 CET".
func Format(zone *time.Location) string {
	if zone == time.Local {
		return "Local"
	}
	t := time.Unix(0, 0).In(zone)
	start, end := t.ZoneBounds()
	if name, offset := t.Zone(); zone != time.UTC && start.IsZero() && end.IsZero() && name == zone.String() {
		return strings.TrimSuffix(fmt.Sprintf("%+d %s", offset, name), " ")
	}
	return zone.String()
}

// Parse is the inverse of Format.
func Parse(text string) (*time.Location, error) {
	seconds, name, _ := strings.Cut(text, " ")
	if offset, err := strconv.Atoi(seconds); err == nil {
		return time.FixedZone(name, offset), nil
	}
	if number, listed := numbers()[text]; listed && load(number) != nil {
		return load(number), nil
	}
	return time.LoadLocation(text)
}
