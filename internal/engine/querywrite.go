package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/worktable/worktable/wal/errs"
)

// Delete removes the rows in one transaction, and returns their number.
func (q Query) Delete() (int, error) {
	return q.write(!q.runsUserCode(), func(w *txTable, s *Scratch, rows []string) (int, error) { return w.deleteAll(s, rows) })
}

// Modify changes the rows in one transaction, and returns their number.
func (q Query) Modify(change Changer) (int, error) {
	return q.write(false, func(w *txTable, s *Scratch, rows []string) (int, error) {
		return len(rows), w.modifyAll(s, rows, change)
	})
}

func (q Query) write(noUserCode bool, apply func(w *txTable, s *Scratch, rows []string) (int, error)) (n int, err error) {
	err = q.transact(noUserCode, func(s *Scratch) (err error) {
		n, err = apply(q.handle.reading(), s, slices.Collect(q.Each))
		return err
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}

// transact runs fn with q moved into a transaction. Its operands follow, since they are read through its handle.
func (q *Query) transact(noUserCode bool, fn func(*Scratch) error) error {
	return q.handle.transact(noUserCode, func(h Handle) error {
		if err := q.Err(); err != nil {
			return err
		}
		q.handle = &h
		s := borrowScratch()
		defer s.giveBack()
		return fn(s)
	})
}

// Replaced counts the rows that a Replace has written.
type Replaced struct{ Inserted, Updated, Deleted int }

// A Replacement collects the rows for a Replace. It holds no lock until Commit, so they may come from anywhere.
type Replacement struct {
	query Query
	rows  []string
	chunk strings.Builder // that the latest of them lie in
}

// Replace starts a Replacement.
func (q Query) Replace() (*Replacement, error) {
	if q.offset != 0 || q.limit != Unlimited {
		return nil, q.Table().Errorf("%w: Replace cannot follow Offset or Limit", errors.ErrUnsupported)
	}
	if err := cmp.Or(q.Err(), q.handle.checkOpen()); err != nil {
		return nil, err
	}
	q.Unordered()
	return &Replacement{query: q}, nil
}

// largestChunk is the most memory that a Replacement takes at a time for short rows.
const largestChunk = 1 << 20

// Add takes a copy of a row.
func (r *Replacement) Add(row string) {
	if r.chunk.Cap()-r.chunk.Len() < len(row) {
		size := max(len(row), min(2*r.chunk.Cap(), largestChunk))
		r.chunk = strings.Builder{}
		r.chunk.Grow(size)
	}
	r.chunk.WriteString(row)
	r.rows = append(r.rows, r.chunk.String()[r.chunk.Len()-len(row):])
}

// Commit writes what it takes for the query to have exactly the rows that were added.
func (r *Replacement) Commit() (done Replaced, err error) {
	q := &r.query
	err = q.transact(!q.runsUserCode(), func(s *Scratch) error {
		w := q.handle.reading()
		w.pinned.Store(true)
		plan, err := r.compare(w, s)
		if err != nil {
			return err
		}
		done = Replaced{plan.inserted, len(plan.writes) - plan.inserted, len(plan.deletes)}
		return w.operate(s, func() error {
			if err := r.apply(w, s, plan); err != nil || !q.otherRowsDecide() {
				return err
			}
			return r.checkOutcome(s)
		})
	})
	if err != nil {
		return Replaced{}, err
	}
	return done, nil
}

// A replacePlan is how the rows of a Replacement differ from those of its query.
type replacePlan struct {
	writes   []plannedWrite
	inserted int // of those
	deletes  []string
}

type plannedWrite struct {
	number  int // among the rows that were added
	version *version
	mode    Mode
}

// compare writes nothing. It refuses a row that is outside the query, unless that depends on the writes.
func (r *Replacement) compare(w *txTable, s *Scratch) (plan replacePlan, err error) {
	q, t := &r.query, w.table
	// The rows of the query get the first numbers, and each row that has a given key gets one.
	var stored rowNumbers
	stored.reserve(len(r.rows))
	for row := range q.Each {
		stored.number(row)
	}
	inQuery := uint32(len(stored.rows))
	e := q.evaluate()
	defer e.close()
	rows := e.rowsOf(t)
	var given idSet
	var automatic []int
	next, warmed := uint32(0), 0
	for i, row := range r.rows {
		// A newer list mostly keeps the order of the last one, and then an unchanged row needs no look-up.
		if next < inQuery && t.sameButForRevision(stored.rows[next], row) && given.add(next) {
			next++
			continue
		}
		if i >= warmed {
			warmed = min(i+warmKeys, len(r.rows))
			rows.contents.warmRows(s, r.rows[i:warmed])
		}
		if t.plan.Table.Auto && t.primary.integer(row) == 0 {
			automatic = append(automatic, i)
			continue
		}
		key, err := s.primaryKey(t, row)
		if err != nil {
			return plan, fmt.Errorf("row %d: %w", i, err)
		}
		old := rows.lookupPrimary(&e.scratch, key).row()
		if old == "" {
			plan.writes, plan.inserted = append(plan.writes, plannedWrite{i, t.versionOf(row), Insert}), plan.inserted+1
			continue
		}
		number := stored.number(old)
		next = number + 1
		switch {
		case !given.add(number):
			return plan, fmt.Errorf("row %d: %w", i, t.duplicate(&t.primary, key))
		case !t.sameButForRevision(old, row) && !t.readsAs(old, row):
			plan.writes = append(plan.writes, plannedWrite{i, t.versionOf(row), Update})
		case number >= inQuery && !q.otherRowsDecide():
			return plan, r.outside(i, row)
		}
	}
	for number, row := range stored.rows[:inQuery] {
		if !given.has(uint32(number)) {
			plan.deletes = append(plan.deletes, row)
		}
	}
	if err := r.giveKeys(w, &plan, automatic); err != nil || q.otherRowsDecide() {
		return plan, err
	}
	return plan, r.checkInside(w, e.setOf(q), plan.writes)
}

// giveKeys plans the rows whose automatic key is zero. They come last, so that they take no key of another.
func (r *Replacement) giveKeys(w *txTable, plan *replacePlan, automatic []int) error {
	if len(automatic) == 0 {
		return nil
	}
	last := w.auto
	for _, write := range plan.writes {
		last = max(last, w.table.plan.AutoValue(write.version.row()))
	}
	for _, i := range automatic {
		v, err := w.table.withAutoKey(w.table.versionOf(r.rows[i]), last)
		if err != nil {
			return fmt.Errorf("row %d: %w", i, err)
		}
		r.rows[i], last = v.row(), last+1
		plan.writes, plan.inserted = append(plan.writes, plannedWrite{i, v, Insert}), plan.inserted+1
	}
	return nil
}

// checkInside fails unless each row, as it will be stored, belongs to the query.
func (r *Replacement) checkInside(w *txTable, query *rowSet, writes []plannedWrite) (err error) {
	for _, write := range writes {
		v := write.version
		if w.table.revised {
			if v, err = w.table.withRevision(v, w.revision); err != nil {
				return fmt.Errorf("row %d: %w", write.number, err)
			}
		}
		if !query.has(noID, v.row()) {
			return r.outside(write.number, v.row())
		}
	}
	return nil
}

// checkOutcome follows the writes, and fails unless the query has exactly the rows that were added.
func (r *Replacement) checkOutcome(s *Scratch) error {
	t, extra := r.query.Table(), map[string]bool{}
	for row := range r.query.Each {
		key, _ := s.primaryKey(t, row)
		extra[strings.Clone(key)] = true
	}
	for i, row := range r.rows {
		key, _ := s.primaryKey(t, row)
		if !extra[key] {
			return r.outside(i, row)
		}
		delete(extra, key)
	}
	if len(extra) > 0 {
		key := t.primary.Format(slices.Min(slices.Collect(maps.Keys(extra))))
		return t.Errorf("%w: Replace would bring the row with the key %s into its query, and was not given it", errs.ErrInvalidKey, key)
	}
	return nil
}

func (r *Replacement) outside(number int, row string) error {
	t := r.query.Table()
	return t.Errorf("%w: Replace was given row %d, with the key %s, which is not in its query", errs.ErrInvalidKey, number, t.nameOf(row))
}

// sameButForRevision reports whether writing a row over a stored one would change nothing else.
func (t *Table) sameButForRevision(stored, row string) bool {
	if t.plan.Carrier != nil {
		row += t.plan.CarriedPart(stored)
	}
	if !t.revised || len(stored) != len(row) {
		return stored == row
	}
	at := t.plan.RevisionOffset(row)
	return stored[:at] == row[:at] && stored[at+8:] == row[at+8:]
}

// readsAs is sameButForRevision for JSON in which another release, or an import, has spelt the same value differently.
func (t *Table) readsAs(stored, row string) bool {
	if t.plan.Table.JSON == "" || t.Codec == nil {
		return false
	}
	again, err := t.Codec.Reencode(stored)
	if t.plan.Carrier != nil {
		again += t.plan.CarriedPart(stored)
	}
	return err == nil && t.sameButForRevision(again, row)
}

// apply writes before it deletes, so that a row which lets go of a deleted one does not go with it. Unique keys
// have to be distinct only at the end.
func (r *Replacement) apply(w *txTable, s *Scratch, plan replacePlan) error {
	w.reserve(len(plan.writes))
	for _, write := range plan.writes {
		unchecked := len(w.duplicates.unchecked)
		_, err := w.put(s, write.version, &expectation{mode: write.mode})
		if err == nil {
			err = w.checkUnique(s, unchecked, 2) // as in replaceRows
		}
		if err != nil {
			return fmt.Errorf("row %d: %w", write.number, err)
		}
	}
	firstDelete := len(w.tx.undo.writes)
	w.removeRows(s, plan.deletes)
	added := w.added
	if err := w.cascade(s, firstDelete); err != nil {
		return err
	}
	for i := 0; i < len(r.rows) && w.added != added; i++ {
		key, _ := s.primaryKey(w.table, r.rows[i])
		if _, v := w.lookup(s, w.contents.indexes[0], key, latestStep); v == nil {
			return w.table.Errorf("%w: row %s would go with a row that Replace deletes", errs.ErrReference, w.table.nameOf(r.rows[i]))
		}
	}
	return w.checkUnique(s, 0, 1)
}
