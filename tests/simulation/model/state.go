package model

import (
	"slices"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
)

// A State is a database at one instant. Its methods replace slices and never write into them, so a plain copy
// is independent.
type State struct {
	Program *declare.Program
	Release declare.Release // that has opened the store last; 0 before the first
	Had     declare.Release // all that have
	Onces   []string        // the names of those that have run
	Tables  [declare.MaxTables]Table
}

// A Table is the rows of one table, and how they came about.
type Table struct {
	Rows []*Row // in primary-key order
	Auto int64  // the greatest key that it has ever had

	Revision, Next uint64 // of the last commit, and of the next one
	Past
	Dropped bool // and no release that declares it has run since
}

// Declared returns the tables of the running release.
func (s *State) Declared() []*declare.Table {
	return slices.DeleteFunc(slices.Clone(s.Program.Tables), func(t *declare.Table) bool { return !s.Release.In(t.Releases) })
}

// Indexes returns those of a table that the running release has.
func (s *State) Indexes(t *declare.Table) []*declare.Index {
	return slices.DeleteFunc(slices.Clone(t.Indexes), func(x *declare.Index) bool { return !s.Release.In(x.Releases) })
}

// Keeps reports whether a table has something that some releases declare. References, revisions and history
// go on while the store is rolled back.
func (s *State) Keeps(t *declare.Table, declaredBy declare.Release) bool {
	rolledBack := s.Release == declare.First && declare.Second.In(s.Had) && t.Stored() && !s.Tables[t.Number].Dropped
	return s.Release.In(declaredBy&t.Releases) || rolledBack && declare.Second.In(declaredBy)
}

// Size returns the number of rows in all tables.
func (s *State) Size() (rows int) {
	for i := range s.Tables {
		rows += len(s.Tables[i].Rows)
	}
	return rows
}

// Holders returns the rows that have a key in an index.
func (s *State) Holders(t *declare.Table, x *declare.Index, key Key) (rows []*Row) {
	key = key.In(x)
	for _, row := range s.Tables[t.Number].Rows {
		if slices.Contains(row.Keys(x), key) {
			rows = append(rows, row)
		}
	}
	return rows
}

// find returns where the row with a primary key is, or would be.
func (s *State) find(t *declare.Table, key Key) (at int, row *Row) {
	rows, primary := s.Tables[t.Number].Rows, t.Indexes[0]
	key = key.In(primary)
	at, found := slices.BinarySearchFunc(rows, &key, func(row *Row, key *Key) int { return compareKeys(primary, &row.Keys(primary)[0], key) })
	if !found {
		return at, nil
	}
	return at, rows[at]
}

// Row returns the one with a primary key, or nil.
func (s *State) Row(t *declare.Table, key Key) *Row {
	_, row := s.find(t, key)
	return row
}

// A Change is what became of one row. Old or New may be nil.
type Change struct{ Old, New *Row }

// ChangesSince returns how a table differs from that of an earlier state, in primary-key order.
func (s *State) ChangesSince(base *State, t *declare.Table) (changes []Change) {
	before, after := base.Tables[t.Number].Rows, s.Tables[t.Number].Rows
	for len(before)+len(after) > 0 {
		order := len(after) - len(before) // which is right if one has run out
		if len(before) > 0 && len(after) > 0 {
			order = CompareRows(before[0], after[0])
		}
		var change Change
		if order <= 0 {
			change.Old, before = before[0], before[1:]
		}
		if order >= 0 {
			change.New, after = after[0], after[1:]
		}
		if change.Old != change.New {
			changes = append(changes, change)
		}
	}
	return changes
}

// Commit makes one commit of the writes since an earlier state.
func (s *State) Commit(base *State, when *Moment) error {
	if len(s.Orphans()) > 0 {
		return wt.ErrReference
	}
	for _, t := range s.Program.Tables {
		if changes := s.ChangesSince(base, t); len(changes) > 0 {
			s.record(t, changes, when)
		}
	}
	return nil
}

func (s *State) record(t *declare.Table, changes []Change, when *Moment) {
	table := &s.Tables[t.Number]
	if s.Keeps(t, t.Revised) {
		table.Revision, table.Next = table.Next, table.Next+1
	}
	table.Commits = append(slices.Clip(table.Commits), Commit{table.Revision, when, changes})
}

// A Moment is when a commit was made, as closely as the model can know. The commit's tables share it.
type Moment struct {
	From, To time.Time
	Told     time.Time // what the product has said of it, or zero
}
