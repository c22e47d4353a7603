package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/worktable/worktable/artfork"
	"github.com/worktable/worktable/wal/errs"
)

// shortKeys is every key of up to three bytes out of a few, in order. Both ends of a byte's range are among them.
var shortKeys = func() []string {
	keys := []string{""}
	for i := 0; len(keys[i]) < 3; i++ {
		for _, b := range []string{"\x00", "a", "b", "\xff"} {
			keys = append(keys, keys[i]+b)
		}
	}
	slices.Sort(keys)
	return keys
}()

func randomKey(rng *rand.Rand) string { return shortKeys[rng.IntN(len(shortKeys))] }

func inRange(r artfork.Range, key string) bool { return r.Low <= key && key < upperEnd(r.High) }

func TestGapsSkipWhatIsKnownToBeEmptyAndNoMore(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	var g gaps
	emptySince := map[string]uint64{}
	for step := uint64(1); step < 2000; step++ {
		at := rng.IntN(len(shortKeys))
		if r := (artfork.Range{Low: shortKeys[at], High: shortKeys[(at+rng.IntN(6))%len(shortKeys)]}); rng.IntN(4) == 0 {
			g.add(r, step)
			for _, key := range shortKeys {
				if inRange(r, key) && emptySince[key] == 0 {
					emptySince[key] = step
				}
			}
		} else {
			g.occupy(r.Low)
			delete(emptySince, r.Low)
		}

		whole, reader := artfork.Range{Low: randomKey(rng), High: randomKey(rng), Desc: rng.IntN(2) == 0}, step-rng.Uint64N(2)*rng.Uint64N(step)
		left := whole
		more := g.skip(&left, reader)
		for _, key := range shortKeys {
			skipped := inRange(whole, key) && (!more || !inRange(left, key))
			if since := emptySince[key]; skipped && (since == 0 || since > reader) {
				t.Fatalf("step %d: a walk of %+v skips %q", step, whole, key)
			}
		}
		if !whole.Desc && reader == step && emptySince[whole.Low] != 0 && left.Low == whole.Low {
			t.Fatalf("step %d: a walk of %+v starts in a gap", step, whole)
		}
	}
}

// wantHashed reads every row, and as many absent ones, by both unique keys.
func wantHashed(t *testing.T, what string, live items) {
	t.Helper()
	must(t, live.table.db.Verify(t.Context()))
	ids, names := live.meter(byID), live.meter(byName)
	for row := range live.By(byGroup).Each {
		it := decode(row)
		if live.get(it.ID).ID != it.ID || live.getByName(it.Name).ID != it.ID {
			t.Fatalf("%s: row %d is missing", what, it.ID)
		}
		if live.get(it.ID<<32).ID != 0 || live.getByName(it.Name+"?").ID != 0 {
			t.Fatalf("%s: a key near that of row %d is there", what, it.ID)
		}
	}
	wantEqual(t, what+": reads that went to a tree", ids.gets+names.gets, 0)
}

func itemsFrom(first, last uint64) (rows []item) {
	for id := first; id <= last; id++ {
		rows = append(rows, newItem(id))
	}
	return rows
}

func TestNoPointReadWalksATree(t *testing.T) {
	db, live := newItems(t)
	must(t, live.fill(1, 700))
	wantHashed(t, "single inserts", live)
	for round := range 2 {
		rename := func(it item) item { return it.named(fmt.Sprint(round, "-", it.ID)) }
		for id := range uint64(700) {
			must(t, live.remove(id+1))
		}
		for id := range uint64(700) {
			must(t, live.fill(700-id, 700-id))
			must(t, live.modify(700-id, rename))
		}
		wantHashed(t, "single deletes and renames", live)
		_, err := live.By(byID).Modify(changing(func(it item) item { return it.named("tx" + it.Name) }))
		must(t, err)
		wantHashed(t, "renames in a transaction", live)
	}
	must(t, live.insertAll(itemsFrom(701, 1000)))
	wantHashed(t, "a batch that fits", live)
	must(t, live.insertAll(itemsFrom(1001, 5000)))
	wantHashed(t, "a batch that does not fit", live)
	must(t, repackNow(db, 0))
	wantHashed(t, "a repack", live)
}

