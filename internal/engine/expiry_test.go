package engine

import (
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist"
	"github.com/worktable/worktable/persist/keyplan"
	"github.com/worktable/worktable/persist/schema"
	"github.com/worktable/worktable/wal/errs"
	"github.com/worktable/worktable/wal/vfs/simfs"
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
		live.table.sweeper.now = func() time.Time { return in(time.Duration(jumped.Load())) }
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

func TestACycleGoesWithoutTheHeldRowThatItCascadesFrom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, live := newItems(t, expiring, refersTo("Item", true), holdsByNote("Item"))
		due := in(time.Second)
		must(t, update(db, func(tx items) error {
			return tx.upsert(newItem(1).dueAt(due), newItem(2).dueAt(due).noting(3), newItem(3).dueAt(due).noting(2).under(1), newItem(4).noting(1))
		}))
		pass(time.Minute)
		wantIDs(t, "rows", live.By(byID), 1, 4)
	})
}

// chain returns rows that fell due one after the other, of which each refers to the one before it.
func chain(length uint64) (rows []item) {
	for id := uint64(1); id <= length; id++ {
		rows = append(rows, newItem(id).under(id-1).dueAt(time.Unix(int64(id), 0)))
	}
	return rows
}

// sweepOnce has a sweeper that was stopped take one pass.
func sweepOnce(t *testing.T, sw *sweeper) {
	t.Helper()
	sw.mu.Lock()
	sw.stopped, sw.onDue = false, func() {}
	sw.mu.Unlock()
	must(t, sw.sweep(t.Context(), rowsPerSweepTx))
}

func TestAChainInAnyOrderTakesOnePassOfLinearWork(t *testing.T) {
	const length, byParent = 8 * expiryBatch, byTags + 1
	db, live := newItems(t, refersTo("Item", false), expiring)
	db.stopSweepers()
	rows := chain(length)
	for i, second := range rand.New(rand.NewPCG(1, 2)).Perm(length) {
		rows[i] = rows[i].dueAt(time.Unix(int64(second)+1, 0))
	}
	must(t, live.insertAll(rows))
	wantAtMost(t, "entries", live.meter(byParent).during(func() { sweepOnce(t, live.table.sweeper) }), 10*length)
	wantEqual(t, "rows", live.Len(), 0)
}

func TestTheSweepAtOpenEndsThoughRowsKeepFallingDue(t *testing.T) {
	db, live := newItems(t, refersTo("Item", false), expiring)
	sw, rows := db.sweepers[0], []item{newItem(1).dueAt(time.Unix(1, 0)), newItem(2).under(1)}
	sw.stop()
	for id := uint64(3); id < 1000; id++ {
		rows = append(rows, newItem(id).dueAt(time.Unix(int64(id), 0)))
	}
	must(t, live.insertAll(rows))
	var seconds atomic.Int64
	seconds.Store(10)
	sw.stopped, sw.onDue, sw.now = false, func() {}, func() time.Time { return time.Unix(seconds.Add(1), 0) }
	must(t, sw.sweepAtOpen(t.Context()))
	wantEqual(t, "rows", live.Len(), len(rows)-9)
}

// replicaWith makes db a replica, and gives its first tables some rows each.
func replicaWith(t *testing.T, db *DB, rowsOf ...[]item) *Replica {
	t.Helper()
	replica, err := db.Reserve()
	must(t, err)
	for table, rows := range rowsOf {
		must(t, db.Update(func(s Scope) error {
			return replica.Permit(func() error { return itemsOf(s, table).insertAll(rows) })
		}))
	}
	return replica
}

func TestAReplicaSweepsOnlyTheGroupsThatAreDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTestDB(t, planOf("Job", expiring, refersTo("Job", false)), planOf("Token", expiring))
		replica := replicaWith(t, db, []item{newItem(1).dueAt(in(time.Hour))}, []item{newItem(1).dueAt(in(time.Second))})
		for _, table := range slices.Backward(db.tables) {
			pass(45 * time.Minute)
			cutoffs := replica.Due(time.Now())
			wantEqual(t, "one cutoff, of "+table.plan.Table.Name, len(cutoffs) == 1 && cutoffs[0].Table == table, true)
			must(t, replica.Expire(cutoffs))
			wantEqual(t, "rows", itemsOf(db.Live(), table.number).Len(), 0)
		}
	})
}

