package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

// flood makes six commits to row 1, which together weigh more than a watcher may fall behind by.
func flood(t *testing.T, live items) {
	heavy := newItem(1).named(strings.Repeat("x", maxLag/8))
	must(t, live.upsert(heavy, heavy, heavy, heavy, heavy, heavy))
}

func primaryOnly(table *schema.Table) { table.Indexes = table.Indexes[:1] }

func TestAWatcherLagsOnlyBehindItsOwnChanges(t *testing.T) {
	_, live := newItems(t, primaryOnly)
	for id, want := range map[uint64]error{1: errs.ErrLagged, 2: nil} {
		wantError(t, fmt.Sprint("a watch of row ", id), live.where(byID, keyplan.Eq, id).Watch(t.Context(), true, func(c Change) bool {
			if c.Kind == Synced {
				flood(t, live)
				must(t, live.fill(2+id%2, 2+id%2))
			}
			return c.Kind == Synced
		}), want)
	}
	wantEqual(t, "interests that are left", live.table.listeners.count, 0)
}

func TestASlowLoopReadsOnFromHistory(t *testing.T) {
	_, live := newItems(t, primaryOnly, withHistory)
	var revisions []uint64
	must(t, live.By(byID).WatchFrom(t.Context(), 0, func(c Change) bool {
		revisions = append(revisions, c.Revision)
		switch c.Revision {
		case 0:
			must(t, live.fill(2, 2))
		case 1:
			flood(t, live)
		}
		return c.Revision < 7
	}))
	wantEqual(t, "revisions", fmt.Sprint(revisions), "[0 1 2 3 4 5 6 7]")
}

// changesSince returns what WatchFrom yields before Synced, as kind@revision with ! on a commit's last change.
func changesSince(t *testing.T, q Query, revision uint64) (changes []string, err error) {
	err = q.WatchFrom(t.Context(), revision, func(c Change) bool {
		if c.Kind != Synced {
			kind := map[ChangeKind]string{Inserted: "insert", Updated: "update", Deleted: "delete"}[c.Kind]
			changes = append(changes, fmt.Sprint(kind, "@", c.Revision, map[bool]string{true: "!"}[c.Last]))
		}
		return c.Kind != Synced
	})
	return changes, err
}

func TestHistoryGoesWhenItIsOld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, live := newItems(t, withHistory)
		must(t, live.insertAll(itemsFrom(1, 2*dropsPerHold)))
		must(t, live.upsert(newItem(1).noting(1)))
		time.Sleep(time.Hour)
		must(t, live.remove(1))
		_, err := changesSince(t, live.By(byID), 0)
		wantError(t, "within the hour", err, nil)
		time.Sleep(10 * time.Minute)
		for _, revision := range []uint64{0, 1, 4} {
			_, err = changesSince(t, live.By(byID), revision)
			wantError(t, fmt.Sprint("from revision ", revision), err, errs.ErrCompacted)
		}
		changes, err := changesSince(t, live.By(byID), 2)
		must(t, err)
		wantEqual(t, "what is kept", fmt.Sprint(changes), "[delete@3!]")
		var kinds []ChangeKind
		must(t, live.History(t.Context(), []keyplan.Arg{word(1)}, func(c Change) bool { kinds = append(kinds, c.Kind); return true }))
		wantEqual(t, "History has just the delete", slices.Equal(kinds, []ChangeKind{Deleted}), true)
	})
}

func TestRevisionsGuardWrites(t *testing.T) {
	_, live := newItems(t, revised)
	must(t, live.fill(1, 2))
	stale := live.get(1)
	must(t, live.write(IfRevision, stale))
	wantError(t, "UpdateIf", live.write(IfRevision, stale), errs.ErrConflict)
	wantError(t, "DeleteIf", live.DeleteIf(new(Scratch), []keyplan.Arg{word(1)}, stale.Rev), errs.ErrConflict)
	must(t, live.DeleteIf(new(Scratch), []keyplan.Arg{word(1)}, 3))
	wantEqual(t, "the last revision", live.Revision(), 4)
}

func openStored(t *testing.T, dir string, plans ...*keyplan.Plan) (*DB, error) {
	var (
		tables []persist.Table
		codecs []*Codec
	)
	for _, plan := range plans {
		tables, codecs = append(tables, persist.Table{Plan: plan}), append(codecs, itemCodec)
	}
	return Open(t.Context(), dir, tables, codecs, persist.Options{})
}

func TestARepackAndARestartChangeNoRowAndNoHistory(t *testing.T) {
	const rows = fewestLinksToRepack
	dir, plan := t.TempDir(), planOf("Item", persisted, withHistory)
	db, err := openStored(t, dir, plan)
	must(t, err)
	live := itemsOf(db.Live(), 0)
	must(t, live.insertAll(itemsFrom(1, rows)))
	_, err = live.where(byID, keyplan.Le, rows-3).Delete()
	must(t, err)
	_, err = db.Repack(t.Context())
	must(t, err)
	wantEqual(t, "links", live.table.contents.Load().links.end(), 3)
	must(t, update(db, func(tx items) error { return errors.Join(tx.remove(rows), tx.upsert(newItem(rows-1).noting(1))) }))
	must(t, errors.Join(live.fill(1, 1), db.Close()))

	db, err = openStored(t, dir, plan)
	must(t, err)
	live = itemsOf(db.Live(), 0)
	wantIDs(t, "rows", live.By(byName), 1, rows-2, rows-1)
	changes, err := changesSince(t, live.By(byID), 2)
	wantEqual(t, "changes", fmt.Sprint(changes), "[delete@3 update@3! insert@4!]")
	must(t, errors.Join(err, db.Verify(t.Context()), db.Close()))
}

func TestWatchFromReplaysHistoryWhereOtherRowsDecide(t *testing.T) {
	_, live := newItems(t, withHistory)
	must(t, live.upsert(newItem(1).inGroup(5), newItem(2).inGroup(6), newItem(3).inGroup(1), newItem(2).inGroup(7)))
	must(t, live.remove(3))
	lowest := live.By(byGroup)
	lowest.Limit(2)
	lowest.Or()
	changes, err := changesSince(t, lowest, 1)
	must(t, err)
	wantEqual(t, "changes", fmt.Sprint(changes), "[insert@2! delete@3 insert@3! insert@5 delete@5!]")
	wantEqual(t, "retained versions", live.table.Stats().Retained, 0)
}

func TestAWatchWithALimitReadsLittleOfALargeQueryAtEachCommit(t *testing.T) {
	live := newGrouped(t, manyRows)
	last := descending(live.By(byID))
	last.Limit(3)
	rest := live.By(byID)
	rest.Except(&last)
	ids := live.meter(byID)
	must(t, rest.Watch(t.Context(), true, func(c Change) bool {
		if c.Kind == Synced {
			must(t, live.fill(manyRows+1, manyRows+1))
			return true
		}
		wantEqual(t, "the row that enters", decode(c.New).ID, manyRows-2)
		return false
	}))
	wantAtMost(t, "entries", ids.scanned, 100)
}
