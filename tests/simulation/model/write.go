package model

import (
	"errors"
	"slices"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
)

// A write that is refused goes on regardless, and returns every reason that it has met, since the product may give
// any of them. Its caller then drops the state.

// A Mode says whether a write may add a row, replace one, or both.
type Mode uint8

// The modes.
const (
	Insert Mode = 1 << iota
	Update
	Upsert = Insert | Update
)

func (m Mode) String() string {
	return [...]string{Insert: "Insert", Update: "Update", Upsert: "Upsert"}[m]
}

func errIf(condition bool, err error) error {
	if condition {
		return err
	}
	return nil
}

// Put writes rows of the running release as one operation, and returns their primary keys.
func (s *State) Put(mode Mode, rows ...*Row) (keys []Key, err error) {
	written := make([]*Row, len(rows))
	for i, row := range rows {
		var refusal error
		written[i], refusal = s.put(mode, row)
		keys, err = append(keys, written[i].Key()), errors.Join(err, refusal)
	}
	return keys, errors.Join(err, s.checkUnique(written))
}

// put leaves out the check of unique keys, which rows may trade within an operation.
func (s *State) put(mode Mode, row *Row) (stored *Row, err error) {
	t, table := row.Table, &s.Tables[row.Table.Number]
	if mode != Update && row.WantsKey() {
		row = row.WithNumber(t.Indexes[0].Columns[0], table.Auto+1)
	}
	at, old := s.find(t, row.Key())
	err = errors.Join(row.check(), errIf(old != nil && mode == Insert, wt.ErrDuplicate), errIf(old == nil && mode == Update, wt.ErrNotFound))
	end := at
	if old != nil {
		row, end = old.updated(s.Release, row), at+1
	}
	row = s.stamped(row)
	table.Rows = slices.Concat(table.Rows[:at], []*Row{row}, table.Rows[end:])
	if t.Options.Has(declare.Auto) {
		table.Auto = max(table.Auto, row.Key()[0].Number)
	}
	return row, err
}

// WantsKey reports whether the table is to give the row its key.
func (r *Row) WantsKey() bool { return r.Table.Options.Has(declare.Auto) && r.Key() == Key{} }

// stamped returns a copy with the revision of the next commit.
func (s *State) stamped(row *Row) *Row {
	var revision uint64
	if t := row.Table; s.Keeps(t, t.Revised) {
		revision = s.Tables[t.Number].Next
	}
	return row.WithNumber(declare.RevisionColumn, int64(revision))
}

func (r *Row) check() error {
	title, options := r.Cells[declare.TitleColumn].Only().Text, r.Table.Options
	return errIf(title == "" && options.Has(declare.NonZero) || title == declare.BadTitle && options.Has(declare.Check), wt.ErrInvalid)
}

func (s *State) checkUnique(rows []*Row) error {
	return errIf(slices.ContainsFunc(rows, s.Clashes), wt.ErrDuplicate)
}

// Clashes reports whether a row with another primary key has one of a row's unique keys.
func (s *State) Clashes(row *Row) bool {
	for _, x := range row.Table.Indexes[1:] {
		if !x.IsUnique() || !s.Release.In(x.Releases) {
			continue
		}
		for _, key := range row.Keys(x) {
			for _, other := range s.Tables[row.Table.Number].Rows {
				if slices.Contains(other.Keys(x), key) && other.Key() != row.Key() {
					return true
				}
			}
		}
	}
	return false
}

// Modify changes some stored rows as one operation.
func (s *State) Modify(rows []*Row, change func(*Row) *Row) error {
	var changed []*Row
	var err error
	for _, row := range rows {
		next := change(row.In(s.Release))
		changed, err = append(changed, next), errors.Join(err, errIf(next.Key() != row.Key(), wt.ErrInvalidKey))
	}
	_, refusal := s.Put(Update, changed...)
	return errors.Join(err, refusal)
}

// Delete removes the row with a primary key, and what cascades from it.
func (s *State) Delete(t *declare.Table, key Key) error {
	row := s.Row(t, key)
	if row == nil {
		return wt.ErrNotFound
	}
	s.DeleteRows(row)
	return nil
}

// CheckRevision is the condition of UpdateIf and DeleteIf.
func (s *State) CheckRevision(t *declare.Table, key Key, revision uint64) error {
	row := s.Row(t, key)
	return errIf(row == nil || row.Revision() != revision, wt.ErrConflict)
}

// Replace makes a query have exactly some rows.
func (s *State) Replace(q *Query, rows []*Row) (done wt.Replaced, err error) {
	t, before := q.Table, s.Rows(q)
	given := map[Key]bool{}
	var twice bool
	var kept, written []*Row
	for _, row := range automaticLast(rows) {
		old := s.Row(t, row.Key())
		if row.WantsKey() {
			old = nil
		}
		stored := old
		if old == nil || !old.WithNumber(declare.RevisionColumn, 0).Reads(s.Release, row.WithNumber(declare.RevisionColumn, 0)) {
			var refusal error
			stored, refusal = s.put(Upsert, row)
			written, err = append(written, stored), errors.Join(err, refusal)
		}
		if old == nil {
			done.Inserted++
		}
		err, twice = errors.Join(err, row.check()), twice || given[stored.Key()]
		given[stored.Key()], kept = true, append(kept, stored)
	}
	others := slices.DeleteFunc(before, func(row *Row) bool { return given[row.Key()] })
	done.Updated, done.Deleted = len(written)-done.Inserted, len(others)
	s.DeleteRows(others...)
	cascaded := slices.ContainsFunc(kept, func(row *Row) bool { return s.Row(t, row.Key()) == nil })
	now := s.Rows(q)
	exact := len(now) == len(given) && !slices.ContainsFunc(now, func(row *Row) bool { return !given[row.Key()] })
	err = errors.Join(err, errIf(cascaded, wt.ErrReference), errIf(!exact || twice, wt.ErrInvalidKey), errIf(twice, wt.ErrDuplicate))
	return done, errors.Join(err, s.checkUnique(written))
}

func automaticLast(rows []*Row) []*Row {
	explicit := slices.DeleteFunc(slices.Clone(rows), (*Row).WantsKey)
	return append(explicit, slices.DeleteFunc(slices.Clone(rows), func(row *Row) bool { return !row.WantsKey() })...)
}

// Import writes rows as the command does: each replaces a stored one whole.
func (s *State) Import(mode Mode, rows []*Row) (err error) {
	var written []*Row
	for _, row := range automaticLast(rows) {
		table := &s.Tables[row.Table.Number]
		if at, old := s.find(row.Table, row.Key()); old != nil && mode == Upsert && !row.WantsKey() {
			table.Rows = slices.Concat(table.Rows[:at], table.Rows[at+1:])
		}
		stored, refusal := s.put(mode, row)
		written, err = append(written, stored), errors.Join(err, refusal)
	}
	written = slices.DeleteFunc(written, func(row *Row) bool { return s.Row(row.Table, row.Key()) != row })
	return errors.Join(err, s.checkUnique(written))
}
