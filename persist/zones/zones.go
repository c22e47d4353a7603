// Package zones turns the zone of a time into the 32-bit word that a row keeps it in, and back.
//
//	math.MinInt32                                 time.UTC
//	fixedMark + offset                            a fixed zone
//	namedMark + number<<offsetBits + reach+offset the zone with that number in names.txt
//	any other offset                              time.Local if it has that offset then, or else a fixed zone
//
// Offsets are in seconds. The marks lie some 50 years from zero, where no real offset does.
package zones

import (
	"fmt"
	"math"
	"time"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// UTC is the word for time.UTC, as distinct from a zone that happens to have offset zero.
const UTC = schema.UTCOffset

const (
	offsetBits = 18
	reach      = 1 << (offsetBits - 1) // every real offset is nearer to zero
	fixedMark  = 0x5A00_0000
	namedMark  = 0x6000_0000
)

// Word returns the word for the zone of t. If shared, the word is for other machines too, so time.Local
// counts as a fixed zone. The error is an ErrTooLarge.
func Word(t time.Time, shared bool) (int32, error) {
	zone := t.Location()
	if zone == time.UTC {
		return UTC, nil
	}
	_, offset := t.Zone()
	switch {
	case offset < -reach || offset >= reach:
		if offset <= UTC || offset > math.MaxInt32 || Offset(int32(offset)) != offset {
			return 0, fmt.Errorf("%w: a zone offset of %d seconds", errs.ErrTooLarge, offset)
		}
		return int32(offset), nil
	case zone == time.Local && !shared:
		return int32(offset), nil
	case zone != time.Local && !isAbbreviation(t):
		if word, ok := Named(zone.String(), offset); ok {
			return word, nil
		}
	}
	return int32(fixedMark + offset), nil
}

// isAbbreviation reports whether t is in a fixed zone that shares its name with one that has summer time.
func isAbbreviation(t time.Time) bool {
	switch t.Location().String() {
	case "CET", "EET", "MET", "WET":
		start, end := t.ZoneBounds()
		return start.IsZero() && end.IsZero()
	}
	return false
}

// Named returns the word for an offset in the zone with an IANA name, if there is such a zone.
func Named(name string, offset int) (word int32, ok bool) {
	if name == "" || offset < -reach || offset >= reach {
		return 0, false
	}
	number, ok := numbers()[name]
	return int32(namedMark + number<<offsetBits + reach + offset), ok
}

// split returns what a word holds. The number is negative unless the zone has a name.
func split(word int32) (number, offset int) {
	switch w := int(word); {
	case w == UTC:
		return -1, 0
	case w >= namedMark && w < namedMark+maxZones<<offsetBits:
		return (w - namedMark) >> offsetBits, w&(1<<offsetBits-1) - reach
	case w >= fixedMark-reach && w <= fixedMark+reach:
		return -1, w - fixedMark
	}
	return -1, int(word)
}

// Offset returns the seconds east of UTC that a word stands for.
func Offset(word int32) int {
	_, offset := split(word)
	return offset
}

// Name returns the IANA name of a word's zone, or "".
func Name(word int32) string {
	number, _ := split(word)
	return nameOf(number)
}

// In returns t in the zone of a word. The offset is always the stored one: if this machine lacks the zone, or
// has other rules for it, the result is in a fixed zone of that name, and so gives the same word again.
func In(t time.Time, word int32) time.Time {
	if word == UTC {
		return t.UTC()
	}
	number, offset := split(word)
	name, zone := nameOf(number), time.Local
	if name != "" {
		zone = load(number)
	} else if offset != int(word) {
		zone = nil
	}
	if zone != nil {
		t = t.In(zone)
		if _, has := t.Zone(); has == offset {
			return t
		}
	}
	return t.In(time.FixedZone(name, offset))
}
