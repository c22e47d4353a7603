package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
)

// randomlyTagged returns rows with some tags each, which lie below a bound.
func randomlyTagged(random *rand.Rand, rows uint64, tags, below int) []item {
	all := itemsFrom(1, rows)
	for i := range all {
		for range tags {
			all[i].Tags = append(all[i].Tags, uint16(random.IntN(below)))
		}
	}
	return all
}

// costOfPage returns the work of a page of ten rows, with the one more that shows whether it is the last.
func costOfPage(t *testing.T, q Query, wantRows int) (work int) {
	q.Limit(11)
	return costOfWalk(t, q, wantRows)
}

func costOfWalk(t *testing.T, q Query, wantRows int) (work int) {
	var w Walk
	w.Start(&q)
	defer w.Close()
	rows := 0
	for batch := w.Next(); len(batch) > 0; batch = w.Next() {
		rows += len(batch)
	}
	wantEqual(t, "rows", rows, wantRows)
	return w.cursor.work
}

func TestAPageAtTheEndOfASliceIndexCostsRowsNotEntries(t *testing.T) {
	const rows = 4000
	for _, desc := range []bool{false, true} {
		cost := func(tags int) (work, entries int) {
			_, live := newItems(t)
			all := randomlyTagged(rand.New(rand.NewPCG(1, 2)), rows, tags, 1000)
			must(t, live.insertAll(all))
			ids, q, want := idsOf(live.By(byTags)), descending(live.By(byTags)), 11
			if !desc {
				q, want = live.By(byTags), 10
				q.After(all[ids[rows-11]-1].encode())
			}
			must(t, live.upsert(all[0].noting(1))) // so that nothing is known from that walk
			scans := live.meter(byTags)
			entries = scans.during(func() { work = costOfPage(t, q, want) })
			return work, entries
		}
		fewWork, fewEntries := cost(8)
		work, entries := cost(64)
		wantAtMost(t, fmt.Sprint("entries for 8 times the tags, descending: ", desc), entries, 2*fewEntries)
		wantAtMost(t, fmt.Sprint("work for 8 times the tags, descending: ", desc), work, 3*fewWork)
	}
}

// inOrderOfTags returns the rows that have a wanted tag, in the order of their least one.
func inOrderOfTags(rows []item, wanted func(tag uint16) bool) (ids []uint64) {
	least := map[uint64]uint16{}
	for _, it := range rows {
		if tags := slices.DeleteFunc(slices.Clone(it.Tags), func(tag uint16) bool { return !wanted(tag) }); len(tags) > 0 {
			least[it.ID], ids = slices.Min(tags), append(ids, it.ID)
		}
	}
	slices.SortFunc(ids, func(a, b uint64) int { return cmp.Or(cmp.Compare(least[a], least[b]), cmp.Compare(a, b)) })
	return ids
}

// pagedIDs returns the rows of all pages. It gives up on pages that go round in a circle.
func pagedIDs(t *testing.T, q Query, size int) (ids []uint64) {
	t.Helper()
	for token, more := "", true; more && len(ids) < manyRows; more = token != "" {
		rows, next, err := q.Page(token, size)
		must(t, err)
		for _, row := range rows {
			ids = append(ids, decode(row).ID)
		}
		token = next
	}
	return ids
}

func TestPagesOfASliceIndexAreExactBesideWrites(t *testing.T) {
	const rows, tags, values = 700, 30, 100
	for seed := range uint64(2) {
		random := rand.New(rand.NewPCG(seed, 0))
		db, live := newItems(t, withHistory)
		all := randomlyTagged(random, rows, tags, values)
		must(t, live.insertAll(all))
		// A row gets any number of tags from any value on, so that some come very late, and some not at all.
		change := func(h items, model []item) {
			it, from := newItem(1+random.Uint64N(rows)), random.IntN(values)
			for range random.IntN(4) {
				it.Tags = append(it.Tags, uint16(from+random.IntN(values-from)))
			}
			must(t, errors.Join(h.remove(it.ID), h.upsert(it)))
			model[it.ID-1] = it
		}
		check := func(what string, h items, model []item) {
			var some []uint64
			for tag := range uint64(values) {
				if tag%3 != seed%3 {
					some = append(some, tag)
				}
			}
			for _, c := range []struct {
				q      Query
				wanted func(tag uint16) bool
			}{
				{h.By(byTags), func(uint16) bool { return true }},
				{h.where(byTags, keyplan.Ge, 5), func(tag uint16) bool { return tag >= 5 }},
				{h.where(byTags, keyplan.Lt, 80), func(tag uint16) bool { return tag < 80 }},
				{h.in(byTags, some...), func(tag uint16) bool { return slices.Contains(some, uint64(tag)) }},
			} {
				want := inOrderOfTags(model, c.wanted)
				for _, desc := range []bool{seed%2 == 0, seed%2 != 0} { // the second meets the gaps of the first
					q, want := c.q, slices.Clone(want)
					if desc {
						q.Desc()
						slices.Reverse(want)
					}
					wantEqual(t, fmt.Sprintf("seed %d: the pages %s are right", seed, what), slices.Equal(pagedIDs(t, q, 37), want), true)
					wantIDs(t, what, q, want...)
				}
			}
		}
		for range 30 {
			change(live, all)
		}
		revision, then := live.Revision(), slices.Clone(all)
		check("of the table", live, all)
		change(live, all)
		view, seen, scans := openView(t, db), slices.Clone(all), 0
		atEach(t, afterScan, func() {
			if scans++; scans%8 == 0 && scans < 1000 {
				change(live, all)
			}
		})
		check("of a view", view, seen)
		paused[afterScan].Store(nil)

		past, err := live.ViewAt(t.Context(), revision)
		must(t, err)
		fork := past.Fork()
		forked := slices.Clone(then)
		for range 30 {
			change(itemsOf(fork, 0), forked)
		}
		check("of a fork of the past", itemsOf(fork, 0), forked)
		check("of the past", itemsOf(past, 0), then)
		fork.Rollback()
		past.CloseView()
	}
}
