package engine

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist/schema"
)

// pass lets time go by in a bubble, and whatever falls due in it run.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func in(d time.Duration) time.Time { return time.Now().Add(d) }

// bothWaysToExpire runs a test on rows that go one by one, and on rows that go in transactions.
func bothWaysToExpire(t *testing.T, test func(*testing.T, items)) {
	for name, options := range map[string][]option{"alone": {expiring}, "referred to": {expiring, refersTo("Item", false)}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, live := newItems(t, options...)
				test(t, live)
			})
		})
	}
}

func TestRowsGoAtTheirTime(t *testing.T) {
	bothWaysToExpire(t, func(t *testing.T, live items) {
		must(t, live.upsert(newItem(1), newItem(2).dueAt(in(time.Hour)), newItem(3).dueAt(in(time.Second))))
		pass(time.Second - 1)
		wantIDs(t, "just before", live.By(byID), 1, 2, 3)
		pass(1)
		wantIDs(t, "at the first time", live.By(byID), 1, 2)
		pass(time.Hour)
		wantIDs(t, "after the second", live.By(byID), 1)
	})
}

func TestARowThatChangesAsItFallsDue(t *testing.T) {
	bothWaysToExpire(t, func(t *testing.T, live items) {
		due := in(time.Second)
		must(t, live.upsert(newItem(1).dueAt(due), newItem(2).dueAt(due), newItem(3).dueAt(due), newItem(4).dueAt(due)))
		at(t, beforeExpiring, func() {
			err := live.upsert(newItem(1).dueAt(in(time.Minute)), newItem(2), newItem(3).dueAt(due).noting(1))
			wantError(t, "the changes", errors.Join(err, live.remove(4)), nil)
		})
		pass(time.Second)
		wantIDs(t, "put off, made to last, and still due", live.By(byID), 1, 2)
		pass(time.Minute)
		wantIDs(t, "at the new time", live.By(byID), 2)
	})
}

func TestRowsFollowAClockThatJumps(t *testing.T) {
	bothWaysToExpire(t, func(t *testing.T, live items) {
		var jumped atomic.Int64
		live.table.db.sweeper.now = func() time.Time { return in(time.Duration(jumped.Load())) }
		must(t, live.upsert(newItem(1).dueAt(in(time.Second)), newItem(2).dueAt(in(24*time.Hour))))
		jumped.Store(int64(-time.Hour))
		pass(time.Hour)
		wantIDs(t, "an hour after the clock was set back by one", live.By(byID), 1, 2)
		pass(time.Second)
		wantIDs(t, "at the first time by that clock", live.By(byID), 2)
		jumped.Store(int64(24 * time.Hour))
		pass(longestSleep)
		wantIDs(t, "soon after it has leapt ahead", live.By(byID))
	})
}

func TestADueRowStaysWhileOthersReferToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTestDB(t, planOf("Owner", expiring), planOf("Document", refersTo("Owner", true)), planOf("Pin", refersTo("Document", false)))
		table := func(number int) items { return itemsOf(db.Live(), number) }
		must(t, table(owners).upsert(newItem(1).dueAt(in(time.Second)), newItem(2).dueAt(in(time.Second))))
		must(t, table(documents).upsert(newItem(1).under(1), newItem(2).under(1), newItem(3).under(2)))
		must(t, table(pins).upsert(newItem(1).under(2)))
		pass(time.Hour)
		wantIDs(t, "owners", table(owners).By(byID), 1)
		wantIDs(t, "documents", table(documents).By(byID), 1, 2)
		must(t, table(pins).upsert(newItem(1)))
		pass(time.Second)
		wantEqual(t, "rows once the pin has let go", table(owners).Len()+table(documents).Len(), 0)
	})
}

func TestAHeldRowHoldsOnlyThroughWhatStaysWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// A document goes with the owners in its Parent and its Group, but holds the one in its Note.
		also := func(table *schema.Table) {
			holds := indexOn("Note")
			holds.Ref = "Owner"
			table.Indexes[byGroup].Ref, table.Indexes[byGroup].Cascade = "Owner", true
			table.Indexes = append(table.Indexes, holds)
		}
		db := newTestDB(t, planOf("Owner", expiring), planOf("Document", refersTo("Owner", true), also), planOf("Pin", refersTo("Owner", false)))
		table := func(number int) items { return itemsOf(db.Live(), number) }
		for id := range uint64(4) {
			must(t, table(owners).upsert(newItem(id+1).dueAt(in(time.Second))))
		}
		must(t, table(documents).upsert(newItem(1).under(1).inGroup(2).noting(3), newItem(2).under(1).noting(4)))
		must(t, table(pins).upsert(newItem(1).under(1)))
		pass(time.Second)
		wantIDs(t, "owners", table(owners).By(byID), 1, 4)
		wantIDs(t, "documents", table(documents).By(byID), 2)
	})
}

// chain returns rows that fell due one after the other, of which each refers to the one before it.
func chain(length uint64) (rows []item) {
	for id := uint64(1); id <= length; id++ {
		rows = append(rows, newItem(id).under(id-1).dueAt(time.Unix(int64(id), 0)))
	}
	return rows
}

func TestAChainThatIsHeldAtItsEndTakesLinearWork(t *testing.T) {
	const rows, byParent = 2 * expiryBatch, byTags + 1
	db, live := newItems(t, refersTo("Item", false), expiring)
	db.sweeper.stop()
	must(t, live.insertAll(append(chain(rows), newItem(rows+1).under(rows))))
	wantAtMost(t, "entries", live.meter(byParent).during(func() {
		db.sweeper.stopped = false
		must(t, db.sweeper.sweep(context.Background()))
	}), 10*rows)
	wantEqual(t, "rows", live.Len(), rows+1)
}

func TestRowsThatAreDueGoBeforeOpenReturnsWhateverTheirOrder(t *testing.T) {
	dir := t.TempDir()
	plans := []*schema.Plan{
		planOf("Parent", persisted, expiring),
		planOf("Child", persisted, expiring, refersTo("Parent", false)),
		planOf("Chain", persisted, expiring, refersTo("Chain", false)),
	}
	db, err := openStored(t, dir, plans...)
	must(t, err)
	db.sweeper.stop()
	must(t, db.Update(func(s Scope) error {
		past := time.Unix(1, 0)
		return errors.Join(itemsOf(s, 0).upsert(newItem(1).dueAt(past)), itemsOf(s, 1).upsert(newItem(1).dueAt(past).under(1)),
			itemsOf(s, 2).insertAll(chain(10*expiryBatch)))
	}))
	must(t, db.Close())

	db, err = openStored(t, dir, plans...)
	must(t, err)
	db.sweeper.stop()
	for number, plan := range plans {
		wantEqual(t, fmt.Sprint("rows of ", plan.Table.Name), itemsOf(db.Live(), number).Len(), 0)
	}
	must(t, db.Close())
}
