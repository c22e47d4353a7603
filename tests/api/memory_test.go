package api

import (
	"runtime"
	"testing"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // which empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func fillAndThin(t *testing.T, db *DB) (full int64) {
	const rows = 100_000
	for id := range uint64(rows) {
		noError(t, errorOf(db.Order.Insert(Order{ID: 1 + id*0x9e3779b97f4a7c15>>8, Symbol: "ACME", Price: int(id)})))
	}
	full = liveHeap()
	noError(t, errorOf(db.Order.All().Where(func(o Order) bool { return o.Price%100 != 0 }).Delete()))
	return full
}

func TestCompactGivesMemoryBack(t *testing.T) {
	empty := liveHeap()
	db := closedAtEnd(t, NewDB())
	full := fillAndThin(t, db) - empty
	noError(t, db.Compact(t.Context()))
	if left := liveHeap() - empty; left > full/10 {
		t.Errorf("a hundredth of the rows takes %d bytes of %d", left, full)
	}
	equal(t, db.Order.BySymbolPrice().Count(), 1000)
}

func TestRowsThatCompactMovedAreStoredAndSeenByOlderViews(t *testing.T) {
	dir := t.TempDir()
	db := opened(t, dir, wt.WithSyncInterval(time.Hour))
	fillAndThin(t, db)
	view, want := db.View(), db.Order.BySymbolPrice().Collect()
	defer view.Close()
	noError(t, db.Compact(t.Context()))
	noError(t, db.Order.Delete(want[999].ID))
	equal(t, view.Order.BySymbolPrice().Collect(), want)
	noError(t, db.Close())
	equal(t, opened(t, dir).Order.BySymbolPrice().Collect(), want[:999])
}