func TestAReplicaIsToldAgainAfterTheClockWasSetBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTestDB(t, planOf("Token", expiring))
		var jumped, calls atomic.Int64
		sw := db.sweepers[0]
		sw.now = func() time.Time { return in(time.Duration(jumped.Load())) }
		replica := replicaWith(t, db, []item{newItem(1).dueAt(in(time.Second))})
		replica.OnDue(func() { calls.Add(1) })
		pass(time.Second)
		jumped.Store(int64(-time.Hour))
		wantEqual(t, "cutoffs", len(replica.Due(sw.now())), 0)
		pass(time.Hour)
		wantEqual(t, "calls", calls.Load(), 2)
	})
}

func TestAReplicaDeletesTheSameRowsHoweverItsTablesAreGrouped(t *testing.T) {
	left := func(more ...*keyplan.Plan) int {
		db := newTestDB(t, append([]*keyplan.Plan{planOf("Job", expiring), planOf("Token", expiring)}, more...)...)
		rows := chain(3 * replicaExpiryBatch / 4)
		replica := replicaWith(t, db, rows, rows)
		must(t, replica.Expire(replica.Due(in(time.Hour))))
		return itemsOf(db.Live(), 1).Len()
	}
	alsoToToken := func(table *schema.Table) { table.Indexes[byGroup].Ref = "Token" }
	wantEqual(t, "tokens", left(planOf("Tie", refersTo("Job", false), alsoToToken)), left())
}

func TestASlowTransactionHoldsUpOnlyTheExpiryOfItsGroup(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := newTestDB(t, planOf("Job", expiring, refersTo("Job", false)), planOf("Token", expiring))
		jobs, tokens := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1)
		must(t, errors.Join(jobs.upsert(newItem(1).dueAt(in(time.Second))), tokens.upsert(newItem(1).dueAt(in(2*time.Second)))))
		must(t, db.Transact(t.Context(), db.tables[:1], func(Scope) error {
			pass(time.Minute)
			wantEqual(t, "tokens meanwhile", tokens.Len(), 0)
			return nil
		}))
		synctest.Wait()
		wantEqual(t, "jobs afterwards", jobs.Len(), 0)
	})
}

// dueOwners returns a store whose owners are overdue, and have so many documents each, with history.
func dueOwners(t *testing.T, documentsOf ...int) (db *DB, table func(number int) items) {
	db, err := openStored(t, t.TempDir(), planOf("Owner", persisted, expiring), planOf("Document", persisted, withHistory, refersTo("Owner", true)))
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	db.stopSweepers()
	table = func(number int) items { return itemsOf(db.Live(), number) }
	var rows []item
	for i, count := range documentsOf {
		owner := uint64(i + 1)
		must(t, table(owners).upsert(newItem(owner).dueAt(time.Unix(int64(owner), 0))))
		for range count {
			rows = append(rows, newItem(uint64(len(rows)+1)).under(owner))
		}
	}
	must(t, table(documents).insertAll(rows))
	return db, table
}

func TestABatchIsBoundedByWhatCascades(t *testing.T) {
	db, table := dueOwners(t, slices.Repeat([]int{fullRows / 2}, 6)...)
	live := table(documents)
	before := live.Revision()
	sweepOnce(t, db.sweepers[0])
	wantEqual(t, "documents", live.Len(), 0)
	wantEqual(t, "commits", live.Revision()-before, 3)
}

func TestARowThatFitsInNoCommitHoldsUpNoOther(t *testing.T) {
	db, table := dueOwners(t, 1, fullRows, 1)
	db.sweepers[0].mostLogged = 2000
	sweepOnce(t, db.sweepers[0])
	wantIDs(t, "owners", table(owners).By(byID), 2)
	wantEqual(t, "documents", table(documents).Len(), fullRows)

	_, err := table(documents).where(byID, keyplan.Gt, 5).Delete()
	must(t, err)
	db.sweepers[0].nextRetry = time.Now()
	sweepOnce(t, db.sweepers[0])
	wantIDs(t, "owners once the cascade fits", table(owners).By(byID))
}

