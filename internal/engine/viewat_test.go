package engine

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
)

func TestAViewAtATimeWaitsForAnEarlierCommitThatIsOnItsWay(t *testing.T) {
	for what, write := range map[string]func(items) error{
		"a single write": func(live items) error { return live.fill(1, 1) },
		"a transaction":  func(live items) error { return live.insertAll([]item{newItem(1)}) },
	} {
		db, live := newItems(t, withHistory)
		var viewer sync.WaitGroup
		at(t, beforePublication, func() {
			committed := time.Unix(0, db.clock.last.Load())
			viewer.Go(func() {
				past, err := db.ViewAt(t.Context(), committed)
				wantError(t, what, err, nil)
				if err == nil {
					wantEqual(t, "rows after "+what, itemsOf(past, 0).Len(), 1)
					past.CloseView()
				}
			})
			time.Sleep(20 * time.Millisecond) // a view that did not wait would be taken now
		})
		must(t, write(live))
		viewer.Wait()
	}
}

func TestManyGoroutinesReadOneViewOfThePast(t *testing.T) {
	const rows = 300
	_, live := newItems(t, withHistory)
	for id := range uint64(rows) {
		must(t, live.upsert(newItem(id+1).inGroup(id%7).tagged(uint16(id%3))))
	}
	revision := live.Revision()
	_, err := live.By(byID).Delete()
	must(t, err)
	must(t, live.fill(rows+1, 2*rows))
	past, err := live.ViewAt(t.Context(), revision)
	must(t, err)
	defer past.CloseView()
	var readers sync.WaitGroup
	for _, index := range []int{byID, byID, byName, byGroup, byGroup, byTags} {
		readers.Go(func() {
			then := itemsOf(past, 0)
			wantEqual(t, "rows", len(idsOf(descending(then.By(index)))), rows)
			wantEqual(t, "a row by name", then.getByName(newItem(5).Name).ID, 5)
		})
	}
	readers.Wait()
}

func TestAForkDrainsAQueueInLinearWork(t *testing.T) {
	const rows = 2000
	db, live := newItems(t)
	must(t, live.fill(1, rows))
	scans, fork := live.meter(byGroup), db.Live().Fork()
	defer fork.Rollback()
	queue := itemsOf(fork, 0)
	for id := uint64(1); id <= rows; id++ {
		wantEqual(t, "the first row", firstID(queue.By(byGroup)), id)
		must(t, queue.remove(id))
	}
	wantAtMost(t, "entries scanned", scans.scanned, 10*rows)
}

func TestAForkOfThePastRefusesADeleteThatItCannotCascade(t *testing.T) {
	db := newTestDB(t, planOf("Owner", withHistory), planOf("Document", refersTo("Owner", true)))
	must(t, itemsOf(db.Live(), owners).fill(1, 1))
	past, err := db.ViewAt(t.Context(), time.Now().Add(time.Hour))
	must(t, err)
	defer past.CloseView()
	fork := past.Fork()
	defer fork.Rollback()
	wantError(t, "Delete", itemsOf(fork, owners).remove(1), errs.ErrUndeclared)
	nothing, err := itemsOf(fork, owners).By(byID).Replace()
	must(t, err)
	_, err = nothing.Commit()
	wantError(t, "Replace", err, errs.ErrUndeclared)
	wantEqual(t, "rows", itemsOf(fork, owners).Len(), 1)
}

