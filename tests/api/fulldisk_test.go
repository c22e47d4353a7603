package api

import (
	"strings"
	"testing"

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
