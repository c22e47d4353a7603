package keyplan

import (
	"errors"
	"time"

	backends "github.com/worktable/worktable/persist/index"
)

// checkExpiry makes sure that an index with Expire has one entry a row, in the order that they fall due.
func (x *IndexPlan) checkExpiry() error {
	if x.ExpireAfter < 0 || x.ExpireAfter > 0 && !x.Expire {
		return errors.New("its time to expire is negative or unused")
	}
	f := &x.parts[0]
	if x.Expire && (len(x.parts) > 1 || f.class != timeKey || f.desc || x.Multi || !backends.Named(string(x.Backend)).Ordered) {
		return errors.New("rows expire only by one time, in ascending order")
	}
	return nil
}

// Expiring returns the entries of an index with Expire that ever fall due: those after the zero time.
func (x *IndexPlan) Expiring() (b Bounds) {
	b.compare(Gt, x.timeKey(time.Time{}), false)
	return b
}

// DueBy returns the entries of an index with Expire whose Due is now or earlier.
func (x *IndexPlan) DueBy(now time.Time) Bounds {
	b := x.Expiring()
	b.compare(Le, x.timeKey(now.Add(-x.ExpireAfter)), false)
	return b
}

// Due returns when the row of an entry inside Expiring falls due.
func (x *IndexPlan) Due(entry string) time.Time {
	a, _, _ := x.parts[0].cut(entry)
	return a.Time().Add(x.ExpireAfter)
}

func (x *IndexPlan) timeKey(t time.Time) string {
	return string(x.parts[0].append(nil, new(TimeArg(t))))
}
