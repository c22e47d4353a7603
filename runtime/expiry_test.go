package runtime_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestRowGoesAtItsTimeAndNotBefore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, start := closedAtEnd(t, NewDB()), time.Now()
		noError(t, errorOf(db.Login.InsertMany([]Login{{"idle", start}, {"busy", start}, {"never", time.Time{}}})))
		noError(t, errorOf(db.Login.Insert(Login{"old", start.Add(-23 * time.Hour)})))
		pass(time.Hour - 1)
		equal(t, db.Login.Len(), 4)
		pass(1)
		equal(t, db.Login.Len(), 3)
		noError(t, db.Login.Update(Login{"busy", time.Now()}))

		for change, err := range db.Login.ByToken().Eq("idle").Watch(t.Context()) {
			noError(t, err)
			if change.Kind == wt.Deleted {
				break
			}
		}
		equal(t, time.Since(start), 24*time.Hour)
		pass(time.Hour - 1)
		equal(t, db.Login.Len(), 2)
		pass(100 * time.Hour)
		equal(t, db.Login.All().Collect(), []Login{{Token: "never"}})
	})
}

func TestDueRowStaysWhileOthersReferToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, soon := closedAtEnd(t, NewDB()), time.Now().Add(time.Minute)
		noError(t, errorOf(db.Lease.InsertMany([]Lease{
			{ID: 1, Until: soon}, {ID: 2, Parent: 1},
			{ID: 3, Until: soon}, {ID: 4, Owner: 3},
			{ID: 5, Until: soon, Parent: 6}, {ID: 6, Until: soon, Parent: 5},
		})))
		pass(time.Hour)
		equal(t, leases(db.Lease), []uint64{1, 2})
		noError(t, db.Lease.Update(Lease{ID: 2}))
		pass(time.Second)
		equal(t, leases(db.Lease), []uint64{2})
	})
}

func TestDueRowsGoBeforeOpenReturnsUnlessItIsReadOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		db, logins := opened(t, dir), make([]Login, 1000)
		for i := range logins {
			logins[i] = Login{strconv.Itoa(i), time.Now().Add(time.Duration(i/999) * 48 * time.Hour)}
		}
		noError(t, errorOf(db.Login.InsertMany(logins)))
		noError(t, db.Close())
		pass(25 * time.Hour)

		db = opened(t, dir, wt.ReadOnly())
		pass(time.Hour)
		equal(t, db.Login.Len(), 1000)
		noError(t, db.Close())

		db = opened(t, dir)
		equal(t, db.Login.Len(), 1)
		pass(48 * time.Hour)
		equal(t, db.Login.Len(), 0)
	})
}
