package zones

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // for machines without zones
)

func mustLoad(t *testing.T, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func inBerlin(t *testing.T) {
	local := time.Local
	time.Local = mustLoad(t, "Europe/Berlin")
	t.Cleanup(func() { time.Local = local })
}

var winter = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestZoneWithTheLocalOffsetDoesNotComeBackLocal(t *testing.T) {
	inBerlin(t)
	for _, zone := range []*time.Location{
		mustLoad(t, "Africa/Lagos"), mustLoad(t, "CET"), mustLoad(t, "Etc/GMT-1"), time.Local, time.UTC,
		time.FixedZone("", 3600), time.FixedZone("CET", 3600), time.FixedZone("Europe/Berlin", 0), time.FixedZone("", math.MaxInt32),
	} {
		written := winter.In(zone)
		word, err := Word(written, false)
		got := In(winter, word)
		if again, _ := Word(got, false); err != nil || again != word || (got.Location() == time.Local) != (zone == time.Local) {
			t.Errorf("%v came back as %v, %v", written, got, err)
		}
		if got, want := got.AddDate(0, 6, 0).Format(time.RFC3339), written.AddDate(0, 6, 0).Format(time.RFC3339); got != want {
			t.Errorf("in %v, summer is %s, want %s", zone, got, want)
		}
	}
}

func TestWordsOfFormats1And2ReadAsBefore(t *testing.T) {
	inBerlin(t)
	for word, want := range map[int32]string{
		math.MinInt32: "12:00 UTC", 3600: "13:00 CET", 7200: "14:00 +0200", 0: "12:00 +0000", 0x5A00_0000 + 3600: "13:00 +0100",
	} {
		if got := In(winter, word).Format("15:04 MST"); got != want {
			t.Errorf("%#x gives %s, want %s", word, got, want)
		}
	}
}

func TestSharedWordIsNeverLocal(t *testing.T) {
	inBerlin(t)
	if word, err := Word(winter.Local(), true); err != nil || In(winter, word).Format("15:04 MST") != "13:00 +0100" {
		t.Errorf("got %v, %v", In(winter, word), err)
	}
}

func TestOffsetThatLooksLikeAMarkIsRefused(t *testing.T) {
	for _, offset := range []int{fixedMark, namedMark + 5, math.MinInt32} {
		if word, err := Word(winter.In(time.FixedZone("", offset)), false); err == nil {
			t.Errorf("%#x became %#x", offset, word)
		}
	}
}

// Stored rows refer to the names by line.
func TestListOnlyGrows(t *testing.T) {
	const released, digest = 597, "9c91fcf0a6b2f614"
	if got := fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(names()[:released], "\n")))); got != digest || len(names()) > maxZones {
		t.Errorf("the list has %d names, and starts with the digest %s", len(names()), got)
	}
}