// A warmer notes the keys that its index is warmed for, and counts those that are inserted cold.
type warmer struct {
	*meter
	warm map[string]bool
	cold int
	most int // keys that were warm at once
}

func (w *warmer) Step(walk *artfork.Walk, fetch []uintptr) ([]uintptr, bool) {
	w.warm[strings.Clone(walk.Key)] = true
	return fetch, false
}

func (w *warmer) Insert(key string, link uint32) (uint32, bool) {
	if !w.warm[key] {
		w.cold++
	}
	w.most = max(w.most, len(w.warm))
	delete(w.warm, key)
	return w.meter.Insert(key, link)
}

func TestABatchWarmsTheTreesOfALargeTable(t *testing.T) {
	_, live := newItems(t)
	var warmers []*warmer
	for _, number := range []int{byID, byName, byGroup} {
		w := &warmer{meter: live.meter(number), warm: map[string]bool{}}
		live.table.contents.Load().indexes[number].use(w)
		warmers = append(warmers, w)
	}
	must(t, live.insertAll(itemsFrom(1, cachedRows)))
	for _, batch := range [][]item{itemsFrom(cachedRows+1, cachedRows+100), itemsFrom(cachedRows+101, cachedRows+100+fewestInBulk)} {
		must(t, live.insertAll(batch))
		for _, w := range warmers {
			wantEqual(t, "keys that were inserted cold", w.cold, cachedRows)
			wantEqual(t, "keys that were warm at once", w.most, warmKeys)
			w.most = 0
		}
	}
}

func TestDeletesOfALargeTableLeaveNoEntries(t *testing.T) {
	const writers, each = 4, 200
	_, live := newItems(t)
	must(t, live.insertAll(itemsFrom(1, cachedRows)))
	var group sync.WaitGroup
	for writer := range uint64(writers) {
		group.Go(func() {
			for id := 1 + writer; id <= writers*each; id += writers {
				first, again := live.remove(id), live.remove(id)
				if err := errors.Join(first, live.upsert(newItem(id).inGroup(99)), live.remove(id)); err != nil || !errors.Is(again, errs.ErrNotFound) {
					t.Errorf("row %d: %v, and a second delete gave %v", id, err, again)
				}
			}
		})
	}
	group.Wait()
	for _, number := range []int{byID, byName, byGroup} {
		wantEqual(t, "entries", live.table.contents.Load().indexes[number].stats().Entries, cachedRows-writers*each)
	}
	wantHashed(t, "the deletes", live)
}

func (h items) deadEntries() (n int) {
	h.table.Stats()
	for i := range h.table.contents.Load().dead {
		n += h.table.contents.Load().dead[i].tree.Len()
	}
	return n
}

func TestDeadEntriesGoWithTheirViews(t *testing.T) {
	const rows, indexes = 2000, 3
	db, live := newItems(t)
	must(t, live.fill(1, 1))
	first := db.View()
	must(t, live.fill(2, rows))
	second := db.View()
	want := idsOf(live.By(byName))
	must(t, live.upsert(newItem(2).noting(1), newItem(3).inGroup(1)))
	wantEqual(t, "dead entries after one key has moved", live.deadEntries(), 1)
	for _, i := range rand.New(rand.NewPCG(5, 6)).Perm(rows) {
		must(t, live.remove(uint64(i+1)))
	}
	wantEqual(t, "dead entries", live.deadEntries(), indexes*rows)
	wantIDs(t, "the second view", itemsOf(second, 0).By(byName), want...)
	second.CloseView()
	wantEqual(t, "dead entries that are left for a view of one row", live.deadEntries(), indexes)
	wantIDs(t, "the first view", itemsOf(first, 0).By(byName), 1)
	first.CloseView()
	wantEqual(t, "dead entries with no view", live.deadEntries(), 0)
}