func TestAChainThatIsHeldAtItsEndTakesLinearWork(t *testing.T) {
	const rows, byParent = 2 * expiryBatch, byTags + 1
	db, live := newItems(t, refersTo("Item", false), expiring)
	db.stopSweepers()
	must(t, live.insertAll(append(chain(rows), newItem(rows+1).under(rows))))
	wantAtMost(t, "entries", live.meter(byParent).during(func() {
		sweepOnce(t, live.table.sweeper)
	}), 10*rows)
	wantEqual(t, "rows", live.Len(), rows+1)
}

func TestRowsThatAreDueGoBeforeOpenReturnsWhateverTheirOrder(t *testing.T) {
	dir := t.TempDir()
	plans := []*keyplan.Plan{
		planOf("Parent", persisted, expiring),
		planOf("Child", persisted, expiring, refersTo("Parent", false)),
		planOf("Chain", persisted, expiring, refersTo("Chain", false)),
	}
	db, err := openStored(t, dir, plans...)
	must(t, err)
	db.stopSweepers()
	must(t, db.Update(func(s Scope) error {
		past := time.Unix(1, 0)
		return errors.Join(itemsOf(s, 0).upsert(newItem(1).dueAt(past)), itemsOf(s, 1).upsert(newItem(1).dueAt(past).under(1)),
			itemsOf(s, 2).insertAll(chain(10*expiryBatch)))
	}))
	must(t, db.Close())

	db, err = openStored(t, dir, plans...)
	must(t, err)
	db.stopSweepers()
	for number, plan := range plans {
		wantEqual(t, fmt.Sprint("rows of ", plan.Table.Name), itemsOf(db.Live(), number).Len(), 0)
	}
	must(t, db.Close())
}

func TestAFullDiskPutsOffTheExpiryButNotTheOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := simfs.New(1)
		open := func() *DB {
			tables := []persist.Table{{Plan: planOf("Item", persisted, expiring, refersTo("Item", true))}}
			db, err := Open(t.Context(), "/", tables, []*Codec{itemCodec}, persist.Options{FS: disk, Logger: slog.New(slog.DiscardHandler)})
			must(t, err)
			return db
		}
		db, rows := open(), itemsFrom(1, rowsAtOpen+expiryBatch)
		for i := range rows {
			rows[i] = rows[i].dueAt(in(time.Hour))
		}
		must(t, errors.Join(itemsOf(db.Live(), 0).insertAll(rows), db.Close()))
		pass(time.Hour)

		disk.SetHook(func(c simfs.Call) error {
			if c.Op == simfs.Write {
				return syscall.ENOSPC
			}
			return nil
		})
		db = open()
		live := itemsOf(db.Live(), 0)
		wantEqual(t, "some rows are left", live.Len() > 0, true)
		disk.SetHook(nil)
		pass(time.Minute)
		wantEqual(t, "rows once there is room", live.Len(), 0)
		must(t, db.Close())
	})
}

// holdsByNote gives a table a reference without cascade, which is its last index.
func holdsByNote(target string) option {
	x := indexOn("Note")
	x.Ref = target
	return func(t *schema.Table) { t.Indexes = append(t.Indexes, x) }
}

func TestDueRowsThatReferToEachOtherAllGo(t *testing.T) {
	const rows = 600
	db := newTestDB(t, planOf("Left", expiring, refersTo("Right", false)), planOf("Right", expiring, refersTo("Left", false), holdsByNote("Right")))
	db.stopSweepers()
	must(t, db.Update(func(s Scope) (err error) {
		for id := uint64(1); id <= rows; id++ {
			row := newItem(id).dueAt(time.Unix(int64(id), 0)).under(rows + 1 - id)
			err = errors.Join(err, itemsOf(s, 0).upsert(row), itemsOf(s, 1).upsert(row.noting((id+rows/2-1)%rows+1)))
		}
		return err
	}))
	sweepOnce(t, db.sweepers[0])
	wantEqual(t, "rows", itemsOf(db.Live(), 0).Len()+itemsOf(db.Live(), 1).Len(), 0)
}

