package api

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func texts(docs DocReader) (all string) {
	for doc := range docs.All().Rows() {
		all += doc.ID + "=" + doc.Text + " "
	}
	return all
}

// editDocs makes some commits, and returns the revision and the rows after each.
func editDocs(t *testing.T, db *DB) map[uint64]string {
	states := map[uint64]string{}
	for _, edit := range []func() error{
		func() error { return errorOf(db.Doc.InsertMany([]Doc{{ID: "a", Text: "1"}, {ID: "b", Text: "1"}})) },
		func() error { return db.Doc.Update(Doc{ID: "a", Text: "2"}) },
		func() error { return errorOf(db.Doc.Insert(Doc{ID: "c"})) },
		func() error { return errorOf(db.Doc.All().Delete()) },
		func() error { return errorOf(db.Doc.Insert(Doc{ID: "b", Text: "3"})) },
	} {
		noError(t, edit())
		states[db.Doc.Revision()] = texts(db.Doc)
	}
	return states
}

func TestAViewAtARevisionHasTheRowsOfThen(t *testing.T) {
	check := func(db *DB, states map[uint64]string) {
		for revision, want := range states {
			past, err := db.Doc.ViewAt(revision)
			noError(t, err)
			equal(t, texts(past.Doc), want)
			equal(t, past.Doc.Revision(), revision)
			isError(t, errorOf(past.Doc.All().Delete()), wt.ErrReadOnly)
			isError(t, panicOf(func() { past.Account.Get(1) }), wt.ErrUndeclared)
			isError(t, panicOf(func() { past.Account.All().Collect() }), wt.ErrUndeclared)
			past.Close()
		}
		isError(t, errorOf(db.Doc.ViewAt(db.Doc.Revision()+1)), wt.ErrCompacted)
		equal(t, db.Stats().OpenViews, 0)
	}
	memory := closedAtEnd(t, NewDB())
	check(memory, editDocs(t, memory))

	dir := t.TempDir()
	db := opened(t, dir)
	states := editDocs(t, db)
	check(db, states)
	noError(t, errors.Join(db.Checkpoint(t.Context()), db.Close()))
	check(opened(t, dir, wt.ReadOnly()), states)
}

func TestAForkOfThePastHasOnlyItsTables(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	var revision uint64
	for r, rows := range editDocs(t, db) {
		if rows == "a=2 b=1 " {
			revision = r
		}
	}
	past, err := db.Doc.ViewAt(revision)
	noError(t, err)
	plan := past.Fork()
	defer plan.Rollback()
	past.Close()
	noError(t, errors.Join(plan.Doc.Delete("a"), errorOf(plan.Doc.Insert(Doc{ID: "c", Text: "4"}))))
	equal(t, texts(plan.Doc), "b=1 c=4 ")
	isError(t, errorOf(plan.Login.Insert(Login{})), wt.ErrUndeclared)
	isError(t, panicOf(func() { plan.Login.Len() }), wt.ErrUndeclared)
}

func TestAViewAtATimeHasExactlyTheCommitsUpToIt(t *testing.T) {
	for _, db := range []*DB{closedAtEnd(t, NewDB()), opened(t, t.TempDir()), opened(t, t.TempDir(), wt.WithSyncInterval(time.Hour))} {
		states := editDocs(t, db)
		for change, err := range db.Doc.History("b") {
			noError(t, err)
			past, err := db.ViewAt(change.Time)
			noError(t, err)
			equal(t, texts(past.Doc), states[change.Revision])
			isError(t, panicOf(func() { past.Account.Len() }), wt.ErrUndeclared)
			past.Close()

			before, err := db.ViewAt(change.Time.Add(-time.Nanosecond))
			noError(t, err)
			equal(t, texts(before.Doc), states[change.Revision-1])
			before.Close()
		}
		future, err := db.ViewAt(time.Now().Add(time.Hour))
		noError(t, err)
		equal(t, texts(future.Doc), texts(db.Doc))
		future.Close()
	}
}

func TestAViewOfWhatIsNoLongerKeptIsAnError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, start := closedAtEnd(t, NewDB()), time.Now()
		revision := db.Doc.Revision()
		time.Sleep(time.Second)
		editDocs(t, db)
		time.Sleep(48 * time.Hour)
		isError(t, errorOf(db.ViewAt(start)), wt.ErrCompacted)
		isError(t, errorOf(db.Doc.ViewAt(revision)), wt.ErrCompacted)
		quiet, err := db.ViewAt(time.Now().Add(-time.Hour))
		noError(t, err)
		defer quiet.Close()
		equal(t, texts(quiet.Doc), "b=3 ")
	})
}

func TestAMistakeIsUndoneFromAViewOfThePast(t *testing.T) {
	db := opened(t, t.TempDir())
	noError(t, errorOf(db.Doc.InsertMany([]Doc{{ID: "a", Text: "1"}, {ID: "b", Text: "1"}, {ID: "c", Text: "1"}})))
	revision := db.Doc.Revision()
	noError(t, errors.Join(db.Doc.Delete("a"), db.Doc.Update(Doc{ID: "b"}), errorOf(db.Doc.Insert(Doc{ID: "d"}))))
	past, err := db.Doc.ViewAt(revision)
	noError(t, err)
	defer past.Close()
	equal(t, past.Doc.ByID().Ge("a").Except(past.Doc.ByID().Eq("b")).Count(), 2)
	done, err := db.Doc.All().Replace(past.Doc.All().Rows())
	noError(t, err)
	equal(t, done, wt.Replaced{Inserted: 1, Updated: 1, Deleted: 1})
	equal(t, texts(db.Doc), "a=1 b=1 c=1 ")
}
