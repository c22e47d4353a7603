package model

import (
	"errors"
	"fmt"
	"math"
	"slices"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
)

// A Numbering is where a table's revisions stand after an open. They jump by the clock, which the model leaves
// to the product.
type Numbering struct{ Present, Next uint64 }

// Open starts a release on the store, up to the point where the functions of Once run.
func (s *State) Open(release declare.Release, numbering [declare.MaxTables]Numbering, when *Moment) error {
	if declare.Third.In(s.Had) && release != declare.Third || release == declare.First && s.Had == declare.Second {
		return wt.ErrSchema
	}
	before := *s
	s.Release, s.Had = release, s.Had|release
	var err error
	for _, t := range s.Program.Tables {
		table, revisions := &s.Tables[t.Number], numbering[t.Number]
		if t.Stored() {
			err = errors.Join(err, s.convert(&before, t, revisions.Present, when))
		} else {
			*table = Table{Revision: revisions.Present, Past: Past{Origin: revisions.Present, HistorySince: when.To}}
		}
		table.Next, table.Dropped = revisions.Next, table.Dropped && !release.In(t.Releases)
	}
	return err
}

// convert brings a stored table into the form of a release that has just started. If that counts as a commit, it
// has the given revision.
func (s *State) convert(before *State, t *declare.Table, revision uint64, when *Moment) error {
	table := &s.Tables[t.Number]
	var altered []Change
	var isCommit bool
	if t.Migrated && s.Release == declare.Third && before.Release != declare.Third {
		altered, isCommit = table.migrate(revision, before.Keeps(t, t.Revised))
	}
	if s.Keeps(t, t.Revised) && (isCommit || !before.Keeps(t, t.Revised) && len(before.Tables[t.Number].Rows) > 0) {
		table.Next = revision
		s.record(t, altered, when)
		table.Horizon = len(table.Commits)
	}
	if s.Keeps(t, t.Historied) && !before.Keeps(t, t.Historied) {
		table.HistoryStart, table.HistorySince = len(table.Commits), when.To
	}
	if s.Release == before.Release || !s.Release.In(t.Releases) {
		return nil
	}
	return errors.Join(s.checkUnique(table.Rows), errIf(slices.ContainsFunc(table.Rows, s.IsTooWide), wt.ErrSchema))
}

// Drop is DropTable.
func (s *State) Drop(t *declare.Table) { s.Tables[t.Number] = Table{Dropped: true} }

// IsTooWide reports whether a row has a number for which the running release has no room.
func (s *State) IsTooWide(row *Row) bool {
	narrow := s.Release == declare.First && s.Program.Narrow
	return narrow && row != nil && declare.First.In(row.Table.Releases) && row.Number(declare.CountColumn) > math.MaxInt16
}

// HasHadTooWide reports whether such a row is in the past of a table with history.
func (s *State) HasHadTooWide() bool {
	return slices.ContainsFunc(s.Program.Tables, func(t *declare.Table) bool {
		return s.Keeps(t, t.Historied) && slices.ContainsFunc(s.Tables[t.Number].Commits, func(commit Commit) bool {
			return slices.ContainsFunc(commit.Changes, func(c Change) bool { return s.IsTooWide(c.Old) })
		})
	})
}

// Migration is what the third release does to a row with a count: it drops it, or gives it a label. An empty label
// leaves the row as it is. That is never so beside a method's key, which alters a row by being computed anew.
func Migration(t *declare.Table, count int64) (label string, keep bool) {
	if count%2 == 1 || t.HasMethodKey() {
		label = fmt.Sprint(count)
	}
	return label, count != 4
}

func migrated(row *Row) *Row {
	if row == nil {
		return nil
	}
	label, keep := Migration(row.Table, row.Number(declare.CountColumn))
	if !keep {
		return nil
	}
	return row.With(declare.LabelColumn, CellOf(0, Value{Text: label}))
}

// migrate converts the rows and their past. Those that it alters get a new revision if they had one.
func (t *Table) migrate(revision uint64, hadRevisions bool) (altered []Change, isCommit bool) {
	t.Commits = slices.Clone(t.Commits)
	for i := range t.Commits {
		t.Commits[i].Changes = migratedChanges(t.Commits[i].Changes)
	}
	var rows []*Row
	for _, stored := range t.Rows {
		row := migrated(stored)
		if row == nil {
			isCommit = true
			continue
		}
		if hadRevisions && len(row.Cells[declare.LabelColumn]) > 0 {
			revised := row.WithNumber(declare.RevisionColumn, int64(revision))
			altered, row, isCommit = append(altered, Change{row, revised}), revised, true
		}
		rows = append(rows, row)
	}
	t.Rows = rows
	return altered, isCommit
}

// migratedChanges leaves out those of which no row is left.
func migratedChanges(changes []Change) (left []Change) {
	for _, change := range changes {
		if change = (Change{migrated(change.Old), migrated(change.New)}); change != (Change{}) {
			left = append(left, change)
		}
	}
	return left
}
