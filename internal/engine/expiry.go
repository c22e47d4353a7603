package engine

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// An expiry is an index on the time at which rows are deleted.
type expiry struct {
	index  int
	bounds schema.Bounds // of the times that are not zero
}

// expiryBatch is how many rows one look at the index, and one transaction, takes on.
const expiryBatch = 256

// dueRows returns a batch of the rows that are due by now and follow the key after, unless that is "",
// and the key of the last one.
func (h *Handle) dueRows(s *Scratch, index int, now time.Time, after string) (rows []string, last string) {
	span := Span{Index: index, Bounds: h.table.plan.Indexes[index].DueBy(now)}
	c := h.Open(&span, false, expiryBatch)
	defer c.Close()
	if after != "" {
		c.StartAfter(after)
	}
	rows = c.Next()
	if len(rows) == 0 {
		return nil, ""
	}
	rows = slices.Clone(rows[:min(len(rows), expiryBatch)])
	last, _ = h.table.placeOf(s, &span, rows[len(rows)-1])
	return rows, strings.Clone(last)
}

// firstDueAfter returns when the first row falls due that is not due by now.
func (h *Handle) firstDueAfter(index int, now time.Time) (time.Time, bool) {
	x := h.table.plan.Indexes[index]
	span := Span{Index: index, Bounds: x.Expiring()}
	if due := x.DueBy(now); !due.Empty {
		span.Bounds.From(upperEnd(due.High))
	}
	c := h.Open(&span, false, 1)
	defer c.Close()
	rows := c.Next()
	if len(rows) == 0 {
		return time.Time{}, false
	}
	entry, _ := h.table.placeOf(&c.scratch, &span, rows[0])
	return x.Due(entry), true
}

// expire deletes the rows of one index that are due by now, and returns how many it had to leave.
func (t *Table) expire(ctx context.Context, index int, now time.Time) (held int, err error) {
	s := borrowScratch()
	defer s.giveBack()
	live := t.db.Live().Handle(t.number)
	for after := ""; ctx.Err() == nil; runtime.Gosched() {
		rows, last := live.dueRows(s, index, now, after)
		if len(rows) == 0 {
			return held, t.settle(receipt{looked: after != ""}, nil)
		}
		pause(beforeExpiring)
		if len(t.referrers) == 0 {
			err = t.expireOneByOne(s, rows)
		} else {
			err = live.Transact(func(h Handle) error {
				left, err := h.reading().expireTogether(s, rows)
				held += left
				return err
			})
		}
		if err != nil {
			return held, err
		}
		after = last
	}
	return held, ctx.Err()
}

// expireOneByOne deletes each row unless it has changed, and so keeps no other writer waiting. The commit
// that changed a row has planned a sweep for it.
func (t *Table) expireOneByOne(s *Scratch, rows []string) error {
	for _, row := range rows {
		key, _ := s.primaryKey(t, row)
		_, err := t.write(s, key, t.primary.hash(key), nil, &expectation{mode: Update, basis: row})
		if err != nil && !errors.Is(err, errChanged) && !errors.Is(err, errs.ErrNotFound) {
			return err
		}
	}
	return nil
}

// expireTogether deletes those of the rows that have not changed, and what cascades from them. It leaves
// any whose going would leave a reference dangling, and returns their number.
func (w *txTable) expireTogether(s *Scratch, rows []string) (held int, err error) {
	for len(rows) > 0 {
		start := w.beginOperation()
		free, err := w.tryExpiring(s, rows)
		w.endOperation(s, start, err == nil && len(free) == len(rows))
		if err != nil || len(free) == len(rows) {
			return held, err
		}
		// The gate of each table that holds a row is closed now, so whatever releases it will see this.
		held += len(rows) - len(free)
		w.table.db.sweeper.held.Add(int64(len(rows) - len(free)))
		rows = free
	}
	return held, nil
}

// tryExpiring deletes the rows, and returns those that leave nothing dangling once all have gone.
func (w *txTable) tryExpiring(s *Scratch, rows []string) (free []string, err error) {
	tx := w.tx
	ends := make([]int, len(rows)) // of each row's deletes in the undo log
	for i, row := range rows {
		first := len(tx.undo.writes)
		key, _ := s.primaryKey(w.table, row)
		_ = w.remove(s, key, &expectation{mode: Upsert, basis: row}) // it fails only if the row has changed
		if err := tx.cascadeFrom(s, first); err != nil {
			return nil, err
		}
		ends[i] = len(tx.undo.writes)
	}
	isHeld := func(deleted replaced) bool { return tx.checkReferrers(s, deleted.table.table, deleted.version) != nil }
	first := 0
	for i, row := range rows {
		if !slices.ContainsFunc(tx.undo.writes[first:ends[i]], isHeld) {
			free = append(free, row)
		}
		first = ends[i]
	}
	return free, nil
}
