package simulation

import (
	"errors"
	"slices"
	"time"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/simulation/declare"
	"github.com/worktable/worktable/tests/simulation/driver"
	"github.com/worktable/worktable/tests/simulation/model"
)

// recentPosition is more often near a table's last commit than far from it.
func (w *world) recentPosition(t *declare.Table) int {
	return max(len(w.state.Tables[t.Number].Commits)-w.IntN(1<<w.IntN(7)), 0)
}

func (w *world) withHistory() []*declare.Table {
	return those(w.state.Declared(), func(t *declare.Table) bool { return w.state.Release.In(t.Historied) })
}

func (w *world) lookBack() {
	switch t := w.anyTable(w.withHistory()); {
	case t == nil:
	case w.oneIn(3):
		w.viewAtTime(time.Now().Add(time.Millisecond - 2*tick*time.Duration(w.IntN(1<<w.IntN(13)))))
	case w.oneIn(2):
		w.viewAtRevision(t)
	default:
		w.history(t)
	}
}

// checkStamp compares a change's revision and time with its commit's.
func (w *world) checkStamp(t *declare.Table, change driver.Change, commit model.Commit) {
	w.same("the revision of a change", change, change.Revision, commit.Revision)
	if !w.state.Keeps(t, t.Historied) {
		w.same("the time of a change without history", change, change.Time, time.Time{})
		return
	}
	when := commit.When
	if when.Told.IsZero() {
		when.Told = change.Time
	}
	if change.Time.Before(when.From) || change.Time.After(when.To) || !change.Time.Equal(when.Told) {
		w.fail("the change %v has another time than its commit, %v", change, *when)
	}
}

// history checks that a row's history is the end of the model's, and has all that is promised.
func (w *world) history(t *declare.Table) {
	table, key := &w.state.Tables[t.Number], w.anyKey(&w.state, t, t.Indexes[0])
	if position := w.recentPosition(t); position > 0 && len(table.Commits[position-1].Changes) > 0 {
		key = oneOf(w.random, table.Commits[position-1].Changes...).Row().Key()
	}
	w.note("%s.History%v", t.Name, key)
	var got []driver.Change
	for change, err := range w.db.Table(t).History(key) {
		w.must(err, "History")
		got = append(got, change)
	}
	var want []model.Change
	var commits []model.Commit
	promised := w.state.Promised(t, time.Now())
	for position, commit := range slices.Backward(table.Commits) {
		for _, change := range commit.Changes {
			if change.Row().Key() == key.In(t.Indexes[0]) && (position >= promised || len(want) < len(got)) {
				want, commits = slices.Insert(want, 0, change), slices.Insert(commits, 0, commit)
			}
		}
	}
	w.sameChanges("History", key, got, want)
	for i, change := range got {
		w.count("History: a change")
		w.checkStamp(t, change, commits[i])
	}
	if len(got) > 0 && w.oneIn(2) {
		w.viewAround(t, oneOf(w.random, got...))
	}
}

// viewAround checks that a commit is in the view at its time, and not in that of a nanosecond before.
func (w *world) viewAround(t *declare.Table, change driver.Change) {
	table := &w.state.Tables[t.Number]
	position, _ := table.PositionOf(change.Revision)
	for back := range 2 {
		view, err := w.db.ViewAt(change.Time.Add(-time.Duration(back)))
		if errors.Is(err, wt.ErrCompacted) { // viewAtTime checks when that may be
			return
		}
		w.must(err, "ViewAt")
		got := view.Table(t).Revision()
		view.Close()
		w.count("ViewAt: the time of a change")
		w.same("the revision in ViewAt", []any{change, back}, got, table.RevisionAt(position-back))
	}
}

func (w *world) viewAtRevision(t *declare.Table) {
	past := w.state
	revision := past.Tables[t.Number].RevisionAt(w.recentPosition(t))
	position, _ := past.Tables[t.Number].PositionOf(revision)
	w.note("%s.ViewAt(%d)", t.Name, revision)
	view, err := w.db.Table(t).ViewAt(revision)
	past.Rewind(t, position)
	w.usePast(view, err, position >= w.state.Promised(t, time.Now()), session{state: &past, tables: []*declare.Table{t}})
}

func (w *world) viewAtTime(at time.Time) {
	past, promised := w.state, true
	for _, t := range those(past.Program.Tables, func(t *declare.Table) bool { return past.Keeps(t, t.Historied) }) {
		table := &w.state.Tables[t.Number]
		position, clear := table.PositionAt(at)
		if !clear {
			return
		}
		past.Rewind(t, position)
		promised = promised && at.After(table.HistorySince) && time.Since(at) < t.History
	}
	w.note("ViewAt(%v)", at.Sub(clockStart))
	view, err := w.db.ViewAt(at)
	w.usePast(view, err, promised, session{state: &past, tables: w.withHistory()})
}

// usePast checks a view of the past, and may keep it or undo a table's changes with it.
func (w *world) usePast(view driver.View, err error, promised bool, in session) {
	if errors.Is(err, wt.ErrCompacted) && !promised {
		w.count("ViewAt: ErrCompacted")
		return
	}
	w.must(err, "ViewAt")
	in.Scope, in.past = view.Scope, true
	if slices.ContainsFunc(in.tables, func(t *declare.Table) bool {
		return slices.ContainsFunc(in.state.Tables[t.Number].Rows, in.state.Clashes)
	}) {
		defer view.Close()
		w.checkLaterUniques(in)
		return
	}
	w.holdView(view, in)
	w.countIf(in.state.Size() != w.state.Size(), "ViewAt: other rows than now")
	w.checkEverything(in)
	if all := (&model.Query{Table: w.anyTable(in.tables), Source: "All"}); w.oneIn(10) && !w.readOnly {
		w.count("ViewAt: undo")
		w.replace(w.direct(), all, in.Query(all).Collect())
	}
}

// checkLaterUniques is for a past in which rows share a key that has become unique since. They have no order.
func (w *world) checkLaterUniques(in session) {
	w.count("ViewAt: rows that share a unique key")
	for _, t := range in.tables {
		w.checkTable(in, t)
		for _, x := range in.state.Indexes(t) {
			q := w.indexQuery(in.state, t, x)
			w.sameSet("Collect", q, in.Query(q).Collect(), in.state.Rows(q))
			w.same("Count", q, in.Query(q).Count(), len(in.state.Rows(q)))
		}
	}
}

// forkPast forks one table of a view. No commit could have the revision that its writes get, so a trial finds that out.
func (w *world) forkPast(view driver.View, in session) {
	t, state, trial := w.anyTable(in.tables), *in.state, view.Fork()
	defer trial.Rollback()
	for _, row := range w.validRows(state, t, model.Upsert, 1) {
		_, err := trial.Table(t).Put(model.Upsert, row)
		w.must(err, "Upsert in a fork of the past")
		state.Tables[t.Number].Next = trial.Table(t).Revision()
		w.count("ViewAt: forked")
		w.holdFork(view.Fork(), session{state: &state, tables: []*declare.Table{t}, past: true})
	}
}
