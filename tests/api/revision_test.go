package api

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/wal/vfs/simfs"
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

// A consumer keeps a copy of a query. It applies a commit only once it has all of it.
type consumer struct {
	docs     map[string]Doc
	revision uint64
}

// follow takes up to budget changes, and then dies where it stands.
func (c *consumer) follow(t *testing.T, query wt.Query[Doc], budget int) {
	var commit []wt.Change[Doc]
	for change, err := range query.WatchFrom(context.Background(), c.revision) {
		noError(t, err)
		if change.Kind == wt.Synced {
			c.revision = change.Revision
			return
		}
		if budget == 0 {
			return
		}
		budget--
		commit = append(commit, change)
		if !change.Last {
			continue
		}
		for _, change := range commit {
			id := max(change.Old.ID, change.New.ID)
			if change.Revision <= c.revision || c.docs[id] != change.Old {
				t.Fatalf("at revision %d with %+v, got %+v", c.revision, c.docs[id], change)
			}
			c.docs[id] = change.New
		}
		maps.DeleteFunc(c.docs, func(_ string, doc Doc) bool { return doc == Doc{} })
		c.revision, commit = change.Revision, nil
	}
}

func TestConsumerEndsWithAnExactCopyThroughKillsAndCrashes(t *testing.T) {
	for seed := range uint64(scaled(16)) {
		rng := rand.New(rand.NewPCG(seed, 0))
		disk, copied := simfs.New(seed), consumer{docs: map[string]Doc{}}
		const lives = 6
		for life := range lives {
			db, err := OpenDB("store", wt.WithSyncInterval(time.Hour), impl.StoreOption(func(o *persist.Options) {
				o.FS, o.Tuning.Manual = disk, true
			}))
			noError(t, err)
			query := db.Doc.ByID().Lt("6")
			for step := range 60 {
				id, text := strconv.Itoa(rng.IntN(8)), fmt.Sprint(life, step)
				switch rng.IntN(12) {
				case 0:
					err = db.Checkpoint(t.Context())
				case 1:
					err = db.Compact(t.Context())
				case 2, 3:
					copied.follow(t, query, rng.IntN(20))
				case 4:
					_, err = db.Doc.ByID().Eq(id).Delete()
				case 5:
					_, err = db.Doc.ByID().Ge(id).Modify(func(doc *Doc) error { doc.Text = text; return nil })
				default:
					_, err = db.Doc.Upsert(Doc{ID: id, Text: text})
				}
				noError(t, err)
			}
			if life == lives-1 {
				copied.follow(t, query, -1)
				want := map[string]Doc{}
				for doc := range query.Rows() {
					want[doc.ID] = doc
				}
				equal(t, copied.docs, want)
			}
			disk = disk.PowerCut(rng.Uint64())
			_ = db.Close() // on the disk that is gone
		}
	}
}
