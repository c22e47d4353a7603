package model

import (
	"slices"
	"time"

	"github.com/worktable/worktable/tests/simulation/declare"
)

// A Past is every commit that led to a table's rows. A position in it is a number of commits.
type Past struct {
	Commits []Commit
	Origin  uint64 // the revision before the first

	Horizon      int       // the first position from which a consumer can resume
	HistoryStart int       // the position at which the table got history=
	HistorySince time.Time // and when
}

// A Commit is the part of one in one table.
type Commit struct {
	Revision uint64
	When     *Moment
	Changes  []Change
}

// PositionOf returns the last position at which the table had a revision, unless it never had it.
func (p *Past) PositionOf(revision uint64) (position int, ok bool) {
	for i, commit := range slices.Backward(p.Commits) {
		if commit.Revision == revision {
			return i + 1, true
		}
	}
	return 0, revision == p.Origin || revision == 0
}

// RevisionAt is the inverse of PositionOf.
func (p *Past) RevisionAt(position int) uint64 {
	if position == 0 {
		return p.Origin
	}
	return p.Commits[position-1].Revision
}

// PositionAt returns the number of commits up to a time, unless one was too close to it to tell.
func (p *Past) PositionAt(at time.Time) (position int, ok bool) {
	for position < len(p.Commits) && !p.Commits[position].When.To.After(at) {
		position++
	}
	return position, position == len(p.Commits) || p.Commits[position].When.From.After(at)
}

// Promised returns the position after which a table's history must still have every commit.
func (s *State) Promised(t *declare.Table, now time.Time) int {
	past := &s.Tables[t.Number].Past
	position := len(past.Commits)
	for s.Keeps(t, t.Historied) && position > past.HistoryStart && now.Sub(past.Commits[position-1].When.From) < t.History {
		position--
	}
	return position
}

// Rewind undoes a table's commits after a position. The next revision stays.
func (s *State) Rewind(t *declare.Table, position int) {
	table := &s.Tables[t.Number]
	table.Rows = slices.Clone(table.Rows)
	for _, commit := range slices.Backward(table.Commits[position:]) {
		for _, change := range commit.Changes {
			if change.New != nil {
				at, _ := s.find(t, change.New.Key())
				table.Rows = slices.Delete(table.Rows, at, at+1)
			}
			if change.Old != nil {
				at, _ := s.find(t, change.Old.Key())
				table.Rows = slices.Insert(table.Rows, at, change.Old)
			}
		}
	}
	table.Revision, table.Commits = table.RevisionAt(position), table.Commits[:position]
}

// Row returns the one that a change is about.
func (c Change) Row() *Row {
	if c.New != nil {
		return c.New
	}
	return c.Old
}

// ChangesIn returns what the commit at a position has done to the rows of a query on one table.
func (s State) ChangesIn(q *Query, position int) []Change {
	s.Rewind(q.Table, position+1)
	before := s
	before.Rewind(q.Table, position)
	for _, state := range []*State{&before, &s} {
		state.Tables[q.Table.Number].Rows = slices.SortedFunc(slices.Values(state.Rows(q)), CompareRows)
	}
	return s.ChangesSince(&before, q.Table)
}

// NoteImport follows the commit of an import. The history of a table that was never written may begin only after it.
func (s *State) NoteImport(before *State) {
	for i := range s.Tables {
		if table := &s.Tables[i]; before.Tables[i].Revision == 0 && table.Revision > 0 {
			table.HistoryStart, table.HistorySince = len(table.Commits), table.Commits[len(table.Commits)-1].When.To
		}
	}
}
