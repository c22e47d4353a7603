package engine

import (
	"context"
	"github.com/worktable/worktable/persist/keyplan"
	"testing"
	"testing/synctest"
	"time"
)

// These inputs invite work that grows faster than the job. The tests count entries or bytes, never time.

// newTagged returns rows that all have the same tags. Working out the keys of such a row allocates in
// proportion to them, so the bytes that a call allocates show how often it has done that.
func newTagged(t *testing.T, rows, tags int) (*DB, items) {
	db, live := newItems(t)
	shared := make([]uint16, tags)
	for i := range shared {
		shared[i] = uint16(i)
	}
	for id := range uint64(rows) {
		must(t, live.upsert(newItem(id+1).tagged(shared...)))
	}
	return db, live
}

func TestDeletingThroughASliceIndexIsLinear(t *testing.T) {
	cost := func(tags int) int {
		_, live := newTagged(t, 20, tags)
		return allocatedBy(func() {
			deleted, err := live.where(byTags, keyplan.Ge, 0).Delete()
			must(t, err)
			wantEqual(t, "deleted", deleted, 20)
		})
	}
	wantAtMost(t, "bytes for 8 times the tags", cost(800), 20*cost(100))
}

func TestARepackShrinksTheLargeIndexOfAFewRows(t *testing.T) {
	db, live := newTagged(t, 100, 1000)
	tags := func() int { return int(live.table.contents.Load().indexes[byTags].entries.Stats().Bytes) }
	full := tags()
	_, err := live.where(byID, keyplan.Gt, 1).Delete()
	must(t, err)
	_, err = db.Repack(t.Context())
	must(t, err)
	wantAtMost(t, "bytes", tags(), full/10)
}

func TestCountingOneElementWorksOutNoKeys(t *testing.T) {
	const rows, tags = 20, 1000
	db, live := newTagged(t, rows, tags)
	check := func(what string, h items) {
		t.Helper()
		count := func() { wantEqual(t, what, h.where(byTags, keyplan.Eq, 7).Count(), rows) }
		wantAtMost(t, what+": bytes", allocatedBy(count), 8*rows*tags)
	}
	check("live", live)
	must(t, live.fill(100, 100))
	view := openView(t, db)
	must(t, live.remove(100))
	check("in an old view", view)
	must(t, update(db, func(tx items) error {
		must(t, tx.fill(100, 100))
		check("in a transaction that has written", tx)
		return nil
	}))
}

func TestASlowModifyGetsPastQuickWriters(t *testing.T) {
	for name, write := range map[string]func(*DB, items, item) error{
		"single writes": func(_ *DB, live items, it item) error { return live.upsert(it) },
		"transactions":  func(db *DB, _ items, it item) error { return update(db, func(tx items) error { return tx.upsert(it) }) },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				db, live := newItems(t)
				must(t, live.fill(1, 1))
				written := make(chan struct{})
				go func() {
					defer close(written)
					for n := range uint64(1000) {
						wantError(t, "the quick writer", write(db, live, newItem(1).noting(n)), nil)
						time.Sleep(200 * time.Microsecond)
					}
				}()
				attempts := 0
				must(t, live.modify(1, func(it item) item {
					attempts++
					time.Sleep(time.Millisecond + time.Microsecond)
					return it.inGroup(1)
				}))
				wantEqual(t, "attempts", attempts, freeAttempts+1)
				<-written
			})
		})
	}
}

func TestAContextEndsTheWaitForAClaim(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, live := newItems(t)
		claims := &db.tables[0].claims
		defer claims.release(claims.take("some row", time.Hour))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		err := db.Transact(ctx, nil, func(tx Scope) error { return itemsOf(tx, 0).upsert(newItem(1)) })
		wantError(t, "Transact", err, context.DeadlineExceeded)
		wantEqual(t, "the wait", time.Since(start), time.Second)
		wantEqual(t, "rows", live.Len(), 0)
	})
}

const (
	fewRows  = 100
	manyRows = 10_000
	// oneLook is the most entries that a call may scan once the reader knows where its rows are not.
	oneLook = 8
)

func TestAnOldViewDoesNotWalkLaterRows(t *testing.T) {
	db, live := newItems(t)
	must(t, live.fill(1, fewRows))
	view, ids := openView(t, db), live.meter(byID)
	must(t, live.insertAll(itemsFrom(fewRows+1, manyRows)))
	last := func() { wantEqual(t, "the last row", firstID(descending(view.By(byID))), fewRows) }
	wantAtMost(t, "entries of the first call", ids.during(last), 5*fewRows)
	last()
	wantAtMost(t, "entries of a later one", ids.during(last), oneLook)

	values := 0
	wantAtMost(t, "entries of Counts", ids.during(func() {
		for range view.By(byID).Counts {
			values++
		}
	}), 10*fewRows)
	wantEqual(t, "values", values, fewRows)
}

func TestAReadDoesNotWalkTheRowsOfAnOpenTransaction(t *testing.T) {
	for _, rows := range []uint64{fewRows, 2 * manyRows} {
		db, live := newItems(t)
		must(t, live.insertAll(itemsFrom(manyRows+1, manyRows+rows)))
		ids := live.meter(byID)
		first := func() { wantEqual(t, "the first row", firstID(live.By(byID)), manyRows+1) }
		must(t, update(db, func(tx items) error {
			must(t, tx.insertAll(itemsFrom(1, manyRows)))
			wantAtMost(t, "entries of the first call", ids.during(first), 5*int(rows))
			for range 20 {
				first()
			}
			wantAtMost(t, "entries of a later one", ids.during(first), oneLook)
			return nil
		}))
	}
}

func TestAViewsFirstGetDoesNotPayForEveryDelete(t *testing.T) {
	for name, deleteAll := range map[string]func(items) error{
		"one by one": func(live items) (err error) {
			for id := uint64(1); id <= manyRows && err == nil; id++ {
				err = live.remove(id)
			}
			return err
		},
		"together": func(live items) error { _, err := live.By(byID).Delete(); return err },
	} {
		db, live := newItems(t)
		must(t, live.insertAll(itemsFrom(1, manyRows)))
		view := openView(t, db)
		must(t, deleteAll(live))
		get := func() { wantEqual(t, name, view.get(7).ID, 7) }
		wantAtMost(t, name+": bytes", allocatedBy(get), manyRows)
	}
}

func TestATransactionDrainsAQueueInLinearWork(t *testing.T) {
	const rows = 500
	for _, index := range []int{byGroup, byTags} {
		db, live := newTagged(t, rows, 1)
		queue := live.meter(index)
		must(t, update(db, func(tx items) error {
			head := func() uint64 { return firstID(tx.where(index, keyplan.Eq, 0)) }
			for id := uint64(1); id <= rows; id++ {
				wantEqual(t, "the head", head(), id)
				must(t, tx.upsert(newItem(id).inGroup(1).tagged(1)))
			}
			must(t, tx.upsert(newItem(5).tagged(0)))
			wantEqual(t, "a row that has come back", head(), 5)
			return nil
		}))
		wantAtMost(t, "entries", queue.scanned, oneLook*rows)
	}
}

func TestALatePageCostsWhatTheFirstDoes(t *testing.T) {
	_, live := newItems(t)
	must(t, live.fill(1, 1000))
	groups, pages := live.meter(byGroup), 0
	for token := ""; pages == 0 || token != ""; pages++ {
		wantAtMost(t, "entries", groups.during(func() {
			var err error
			_, token, err = live.By(byGroup).Page(token, 10)
			must(t, err)
		}), 11)
	}
	wantEqual(t, "pages", pages, 100)
}
