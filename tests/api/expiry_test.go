package api

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/anishathalye/porcupine"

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

// A due row may go at any moment. One that was put off in time must stay, and one that went must not come back.
func TestExpiryIsLinearizable(t *testing.T) {
	type state int
	const (
		absent state = iota
		due
		lasting
	)
	overdue, never := Login{"a", time.Unix(1, 0)}, Login{Token: "a"}
	calls := []struct {
		run  func(*DB) (wasThere bool)
		next func(was state) state // was is absent if the call did not find the row
	}{
		{func(db *DB) bool { return errorOf(db.Login.Insert(overdue)) != nil }, func(was state) state { return max(was, due) }},
		{func(db *DB) bool { return db.Login.Update(overdue) == nil }, func(was state) state { return min(was, due) }},
		{func(db *DB) bool { return db.Login.Update(never) == nil }, func(was state) state { return []state{absent, lasting, lasting}[was] }},
		{func(db *DB) bool { return found(db.Login.Get("a")) }, func(was state) state { return was }},
	}
	spec := porcupine.Model{
		Init: func() any { return absent },
		Step: func(before, input, output any) (bool, any) {
			if output.(bool) {
				return before != absent, calls[input.(int)].next(before.(state))
			}
			return before != lasting, calls[input.(int)].next(absent)
		},
	}
	for seed := range uint64(scaled(8)) {
		db := closedAtEnd(t, NewDB())
		var clock atomic.Int64
		histories := make([][]porcupine.Operation, 3)
		together(len(histories), func(worker int) {
			rng := rand.New(rand.NewPCG(seed, uint64(worker)))
			for range 2000 {
				kind, start := rng.IntN(len(calls)), clock.Add(1)
				saw := calls[kind].run(db)
				histories[worker] = append(histories[worker], porcupine.Operation{Input: kind, Output: saw, Call: start, Return: clock.Add(1)})
				runtime.Gosched() // so that the sweeper gets its turns
			}
		})
		if !porcupine.CheckOperations(spec, slices.Concat(histories...)) {
			t.Fatalf("seed %d: the history is not linearizable", seed)
		}
	}
}
