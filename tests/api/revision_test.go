package api

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

// countedFrom adds a table's first revision to the digit that each description of a change starts with.
func countedFrom(start uint64, changes ...string) (counted []string) {
	for _, change := range changes {
		counted = append(counted, fmt.Sprint(start+uint64(change[0]-'0'), change[1:]))
	}
	return counted
}

func TestEachCommitTakesOneRevision(t *testing.T) {
	inMemoryAndStored(t, func(t *testing.T, db *DB) {
		start, began := db.Doc.Revision(), time.Now()
		numbered := func(changes ...string) []string { return countedFrom(start, changes...) }
		noError(t, errorOf(db.Doc.Insert(Doc{ID: "a", Rev: 99, Text: "1"})))
		isError(t, errorOf(db.Doc.Insert(Doc{ID: "a"})), wt.ErrDuplicate)
		noError(t, errorOf(db.Doc.InsertMany([]Doc{{ID: "b", Text: "2"}, {ID: "c", Text: "3"}})))
		view := db.View()
		defer view.Close()
		isError(t, db.Update(func(tx *DBTx) error { return errors.Join(tx.Doc.Delete("b"), wt.ErrFailed) }), wt.ErrFailed)
		isError(t, db.Doc.DeleteIf("a", start+2), wt.ErrConflict)
		isError(t, errorOf(db.Doc.UpdateIf(Doc{ID: "x"})), wt.ErrConflict)
		noError(t, db.Doc.DeleteIf("a", start+1))

		equal(t, db.Doc.All().Collect(), []Doc{{"b", start + 2, "2"}, {"c", start + 2, "3"}})
		equal(t, []uint64{view.Doc.Revision(), db.Doc.Revision()}, []uint64{start + 2, start + 3})
		seen, err := untilSynced(db.Doc.All().WatchFrom(t.Context(), 0))
		noError(t, err)
		equal(t, seen, numbered("1 Inserted >1", "2 Inserted >2", "2 Inserted >3", "3 Deleted 1>"))
		isError(t, errorOf(untilSynced(db.Doc.All().WatchFrom(t.Context(), start+4))), wt.ErrCompacted)

		seen = nil
		for _, table := range []DocReader{view.Doc, db.Doc} {
			for change, err := range table.History("a") {
				noError(t, err)
				if change.Time.Before(began) || change.Time.Location() != time.UTC {
					t.Errorf("a change after %v has the time %v", began, change.Time)
				}
				seen = append(seen, describe(change))
			}
		}
		equal(t, seen, numbered("1 Inserted >1", "1 Inserted >1", "3 Deleted 1>"))
		for _, err := range db.Account.All().WatchFrom(t.Context(), 0) {
			isError(t, err, errors.ErrUnsupported)
		}
	})
}

func TestUpdateIfLosesNoUpdateAndViewsHoldAPrefix(t *testing.T) {
	db := closedAtEnd(t, NewDB())
	noError(t, errorOf(db.Doc.InsertMany([]Doc{{ID: "0", Text: "0"}, {ID: "1", Text: "0"}})))
	const writers, each = 4, 500
	start := db.Doc.Revision()
	together(writers, func(worker int) {
		for done := 0; done < each; {
			doc, _ := db.Doc.Get(strconv.Itoa(worker % 2))
			n, _ := strconv.Atoi(doc.Text)
			doc.Text = strconv.Itoa(n + 1)
			if _, err := db.Doc.UpdateIf(doc); err == nil {
				done++
			} else if !errors.Is(err, wt.ErrConflict) {
				t.Error(err)
				return
			}
			view, sum := db.View(), 0
			for doc := range view.Doc.All().Rows() {
				n, _ := strconv.Atoi(doc.Text)
				sum += n
			}
			if revision := view.Doc.Revision(); start+uint64(sum) != revision {
				t.Errorf("a view at revision %d holds %d updates", revision, sum)
			}
			view.Close()
		}
	})
	equal(t, db.Doc.Revision(), start+writers*each)
}

func TestSlowLoopReadsOnFromHistory(t *testing.T) {
	const commits = 70_000 // more than a watcher may lag by
	for name, db := range map[string]*DB{"memory": closedAtEnd(t, NewDB()), "stored": opened(t, t.TempDir(), wt.WithSyncInterval(time.Hour))} {
		start := db.Doc.Revision()
		next := start + 1
		for change, err := range db.Doc.All().WatchFrom(t.Context(), 0) {
			noError(t, err)
			if change.Kind == wt.Synced && next == start+1 {
				for range commits {
					noError(t, errorOf(db.Doc.Upsert(Doc{ID: "a"})))
				}
				continue
			}
			if change.Revision != next || change.New.Rev != next || next > start+1 && change.Old.Rev != next-1 {
				t.Fatalf("%s: got %+v, want revision %d", name, change, next)
			}
			if next == start+commits {
				break
			}
			next++
		}
	}
}

func TestHistoryInMemoryGoesWithAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := closedAtEnd(t, NewDB())
		start := db.Doc.Revision()
		noError(t, errorOf(db.Doc.Insert(Doc{ID: "a", Text: "old"})))
		time.Sleep(24 * time.Hour)
		noError(t, db.Doc.Update(Doc{ID: "a", Text: "new"}))
		noError(t, errorOf(untilSynced(db.Doc.All().WatchFrom(t.Context(), 0))))
		time.Sleep(3 * time.Hour)
		isError(t, errorOf(untilSynced(db.Doc.All().WatchFrom(t.Context(), 0))), wt.ErrCompacted)
		seen, err := untilSynced(db.Doc.All().WatchFrom(t.Context(), start+1))
		noError(t, err)
		equal(t, seen, countedFrom(start, "2 Updated old>new"))
	})
}
