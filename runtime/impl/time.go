package impl

import (
	"time"

	"github.com/worktable/worktable/persist/zones"
)

// Time writes the instant and zone of v.
func (e *Encoder) Time(v time.Time) {
	word := int32(zones.UTC)
	if !e.inKeys {
		var err error
		if word, err = zoneWord(v, e.fixZones); err != nil {
			e.err = err
		}
	}
	e.Int64(v.Unix())
	e.Uint32(uint32(v.Nanosecond()))
	e.Int32(word)
}

func zoneWord(v time.Time, fixZone bool) (int32, error) {
	if v.Location() == time.UTC {
		return zones.UTC, nil
	}
	return zones.Word(v, fixZone)
}

// Time reads a time.
func (d *Decoder) Time() time.Time {
	t := time.Unix(d.Int64(), int64(d.Uint32()))
	if word := d.Int32(); word != zones.UTC {
		return zones.In(t, word)
	}
	return t.UTC()
}

// ZoneNames is the wt.Codec of a *time.Location.
var ZoneNames zoneNames

type zoneNames struct{}

func (zoneNames) Append(dst []byte, zone *time.Location) ([]byte, error) {
	return append(dst, zones.Format(zone)...), nil
}

func (zoneNames) Decode(src []byte) (*time.Location, error) { return zones.Parse(string(src)) }
