package history

import (
	"sync/atomic"
	"time"
)

// Revisions is where the numbering of a table's commits stands.
//
// Revisions rise by one, except after some may have been given and then lost: by a restore, a salvage,
// a crash before a sync, a dropped table, or the end of a table in memory. The table then goes on above
// NewFloor. A consumer that comes back with a lost revision is either ahead of the table or among the
// revisions that a commit skipped, and is refused in both cases.
type Revisions struct {
	// Revision is that of the last commit.
	Revision uint64 `json:"revision,omitzero"`
	// Floor is above every revision that was lost.
	Floor uint64 `json:"floor,omitzero"`
	// Horizon is the oldest revision from which a consumer may resume, however much history is kept. What
	// it knew at an older one is no longer true, as after a migration. The table is at this revision at least.
	Horizon uint64 `json:"horizon,omitzero"`
	// Earliest is the oldest revision that undoing the history can lead back to. That can cross a migration
	// of values, since the history is migrated too, but not one of primary keys, which may merge two rows.
	Earliest uint64 `json:"earliest,omitzero"`
}

// Present returns the revision that the table is at.
func (r Revisions) Present() uint64 { return max(r.Revision, r.Horizon) }

// Next returns the revision of the next commit.
func (r Revisions) Next() uint64 { return max(r.Present(), r.Floor) + 1 }

const (
	// floorTick is shorter than a commit takes, so revisions never overtake the clock. With floorEpoch,
	// the start of 2020, it keeps them exact as JSON numbers, below 2^53, until 2048.
	floorTick  = 100 * time.Nanosecond
	floorEpoch = 1577836800
	// floorStep keeps the floors of one process apart where the clock is coarse or stands still.
	floorStep = 1 << 16
	// leastFloor is for a clock before the epoch, such as that of testing/synctest.
	leastFloor = 1 << 32
)

var lastFloor atomic.Int64

// NewFloor returns a number above all revisions that have been given so far, by any process. It takes
// that from the clock, since the record of those revisions is what has been lost.
func NewFloor() uint64 {
	now := int64(FloorAt(time.Now()))
	for {
		last := lastFloor.Load()
		if floor := max(now, last+floorStep, leastFloor); lastFloor.CompareAndSwap(last, floor) {
			return uint64(floor)
		}
	}
}

// FloorAt returns a number above the revisions that were given before a time. It is for processes that must agree.
func FloorAt(t time.Time) uint64 { return uint64(max(t.Sub(time.Unix(floorEpoch, 0)), 0) / floorTick) }