func TestDrainingThroughARangeOfASliceIsLinear(t *testing.T) {
	const rows = 2000
	for _, inFork := range []bool{true, false} {
		for _, desc := range []bool{false, true} {
			db, live := newTagged(t, rows, 2)
			scans, scope := live.meter(byTags), db.Live().Fork()
			if !inFork {
				scope.Rollback()
				var err error
				scope, err = db.Begin(t.Context(), nil)
				must(t, err)
			}
			queue, what := itemsOf(scope, 0), fmt.Sprintf("in a fork: %v, descending: %v", inFork, desc)
			head := func() uint64 {
				if desc {
					return firstID(descending(queue.where(byTags, keyplan.Ge, 0)))
				}
				return firstID(queue.where(byTags, keyplan.Ge, 0))
			}
			for n := range uint64(rows - 2) {
				id := n + 1
				if desc {
					id = rows - n
				}
				wantEqual(t, what, head(), id)
				must(t, queue.remove(id))
			}
			wantAtMost(t, what+": entries scanned", scans.scanned, 200*rows)
			// A row that loses its first tag comes at its second, which the walk has passed over before.
			if desc {
				must(t, queue.upsert(newItem(1).tagged(1)))
				wantEqual(t, what+": a row that has moved", head(), 1)
			} else {
				must(t, queue.upsert(newItem(7).tagged(0, 1)))
				wantEqual(t, what+": a row that is back", head(), 7)
			}
			scope.Rollback()
		}
	}
}

func TestAViewOfThePastHasRowsThatSharedAKeyBeforeItWasUnique(t *testing.T) {
	d := newDeployment(t, withHistory, func(t *schema.Table) { t.Indexes[byName].Unique = false })
	must(t, d.upsert(newItem(1).named("a"), newItem(2).named("a"), newItem(3).named("a"), newItem(4).named("a")))
	revision := d.Revision()
	must(t, errors.Join(d.remove(1), d.remove(2), d.upsert(newItem(3)), d.start(withHistory)))
	past, err := d.ViewAt(t.Context(), revision)
	must(t, err)
	defer past.CloseView()
	var readers sync.WaitGroup
	for _, index := range []int{byID, byName, byGroup} {
		readers.Go(func() { wantEqual(t, "rows", len(idsOf(itemsOf(past, 0).By(index))), 4) })
	}
	readers.Wait()
	named := itemsOf(past, 0).By(byName)
	named.Narrow(keyplan.Eq, keyplan.Arg{Text: "a"})
	wantEqual(t, "rows with the key", len(idsOf(named)), 4)

	followed := d.By(byName)
	followed.Narrow(keyplan.Eq, keyplan.Arg{Text: "a"})
	followed.Limit(9)
	followed.Or()
	changes, err := changesSince(t, followed, revision)
	must(t, err)
	wantEqual(t, "changes to those rows", len(changes), 3)
}

func TestAViewOfThePastCrossesAMigrationThatKeepsTheKeys(t *testing.T) {
	d := newDeployment(t, withHistory)
	must(t, d.upsert(newItem(1).noting(1), newItem(2).noting(2)))
	revision, then := d.Revision(), time.Unix(0, d.db.clock.last.Load())
	must(t, d.remove(2))
	d.migrate = func(it item) (item, error) { return it.noting(100 * it.Note), nil }
	must(t, d.start(withHistory, inVersion(2)))
	must(t, d.fill(3, 3))
	byRevision, err := d.ViewAt(t.Context(), revision)
	must(t, err)
	byTime, err := d.db.ViewAt(t.Context(), then)
	must(t, err)
	for _, past := range []Scope{byRevision, byTime} {
		rows := itemsOf(past, 0)
		wantIDs(t, "rows", rows.By(byID), 1, 2)
		wantEqual(t, "their notes", [2]uint64{rows.get(1).Note, rows.get(2).Note}, [2]uint64{100, 200})
		wantEqual(t, "the first one's revision", rows.get(1).Rev, revision-1)
		past.CloseView()
	}

	// Only the history has the row 2, and its changes now pass for those of the row 1.
	d.migrate = func(it item) (item, error) {
		if it.ID == 2 {
			it.ID = 1
		}
		return it, nil
	}
	must(t, d.start(withHistory, inVersion(3)))
	_, err = d.ViewAt(t.Context(), revision-1)
	wantError(t, "after a change of keys", err, errs.ErrCompacted)
}
