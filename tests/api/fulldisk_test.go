package api

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/worktable/worktable/persist"
	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/runtime/impl"
	"github.com/worktable/worktable/tests/fixture"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func TestCompactMovesRowsOnlyIfTheirLogHasRoom(t *testing.T) {
	const rows = 10_000
	disk := simfs.New(1)
	db, err := fixture.OpenDB("/store", impl.StoreOption(func(o *persist.Options) { o.FS, o.Tuning.Manual = disk, true }))
	noError(t, err)
	defer verifyAndClose(t, db)
	noError(t, errorOf(db.CongeeItem.InsertMany(make([]fixture.CongeeItem, rows))))
	noError(t, db.Checkpoint(t.Context()))
	noError(t, errorOf(db.CongeeItem.All().Limit(rows*3/4).Delete()))
	compact := func() wt.Stats {
		noError(t, db.Compact(t.Context()))
		return db.Stats()
	}

	full := db.Stats()
	disk.SetHook(func(c simfs.Call) error {
		if c.Op == simfs.Write && strings.HasSuffix(c.Name, "000000.wtseg") { // the check for room
			return simfs.ErrFull
		}
		return nil
	})
	if got := compact(); got.LastEvent != full.LastEvent || got.DiskBytes > full.DiskBytes/2 {
		t.Errorf("without room, Compact went from %+v to %+v", full, got)
	}
	disk.SetHook(nil)
	if got := compact(); got.LastEvent == full.LastEvent || got.CompactionDebt > 0 || got.LogBytes > 100 {
		t.Errorf("with room, Compact went from %+v to %+v", full, got)
	}
}

// onFullDisk opens a store with the accounts of withHeldSyncs, on a disk that has no free byte.
func onFullDisk(t *testing.T, opts ...wt.Option) (*fixture.DB, slowDisk) {
	disk := slowDisk{FS: simfs.New(1)}
	db, err := fixture.OpenDB("/store", disk.option())
	noError(t, err)
	noError(t, errors.Join(addAnnAndBob(db), db.Close()))
	disk.SetFree(0)
	db, err = fixture.OpenDB("/store", append(opts, disk.option())...)
	noError(t, err)
	t.Cleanup(func() { verifyAndClose(t, db) })
	return db, disk
}

func TestFullDiskRefusesEveryWriteWithNoTrace(t *testing.T) {
	for name, write := range everyWrite {
		for _, interval := range []time.Duration{0, time.Hour} {
			t.Run(fmt.Sprint(name, ", ", interval), func(t *testing.T) {
				db, disk := onFullDisk(t, wt.WithSyncInterval(interval))
				before := everyRead(db)
				err := write(db)
				isError(t, err, wt.ErrFailed)
				isError(t, err, simfs.ErrFull)

				disk.SetFree(1 << 20)
				noError(t, errors.Join(errorOf(db.Number.Insert(fixture.Number{})), db.Sync()))
				equal(t, everyRead(db), before)
				recovered, err := fixture.OpenDB("/store", slowDisk{FS: disk.Kill()}.option())
				noError(t, err)
				equal(t, everyRead(recovered), before)
				noError(t, write(db))
				verifyAndClose(t, recovered)
			})
		}
	}
}

func TestFullDiskUsesUpNoAutomaticKey(t *testing.T) {
	db, disk := onFullDisk(t)
	isError(t, errorOf(db.CongeeItem.Insert(fixture.CongeeItem{})), simfs.ErrFull)
	disk.SetFree(1 << 20)
	id, err := db.CongeeItem.Insert(fixture.CongeeItem{})
	noError(t, err)
	equal(t, id, 1)
}

func TestLogThatFillsTheDiskIsCheckpointedFromItsReserve(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := simfs.New(1)
		db, err := fixture.OpenDB("/store", impl.StoreOption(func(o *persist.Options) { o.FS = disk }))
		noError(t, err)
		defer verifyAndClose(t, db)
		disk.SetFree(1 << 20)
		row, refusals := fixture.Account{ID: 1, Note: strings.Repeat("n", 4000)}, 0
		for range 1000 {
			row.Balance++
			if _, err := db.Account.Upsert(row); err != nil {
				isError(t, err, simfs.ErrFull)
				refusals++
				synctest.Wait()
				noError(t, errorOf(db.Account.Upsert(row)))
			}
		}
		if refusals == 0 {
			t.Error("the disk was never full")
		}
	})
}

// A file system that copies on write can refuse a write into space that it has allocated.
func TestCommitThatTheDiskRefusesLateIsShownOnlyOnceItIsStored(t *testing.T) {
	withHeldSyncs(t, func(t *testing.T, db *fixture.DB, disk slowDisk) {
		disk.SetHook(func(c simfs.Call) error {
			if c.Op == simfs.Write {
				return simfs.ErrFull
			}
			return nil
		})
		before := everyRead(db)
		waiter := begin(func() error {
			return db.Await(t.Context(), func(v *fixture.DBView) (bool, error) { return found(v.Account.Get(3)), nil })
		})
		isError(t, everyWrite["insert"](db), simfs.ErrFull)
		time.Sleep(time.Second)
		equal(t, everyRead(db), before)
		equal(t, waiter.ended(), false)
		disk.SetHook(nil)
		noError(t, <-waiter)
	})
}
