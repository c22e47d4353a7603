package api

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"

	wt "github.com/worktable/worktable/runtime"
)

// closedAtEnd has db checked for integrity and closed when the test ends, unless it has been closed by then.
func closedAtEnd(t *testing.T, db *DB) *DB {
	t.Cleanup(func() {
		if err := db.Verify(context.Background()); err != nil && !errors.Is(err, wt.ErrClosed) {
			t.Error(err)
		}
		noError(t, db.Close())
	})
	return db
}

func opened(t *testing.T, dir string, opts ...wt.Option) *DB {
	t.Helper()
	db, err := OpenDB(dir, opts...)
	noError(t, err)
	return closedAtEnd(t, db)
}

func inMemoryAndStored(t *testing.T, test func(*testing.T, *DB)) {
	t.Run("memory", func(t *testing.T) { test(t, closedAtEnd(t, NewDB())) })
	t.Run("stored", func(t *testing.T) { test(t, opened(t, t.TempDir())) })
}

// untilSynced describes the changes of a watch up to Synced, or up to its error.
func untilSynced(changes iter.Seq2[wt.Change[Doc], error]) (seen []string, err error) {
	for c, err := range changes {
		if err != nil || c.Kind == wt.Synced {
			return seen, err
		}
		seen = append(seen, describe(c))
	}
	return seen, nil
}

func describe(c wt.Change[Doc]) string {
	return fmt.Sprintf("%d %v %s>%s", c.Revision, c.Kind, c.Old.Text, c.New.Text)
}

func leases(table LeaseReader) (ids []uint64) {
	for lease := range table.All().Rows() {
		ids = append(ids, lease.ID)
	}
	return ids
}
