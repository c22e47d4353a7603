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
	return h.batchAfter(s, &Span{Index: index, Bounds: h.table.plan.Indexes[index].DueBy(now)}, false, after)
}

// batchAfter is dueRows for any span, in either direction.
func (h *Handle) batchAfter(s *Scratch, span *Span, desc bool, after string) (rows []string, last string) {
	c := h.Open(span, desc, expiryBatch)
	defer c.Close()
	if after != "" {
		c.StartAfter(after)
	}
	rows = c.Next()
	if len(rows) == 0 {
		return nil, ""
	}
	rows = slices.Clone(rows[:min(len(rows), expiryBatch)])
	last, _ = h.table.placeOf(s, span, rows[len(rows)-1])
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

// A sweepPass is one look at every row that is due by now.
type sweepPass struct {
	now         time.Time
	latestFirst bool
	due, held   int // rows that it has met, and those of them that it had to leave
}

// expire takes a pass through one index.
func (t *Table) expire(ctx context.Context, index int, pass *sweepPass) (err error) {
	s := borrowScratch()
	defer s.giveBack()
	live := t.db.Live().Handle(t.number)
	span := Span{Index: index, Bounds: t.plan.Indexes[index].DueBy(pass.now)}
	for after := ""; ctx.Err() == nil; runtime.Gosched() {
		rows, last := live.batchAfter(s, &span, pass.latestFirst, after)
		if len(rows) == 0 {
			return t.settle(receipt{looked: after != ""}, nil)
		}
		pass.due += len(rows)
		pause(beforeExpiring)
		if len(t.referrers) == 0 {
			err = t.expireOneByOne(s, rows)
		} else {
			err = live.Transact(func(h Handle) error {
				left, err := h.reading().expireTogether(s, rows)
				pass.held += left
				return err
			})
		}
		if err != nil {
			return err
		}
		after = last
	}
	return ctx.Err()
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

// tryExpiring deletes the rows, and returns those that may leave nothing dangling. If that is all of
// them, they do not.
func (w *txTable) tryExpiring(s *Scratch, rows []string) (free []string, err error) {
	tx := w.tx
	starts := make([]int, len(rows)+1) // of each row's deletes in the undo log
	for i, row := range rows {
		key, _ := s.primaryKey(w.table, row)
		_ = w.remove(s, key, &expectation{mode: Upsert, basis: row}) // it fails only if the row has changed
		if err := tx.cascadeFrom(s, starts[i]); err != nil {
			return nil, err
		}
		starts[i+1] = len(tx.undo.writes)
	}
	isHeld := func(deleted replaced) bool { return tx.checkReferrers(s, deleted.table.table, deleted.version) != nil }
	deletes, held := make([][]replaced, len(rows)), make([]bool, len(rows))
	for i := range rows {
		deletes[i] = tx.undo.writes[starts[i]:starts[i+1]]
		held[i] = slices.ContainsFunc(deletes[i], isHeld)
	}
	if slices.Contains(held, true) {
		spreadHolds(s, deletes, held)
	}
	for i, row := range rows {
		if !held[i] {
			free = append(free, row)
		}
	}
	return free, nil
}

// spreadHolds marks the due rows that are held by those that are held already, given what went with each.
// Finding them by trying again would take one try for each link of a chain.
func spreadHolds(s *Scratch, deletes [][]replaced, held []bool) {
	type rowName struct {
		table *Table
		key   string
	}
	wentWith := map[rowName]int{}
	var queue []int
	for i := range deletes {
		if held[i] {
			queue = append(queue, i)
			continue
		}
		for _, deleted := range deletes[i] {
			key, _ := s.primaryKey(deleted.table.table, deleted.version.row())
			wentWith[rowName{deleted.table.table, strings.Clone(key)}] = i
		}
	}
	// targets returns the due rows, not held so far, with which any row went that this one refers to.
	targets := func(row replaced, cascade bool) (due []int) {
		for _, ref := range row.table.table.references {
			x, keys := ref.from.plan.Indexes[ref.index], &s.probe.Entries
			if x.Cascade != cascade || x.Entries(keys, row.version.row()) != nil {
				continue
			}
			for k := range keys.Len() {
				target, refers := x.Target(keys.At(k))
				if i, ok := wentWith[rowName{ref.to, target}]; refers && ok && !held[i] {
					due = append(due, i)
				}
			}
		}
		return due
	}
	for ; len(queue) > 0; queue = queue[1:] {
		staying := deletes[queue[0]]
		// Some of these may yet go with another due row, which the next try will show.
		if slices.ContainsFunc(staying, func(row replaced) bool { return len(targets(row, true)) > 0 }) {
			continue
		}
		for _, row := range staying {
			for _, i := range targets(row, false) {
				if !held[i] {
					held[i], queue = true, append(queue, i)
				}
			}
		}
	}
}