// Each writer queues for its next turn while the sweeper has its own, which is the most that writers can do.
func TestNoWriterOutrunsExpiry(t *testing.T) {
	const commits, rowsEach = 12, 3 * rowsPerSweepTx
	synctest.Test(t, func(t *testing.T) {
		db, live := newItems(t, expiring)
		most := 0
		for n := range uint64(commits) {
			go func() {
				rows := itemsFrom(n*rowsEach+1, (n+1)*rowsEach)
				for i := range rows {
					rows[i] = rows[i].dueAt(time.Unix(1, 0))
				}
				time.Sleep(time.Duration(n)*time.Second + time.Second/2)
				wantError(t, "the writer", live.Transact(func(h Handle) error {
					most = max(most, h.Len())
					time.Sleep(time.Second + time.Second/100)
					return items{&h}.insertAll(rows)
				}), nil)
			}()
		}
		pass(2 * commits * time.Second)
		must(t, db.Update(func(Scope) error {
			wantAtMost(t, "the backlog", most, 2*rowsEach)
			return nil
		}))
		wantEqual(t, "rows in the end", live.Len(), 0)
	})
}

func TestNoWriterOutrunsAReplica(t *testing.T) {
	const rowsEach = 2 * replicaExpiryBatch
	db, live := newItems(t, expiring)
	replica := replicaWith(t, db)
	for n := range uint64(6) {
		rows := itemsFrom(n*rowsEach+1, (n+1)*rowsEach)
		for i := range rows {
			rows[i] = rows[i].dueAt(time.Unix(1, 0))
		}
		must(t, update(db, func(tx items) error { return replica.Permit(func() error { return tx.insertAll(rows) }) }))
		must(t, replica.Expire(replica.Due(in(time.Second))))
		wantAtMost(t, "the backlog", live.Len(), rowsEach)
	}
}

func TestAHeldRowCostsOtherCommitsAndSweepsNothing(t *testing.T) {
	const events, byParent = 2000, byTags + 1
	synctest.Test(t, func(t *testing.T) {
		db := newTestDB(t, planOf("Owner", expiring), planOf("Document", refersTo("Owner", true)), planOf("Pin", refersTo("Document", false)))
		table := func(number int) items { return itemsOf(db.Live(), number) }
		must(t, table(owners).upsert(newItem(1).dueAt(in(time.Second)), newItem(2), newItem(3).dueAt(in(time.Hour))))
		rows := itemsFrom(1, events+10)
		for i := range rows {
			rows[i] = rows[i].under(uint64(1 + i/events))
		}
		byOwner := table(documents).meter(byParent) // before a write, whose locks the sweeper then takes
		must(t, errors.Join(table(documents).insertAll(rows), table(pins).upsert(newItem(1).under(events))))
		pass(time.Minute)
		wantEqual(t, "entries scanned for other rows", byOwner.during(func() {
			for id := range uint64(10) {
				must(t, table(documents).remove(events+1+id))
				pass(10 * time.Minute)
			}
		}), 0)
		wantIDs(t, "owners", table(owners).By(byID), 1, 2)
		must(t, table(pins).remove(1))
		pass(time.Second)
		wantIDs(t, "owners once the pin has gone", table(owners).By(byID), 2)
	})
}

func TestASweepDoesNotWalkTheRowsThatWereHeldBefore(t *testing.T) {
	const rows, byDue = 10 * expiryBatch, byTags + 2
	db, live := newItems(t, refersTo("Item", false), expiring)
	db.stopSweepers()
	var all []item
	for id := uint64(1); id <= rows; id++ {
		all = append(all, newItem(id).dueAt(time.Unix(int64(id), 0)), newItem(rows+id).under(id))
	}
	must(t, live.insertAll(all))
	sweepOnce(t, live.table.sweeper)
	must(t, live.remove(rows+7))
	wantAtMost(t, "entries", live.meter(byDue).during(func() { sweepOnce(t, live.table.sweeper) }), expiryBatch)
	wantEqual(t, "rows", live.Len(), 2*rows-2)
}

