package model

import (
	"iter"
	"slices"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
)

// holds reports whether an index is a reference that is in force. That on a method's key needs the method.
func (s *State) holds(t *declare.Table, x *declare.Index) bool {
	return s.Keeps(t, x.Refers) && (s.Release.In(x.Refers) || !x.Options.Has(declare.OnMethod))
}

// references yields those that hold, each with the table that refers.
func (s *State) references() iter.Seq2[*declare.Table, *declare.Index] {
	return func(yield func(*declare.Table, *declare.Index) bool) {
		for _, t := range s.Program.Tables {
			for _, x := range t.Indexes {
				if s.holds(t, x) && !yield(t, x) {
					return
				}
			}
		}
	}
}

// Group returns the tables that references tie to one, in order and with itself.
func (s *State) Group(t *declare.Table) []*declare.Table {
	tied := 1 << t.Number
	for range s.Program.Tables {
		for from, x := range s.references() {
			if ends := 1<<from.Number | 1<<x.Target; tied&ends != 0 {
				tied |= ends
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Program.Tables), func(t *declare.Table) bool { return tied&(1<<t.Number) == 0 })
}

// IsOrphan reports whether a row refers to one that does not exist.
func (s *State) IsOrphan(row *Row) bool {
	for _, x := range row.Table.Indexes {
		if !s.holds(row.Table, x) {
			continue
		}
		for _, key := range row.Keys(x) {
			if primary, refers := target(x, key); refers && s.Row(s.Program.Tables[x.Target], primary) == nil {
				return true
			}
		}
	}
	return false
}

// Orphans returns all such rows.
func (s *State) Orphans() (orphans []*Row) {
	for i := range s.Tables {
		for _, row := range s.Tables[i].Rows {
			if s.IsOrphan(row) {
				orphans = append(orphans, row)
			}
		}
	}
	return orphans
}

// referrers returns the rows that refer to one, either with cascade or without.
func (s *State) referrers(parent *Row, cascade bool) (rows []*Row) {
	for t, x := range s.references() {
		if x.Target != parent.Table.Number || x.Options.Has(declare.Cascade) != cascade {
			continue
		}
		for _, row := range s.Tables[t.Number].Rows {
			if row.refersTo(x, parent) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

// withCascades returns some rows, and all that would go with them.
func (s *State) withCascades(rows ...*Row) map[*Row]bool {
	going := map[*Row]bool{}
	for queue := slices.Clone(rows); len(queue) > 0; queue = queue[1:] {
		if !going[queue[0]] {
			going[queue[0]] = true
			queue = append(queue, s.referrers(queue[0], true)...)
		}
	}
	return going
}

// DeleteRows removes some stored rows, and what cascades from them.
func (s *State) DeleteRows(rows ...*Row) {
	going := s.withCascades(rows...)
	for i := range s.Tables {
		s.Tables[i].Rows = slices.DeleteFunc(slices.Clone(s.Tables[i].Rows), func(row *Row) bool { return going[row] })
	}
}

// deadlines yields each row that the running release expires, with its time. A row may have several.
func (s *State) deadlines(tables []*declare.Table) iter.Seq2[*Row, time.Time] {
	return func(yield func(*Row, time.Time) bool) {
		for _, t := range tables {
			for _, x := range t.Indexes {
				if !x.Options.Has(declare.Expire|declare.ExpireAfter) || !s.Release.In(x.Releases) {
					continue
				}
				var lifetime time.Duration
				if x.Options.Has(declare.ExpireAfter) {
					lifetime = declare.Lifetime
				}
				for _, row := range s.Tables[t.Number].Rows {
					if keys := row.Keys(x); len(keys) > 0 && !keys[0][0].isZero() && !yield(row, keys[0][0].Time().Add(lifetime)) {
						return
					}
				}
			}
		}
	}
}

// NextDeadline returns when the first row falls due after a time, or else a limit.
func (s *State) NextDeadline(after, limit time.Time) time.Time {
	for _, due := range s.deadlines(s.Program.Tables) {
		if due.After(after) && due.Before(limit) {
			limit = due
		}
	}
	return limit
}

// Due returns the rows whose time has come.
func (s *State) Due(tables []*declare.Table, now time.Time) (rows []*Row) {
	for row, due := range s.deadlines(tables) {
		if !due.After(now) {
			rows = append(rows, row)
		}
	}
	return rows
}

// Expired returns the due rows that can go: all but those that would take along a row which one that stays holds.
func (s *State) Expired(group []*declare.Table, now time.Time) []*Row {
	rows := s.Due(group, now)
	for len(rows) > 0 {
		going, count := s.withCascades(rows...), len(rows)
		rows = slices.DeleteFunc(rows, func(due *Row) bool {
			for row := range s.withCascades(due) {
				if slices.ContainsFunc(s.referrers(row, false), func(holder *Row) bool { return !going[holder] }) {
					return true
				}
			}
			return false
		})
		if len(rows) == count {
			break
		}
	}
	return rows
}
