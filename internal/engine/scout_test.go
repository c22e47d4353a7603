package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
)

func TestThePagesOfASliceIndexCostAlike(t *testing.T) {
	const size, tags = 20, 8
	for _, rows := range []uint64{1000, 8000} {
		db, live := newItems(t)
		all := randomlyTagged(rand.New(rand.NewPCG(1, 2)), rows, tags-2, 1000)
		for i := range all {
			all[i].Tags = append(all[i].Tags, 1000, 1001)
		}
		must(t, live.insertAll(all))
		scans := live.meter(byTags)
		check := func(what string, q Query, wanted func(uint16) bool, between func()) {
			var ids []uint64
			most := 0
			for token, more := "", true; more; more = token != "" {
				var page []string
				most = max(most, scans.during(func() {
					var err error
					page, token, err = q.Page(token, size)
					must(t, err)
				}))
				for _, row := range page {
					ids = append(ids, decode(row).ID)
				}
				between()
			}
			wantEqual(t, what+": the pages are right", slices.Equal(ids, inOrderOfTags(all, wanted)), true)
			// The scout passes whole batches, and a listing that is being made takes as many entries again.
			wantAtMost(t, fmt.Sprint(what, ": entries of the dearest page of ", rows, " rows"), most, 2*(2*size*tags+maxBatch))
		}
		every := func(uint16) bool { return true }
		check("the whole index", live.By(byTags), every, func() {})
		check("two tags that all rows have", live.in(byTags, 1000, 1001), func(tag uint16) bool { return tag >= 1000 }, func() {})
		for from := range uint64(mostScouts) { // so that every place is taken by a scout that has been used
			pagedIDs(t, live.where(byTags, keyplan.Gt, 980+from), int(rows/3))
		}
		pages := uint64(0)
		check("beside the first pages of other spans", live.where(byTags, keyplan.Lt, 2000), every, func() {
			pages++
			_, _, err := live.where(byTags, keyplan.Ge, pages).Page("", 1)
			must(t, err)
		})
		once := sync.OnceFunc(func() { must(t, live.upsert(all[0])) })
		check("after a write", live.where(byTags, keyplan.Lt, 3000), every, once)
		view, id := openView(t, db), uint64(0)
		check("a view beside writes", view.where(byTags, keyplan.Ge, 1), func(tag uint16) bool { return tag >= 1 }, func() {
			id++
			must(t, live.upsert(newItem(id).tagged(500)))
		})
	}
}

func TestASecondPageDoesNotPayForTheWholeIndex(t *testing.T) {
	const size, manyTags = 100, 500
	for _, rows := range []uint64{5000, 20_000} {
		for _, fat := range []bool{false, true} {
			_, live := newItems(t)
			all := itemsFrom(1, rows)
			for i := range all {
				all[i].Tags = []uint16{1, 2}
			}
			for tag := uint16(3); fat && tag < manyTags; tag++ {
				all[size-1].Tags = append(all[size-1].Tags, tag)
			}
			must(t, live.insertAll(all))
			page := func(token string) string {
				_, next, err := live.By(byTags).Page(token, size)
				must(t, err)
				return next
			}
			scans, token := live.meter(byTags), ""
			for range 100 { // a popular first page
				token = page("")
			}
			wantAtMost(t, fmt.Sprint("entries; the first page ends in many tags: ", fat), scans.during(func() { page(token) }), 16*manyTags)
		}
	}
}

func TestReadersShareAScoutBesideWrites(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		db, live := newItems(t)
		all := randomlyTagged(random, 300, 1+random.IntN(6), 50)
		must(t, live.insertAll(all))
		view, want := openView(t, db), inOrderOfTags(all, func(tag uint16) bool { return tag >= 7 })
		var readers sync.WaitGroup
		got := make([][]uint64, 3)
		for i := range got {
			readers.Go(func() { got[i] = pagedIDs(t, view.where(byTags, keyplan.Ge, 7), 1+5*i) })
		}
		for range 200 {
			must(t, live.upsert(newItem(1+random.Uint64N(600)).tagged(uint16(random.IntN(50)))))
		}
		readers.Wait()
		for _, ids := range got {
			wantEqual(t, fmt.Sprint("seed ", seed, ": the pages are right"), slices.Equal(ids, want), true)
		}
	}
}