func TestSnapshotsThatHoldEachOtherThroughTheirFilesTakeLinearWork(t *testing.T) {
	const snapshots, byParent = 2000, byTags + 1
	for name, c := range map[string]struct {
		holds func(id uint64) uint64
		left  int
	}{
		"each holds the next":     {func(id uint64) uint64 { return (id + 1) % (snapshots + 1) }, 0},
		"each holds the previous": {func(id uint64) uint64 { return id - 1 }, 0},
		"the last is not due":     {func(id uint64) uint64 { return id - 1 }, snapshots},
	} {
		db := newTestDB(t, planOf("Snapshot", expiring), planOf("File", refersTo("Snapshot", true), holdsByNote("Snapshot")))
		db.stopSweepers()
		must(t, db.Update(func(s Scope) (err error) {
			for id := uint64(1); id <= snapshots; id++ {
				row := newItem(id).dueAt(time.Unix(int64(id), 0))
				if id == snapshots && c.left > 0 {
					row = newItem(id)
				}
				err = errors.Join(err, itemsOf(s, 0).upsert(row), itemsOf(s, 1).upsert(newItem(id).under(id).noting(c.holds(id))))
			}
			return err
		}))
		files := itemsOf(db.Live(), 1)
		byOwner, byHeld := files.meter(byParent), files.meter(byParent+1)
		sweepOnce(t, db.sweepers[0])
		wantAtMost(t, name+": entries", byOwner.scanned+byHeld.scanned, 10*snapshots)
		wantEqual(t, name+": files", files.Len(), c.left)
	}
}

// One replica has remembered its holds since the start, and the other is always new.
func TestWhatAReplicaRemembersDoesNotChangeWhatExpires(t *testing.T) {
	const rows = 12
	rng := rand.New(rand.NewPCG(5, 6))
	newReplica := func(rows []item) (*Replica, items) {
		db, live := newItems(t, expiring, refersTo("Item", true), holdsByNote("Item"))
		return replicaWith(t, db, rows), live
	}
	old, live := newReplica(nil)
	for range 400 {
		for range 3 {
			row := newItem(1 + rng.Uint64N(rows)).under(rng.Uint64N(rows) * rng.Uint64N(2)).noting(rng.Uint64N(rows))
			if second := rng.Int64N(10); second > 0 {
				row = row.dueAt(time.Unix(second, 0))
			}
			err := update(old.db, func(tx items) error { return old.Permit(func() error { return tx.upsert(row) }) })
			if !errors.Is(err, errs.ErrReference) {
				must(t, err)
			}
		}
		var all []item
		for row := range live.By(byID).Each {
			all = append(all, decode(row))
		}
		fresh, copied := newReplica(all)
		until := time.Unix(rng.Int64N(7), 0)
		for _, r := range []*Replica{old, fresh} {
			must(t, r.Expire([]Cutoff{{Table: r.db.tables[0], Index: byTags + 1, Until: until}}))
		}
		wantIDs(t, fmt.Sprint("rows left of ", all), live.By(byID), idsOf(copied.By(byID))...)
	}
}

func TestNoReleaseIsLostBesideASweep(t *testing.T) {
	const writers, rowsEach = 4, 200
	synctest.Test(t, func(t *testing.T) {
		db := newTestDB(t, planOf("Owner", expiring), planOf("Pin", refersTo("Owner", false)))
		dueRows, holders := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1)
		var group sync.WaitGroup
		for w := range uint64(writers) {
			group.Go(func() {
				for id := w*rowsEach + 1; id <= (w+1)*rowsEach; id++ {
					err := errors.Join(dueRows.upsert(newItem(id)), holders.upsert(newItem(id).under(id)),
						dueRows.upsert(newItem(id).dueAt(time.Unix(int64(id), 0))))
					runtime.Gosched()
					if id%rowsEach != 0 { // one row stays held, so that the sweeper goes on remembering
						err = errors.Join(err, holders.upsert(newItem(id)))
					}
					wantError(t, "the writes", err, nil)
				}
			})
		}
		group.Wait()
		pass(time.Second)
		wantEqual(t, "rows", dueRows.Len(), writers)
	})
}
