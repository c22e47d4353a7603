package impl

import (
	"fmt"
	"math"
	"time"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/persist/zoneoffset"
	"github.com/worktable/worktable/wal/errs"
)

// Time writes the instant and offset of v.
func (e *Encoder) Time(v time.Time) {
	offset := schema.UTCOffset
	if v.Location() != time.UTC && !e.inKeys {
		_, offset = v.Zone()
		_, looksMarked := zoneoffset.Read(offset)
		if looksMarked || offset <= schema.UTCOffset || offset > math.MaxInt32 {
			e.err = fmt.Errorf("%w: a zone offset of %d seconds", errs.ErrTooLarge, offset)
		}
		if e.fixZones {
			offset = zoneoffset.Fix(offset)
		}
	}
	e.Int64(v.Unix())
	e.Uint32(uint32(v.Nanosecond()))
	e.Int32(int32(offset))
}

// Time reads a time. UTC stays UTC, the offset that Local has at that instant gives Local, and any
// other offset gives a fixed zone. A replicated table never gives Local.
func (d *Decoder) Time() time.Time {
	t := time.Unix(d.Int64(), int64(d.Uint32()))
	stored := int(d.Int32())
	if stored == schema.UTCOffset {
		return t.UTC()
	}
	offset, fixed := zoneoffset.Read(stored)
	if _, local := t.Zone(); local == offset && !fixed {
		return t
	}
	return t.In(time.FixedZone("", offset))
}
