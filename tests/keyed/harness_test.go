package keyed

import (
	"fmt"
	"slices"
	"testing"

	wt "github.com/worktable/worktable/runtime"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string, opts ...wt.Option) *DB {
	t.Helper()
	db, err := OpenDB(dir, opts...)
	must(t, err)
	t.Cleanup(func() { _ = db.Close() }) // a test that cares has closed it already
	return db
}

// readers is what a database, a view and a transaction have in common.
type readers struct {
	Pod   PodReader
	User  UserReader
	Job   JobReader
	Route RouteReader
}

func readersOf(db *DB) readers { return readers{db.Pod, db.User, db.Job, db.Route} }

// everywhere fills a store, and checks it in that transaction, live, after a reopen, and in a view
// that outlives the rows.
func everywhere(t *testing.T, fill func(*DBTx) error, check func(*testing.T, readers)) {
	dir := t.TempDir()
	db := open(t, dir)
	in := func(name string, r readers) { t.Run(name, func(t *testing.T) { check(t, r) }) }
	must(t, db.Update(func(tx *DBTx) error {
		must(t, fill(tx))
		check(t, readers{tx.Pod, tx.User, tx.Job, tx.Route})
		return nil
	}))
	in("live", readersOf(db))
	must(t, db.Checkpoint(t.Context()))
	must(t, db.Verify(t.Context()))
	must(t, db.Close())

	db = open(t, dir)
	in("reopened", readersOf(db))
	view := db.View()
	defer view.Close()
	for _, deleteAll := range []func() (int, error){db.Pod.All().Delete, db.User.All().Delete, db.Job.All().Delete, db.Route.All().Delete} {
		_, err := deleteAll()
		must(t, err)
	}
	in("view", readers{view.Pod, view.User, view.Job, view.Route})
	must(t, db.Verify(t.Context()))
}

// expect returns a function that compares a query's rows, by their labels, with those wanted.
func expect[R any](t *testing.T, label func(R) any) func(q wt.Query[R], want ...any) {
	return func(q wt.Query[R], want ...any) {
		t.Helper()
		var got []any
		for row := range q.Rows() {
			got = append(got, label(row))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) || q.Count() != len(want) {
			t.Errorf("got %v and a count of %d, want %v", got, q.Count(), want)
		}
		got = nil
		for row := range q.Desc().Rows() {
			got = append(got, label(row))
		}
		slices.Reverse(got)
		if len(got) != len(want) {
			t.Errorf("descending, got %v, want %v", got, want)
		}
	}
}

func insert[R, K any](table interface{ InsertMany([]R) ([]K, error) }, rows ...R) error {
	_, err := table.InsertMany(rows)
	return err
}
