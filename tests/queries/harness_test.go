package queries

import (
	"context"
	"errors"
	"reflect"
	"testing"

	wt "github.com/worktable/worktable/runtime"
)

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func isError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func panicOf(fn func()) (cause any) {
	defer func() { cause = recover() }()
	fn()
	return nil
}

// A row is a Person or a Package.
type row interface{ key() uint32 }

func (p Person) key() uint32  { return p.ID }
func (p Package) key() uint32 { return p.ID }

func keysOf[R row](rows []R) (keys []uint32) {
	for _, row := range rows {
		keys = append(keys, row.key())
	}
	return keys
}

func gives[R row](t *testing.T, q wt.Query[R], want ...uint32) {
	t.Helper()
	equal(t, keysOf(q.Collect()), want)
	equal(t, q.Count(), len(want))
}

// newDB returns a database that is verified when the test ends, and must keep no old row by then.
func newDB(t *testing.T) *DB {
	db := NewDB()
	t.Cleanup(func() {
		if !t.Failed() {
			noError(t, db.Verify(context.Background()))
			equal(t, db.Stats().RetainedVersions, 0)
			noError(t, db.Close())
		}
	})
	return db
}
