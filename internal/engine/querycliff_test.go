package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
)

// As in cliff_test.go, these count entries, steps or bytes.

func (h items) in(index int, values ...uint64) Query {
	q := h.By(index)
	q.In(len(values), func(i int) keyplan.Arg { return word(values[i]) })
	return q
}

func both(q Query, others ...Query) Query {
	for _, other := range others {
		q.And(&other)
	}
	return q
}

func TestAQueryInsideALargeCommitSortsNothing(t *testing.T) {
	for _, rows := range []uint64{manyRows, 3 * manyRows} {
		db, live := newItems(t)
		must(t, live.insertAll(itemsFrom(1, rows)))
		view := openView(t, db)
		tenRows := func() {
			q := view.where(byID, keyplan.Gt, rows/2)
			q.Limit(10)
			wantAtMost(t, "bytes", allocatedBy(func() { wantEqual(t, "rows", len(idsOf(q)), 10) }), manyRows)
		}
		at(t, afterPublication, tenRows)
		_, err := live.By(byID).Delete()
		must(t, err)
		tenRows()
	}
}

// The queries here run on the goroutine that holds the lanes, so one that waited for those would never end.
func TestAQueryDoesNotWaitForALargeCommit(t *testing.T) {
	const rows = 2 * longInstallation
	db := newTestDB(t, planOf("Parent", revised), planOf("Child", refersTo("Parent", true)))
	parents, children := itemsOf(db.Live(), 0), itemsOf(db.Live(), 1)
	must(t, parents.insertAll(itemsFrom(1, rows)))
	must(t, children.upsert(newItem(1).under(1), newItem(2).under(2)))
	var earlier, early Walk
	all := parents.By(byID)
	earlier.Start(&all)
	check := func() {
		moved, of, anyOrder := parents.where(byGroup, keyplan.Eq, 1), children.By(byTags+1), all
		wantIDs(t, "by a key that has moved", moved, 2, rows+1)
		wantEqual(t, "the first by name", firstID(parents.By(byName)), 2)
		wantEqual(t, "rows", parents.Len(), 2)
		wantEqual(t, "the revision", parents.Revision(), 2)
		anyOrder.Unordered()
		wantIDs(t, "in any order", anyOrder, 2, rows+1)
		of.Of(&moved)
		wantIDs(t, "children", of, 2)
		wantIDs(t, "all children", children.By(byID), 2)
	}
	at(t, afterCommitInstant, func() {
		wantEqual(t, "the first row before", decode(earlier.Next()[0]).ID, 1)
		earlier.Close()
		check()
		early.Start(&all)
	})
	must(t, update(db, func(tx items) error {
		must(t, tx.upsert(newItem(2).inGroup(1), newItem(rows+1).inGroup(1)))
		_, err := tx.where(byGroup, keyplan.Eq, 0).Delete()
		return err
	}))
	check()
	must(t, errors.Join(parents.remove(2), parents.fill(1, 1)))
	wantEqual(t, "the first row of the early snapshot", decode(early.Next()[0]).Group, 1)
	early.Close()
	wantEqual(t, "retained versions", parents.table.Stats().Retained, 0)
}

func TestQueriesSeeLargeCommitsWhole(t *testing.T) {
	const rows, commits = 2 * longInstallation, 12
	_, live := newItems(t, withHistory)
	must(t, live.insertAll(itemsFrom(1, rows)))
	var readers sync.WaitGroup
	defer readers.Wait()
	for _, index := range []int{byID, byGroup} {
		readers.Go(func() {
			for group := uint64(0); group < commits && !t.Failed(); {
				least, revision, seen := live.get(rows).Group, live.Revision(), 0
				for row := range live.By(index).Each {
					if seen++; seen == 1 {
						group = decode(row).Group
					}
					wantEqual(t, "a row's group", decode(row).Group, group)
				}
				wantEqual(t, "rows", seen, rows)
				wantAtMost(t, "the group that Get gave before", int(least), int(group))
				var last uint64
				wantError(t, "History", live.History(t.Context(), []keyplan.Arg{word(rows)}, func(c Change) bool { last = c.Revision; return true }), nil)
				wantAtMost(t, "the revision before History", int(revision), int(last))
			}
		})
	}
	for range commits {
		_, err := live.By(byID).Modify(changing(func(it item) item { return it.inGroup(it.Group + 1) }))
		must(t, err)
	}
}

func TestAQueryThatOutlastsALargeCommitLeavesItsVersionsToAnotherGoroutine(t *testing.T) {
	_, live := newItems(t)
	must(t, live.insertAll(itemsFrom(1, manyRows)))
	own, steps := currentGoroutine(), 0
	for range live.By(byID).Each {
		_, err := live.By(byID).Delete()
		must(t, err)
		atEach(t, atKeptVersion, func() {
			if currentGoroutine() == own {
				steps++
			}
		})
		break
	}
	wantEqual(t, "retained versions", live.table.Stats().Retained, 0)
	wantAtMost(t, "versions that the query dropped", steps, 2*releaseStep)
}

// atEach runs fn every time that the engine comes to a point, until the test ends.
func atEach(t *testing.T, point pausePoint, fn func()) {
	var again func()
	again = func() {
		fn()
		paused[point].Store(&again)
	}
	paused[point].Store(&again)
	t.Cleanup(func() { paused[point].Store(nil) })
}

func TestClosingViewsNewestFirstIsLinear(t *testing.T) {
	for _, rows := range []uint64{100, 1000} {
		db, live := newItems(t)
		var views []Scope
		for id := uint64(1); id <= rows; id++ {
			must(t, live.fill(id, id))
			views = append(views, db.View())
		}
		_, err := live.By(byID).Modify(changing(func(it item) item { return it.noting(1) }))
		must(t, err)
		steps := 0
		atEach(t, atKeptVersion, func() { steps++ })
		for i, view := range slices.Backward(views) {
			wantEqual(t, "retained versions", live.table.Stats().Retained, i+1)
			view.CloseView()
		}
		wantAtMost(t, "versions looked at", steps, int(rows)*(1+maxLanes))
	}
}

func TestCountsOnASliceIsLinearInAViewWhoseRowsHaveChanged(t *testing.T) {
	cost := func(tags int) int {
		db, live := newTagged(t, 8, tags)
		view := openView(t, db)
		_, err := live.By(byID).Modify(changing(func(it item) item { return it.tagged(it.Tags[1:]...) }))
		must(t, err)
		return allocatedBy(func() {
			values := 0
			for _, rows := range view.By(byTags).Counts {
				wantEqual(t, "rows", rows, 8)
				values++
			}
			wantEqual(t, "values", values, tags)
		})
	}
	wantAtMost(t, "bytes for 8 times the tags", cost(800), 20*cost(100))
}

func TestATransactionDrainsAnInOnASliceInLinearWork(t *testing.T) {
	for _, rows := range []int{125, 500} {
		// If each query has a value of its own, only what was learnt about the index helps the next.
		for _, distinct := range []uint64{0, 1} {
			db, live := newTagged(t, rows, 2)
			queue := live.meter(byTags)
			must(t, update(db, func(tx items) error {
				for id := uint64(1); id <= uint64(rows); id++ {
					wantEqual(t, "the head", firstID(tx.in(byTags, 0, 1, 100+distinct*id)), id)
					must(t, tx.upsert(newItem(id).tagged(7)))
				}
				wantEqual(t, "the head", firstID(tx.in(byTags, 0, 1)), 0)
				return nil
			}))
			wantAtMost(t, "entries", queue.scanned, oneLook*rows)
		}
	}
}

func TestTheLastPageOfASliceIndexBuildsFewKeys(t *testing.T) {
	const rows, tags = 4000, 3
	_, live := newTagged(t, rows, tags)
	entries := live.meter(byTags)
	lastPage := func() (work int) {
		q := live.By(byTags)
		q.After(newItem(rows - 10).tagged(0).encode())
		return costOfWalk(t, q, 10)
	}
	// To build the keys of each entry's row would be some forty units.
	wantAtMost(t, "work of the first call", lastPage(), 3*rows*tags)
	wantAtMost(t, "entries of a later one", entries.during(func() { lastPage() }), rows/2)
}

func TestAPageInTheMiddleOfASliceIndexReadsFewEntries(t *testing.T) {
	const rows, page = 4000, 50
	_, live := newItems(t)
	all := itemsFrom(1, rows)
	for i := range all { // under tag 2, one entry in three is its row's first
		if all[i].Tags = []uint16{2, 1}; i%3 == 0 {
			all[i].Tags = []uint16{2, 3}
		}
	}
	must(t, live.insertAll(all))
	q := live.By(byTags)
	q.After(all[rows/4*3].encode())
	q.Limit(page)
	wantAtMost(t, "entries", live.meter(byTags).during(func() { wantEqual(t, "rows", len(idsOf(q)), page) }), 4*page)
}

func TestFirstOnAViewOfASliceIndexPassesLaterRowsOnce(t *testing.T) {
	for _, last := range []uint64{1000, manyRows} {
		db, live := newItems(t)
		for id := uint64(1); id <= fewRows; id++ {
			must(t, live.upsert(newItem(id).tagged(8, 9)))
		}
		view, tags := openView(t, db), live.meter(byTags)
		later := itemsFrom(fewRows+1, last)
		for i := range later {
			later[i].Tags = []uint16{1, 2}
		}
		must(t, live.insertAll(later))
		must(t, live.remove(1))
		first := func() { wantEqual(t, "the first row", firstID(view.By(byTags)), 1) }
		wantAtMost(t, "entries of the first call", tags.during(first), 5*fewRows)
		first()
		wantAtMost(t, "entries of a later one", tags.during(first), oneLook)
	}
}

// The older view keeps the dead entries of many rows before the first. That a scan of those leaps over them is a
// matter of epochtree.
func TestFirstOnASliceIndexDoesNotPayForAnOlderView(t *testing.T) {
	for _, gone := range []uint64{1000, manyRows} {
		db, live := newItems(t)
		all := itemsFrom(1, gone+fewRows)
		for i := range all {
			all[i].Tags = []uint16{1, 2}
		}
		must(t, live.insertAll(all))
		older := openView(t, db)
		_, err := live.where(byID, keyplan.Le, gone).Delete()
		must(t, err)
		view, tags := openView(t, db), live.meter(byTags)
		must(t, live.remove(gone+1))
		for h, want := range map[items]uint64{older: 1, view: gone + 1, live: gone + 2} {
			first := func() { wantEqual(t, "the first row", firstID(h.By(byTags)), want) }
			wantAtMost(t, "entries", tags.during(first), oneLook)
			wantAtMost(t, "bytes", allocatedBy(first), 16<<10)
		}
	}
}

// newGrouped returns rows of which the last ten are in group 1, and all have two tags.
func newGrouped(t *testing.T, rows uint64) items {
	_, live := newItems(t)
	all := itemsFrom(1, rows)
	for i := range all {
		if all[i].Tags = []uint16{1, 2}; all[i].ID > rows-10 {
			all[i].Group = 1
		}
	}
	must(t, live.insertAll(all))
	return live
}

func TestAndReadsLittleOfALargeOperandInAnyOrder(t *testing.T) {
	for _, rows := range []uint64{1000, manyRows} {
		live := newGrouped(t, rows)
		meters := []*meter{live.meter(byID), live.meter(byGroup), live.meter(byTags)}
		small, large, tagged := live.where(byGroup, keyplan.Eq, 1), live.where(byID, keyplan.Ge, 2), live.in(byTags, 1, 2)
		either := small
		either.Or(&tagged)
		for i, q := range []Query{both(small, large), both(large, small), both(tagged, large, small), both(large, either, small)} {
			for _, m := range meters {
				m.scanned = 0
			}
			wantEqual(t, "rows", len(idsOf(q)), 10)
			wantEqual(t, "the count", q.Count(), 10)
			wantAtMost(t, fmt.Sprint("entries of query ", i), meters[0].scanned+meters[1].scanned+meters[2].scanned, 250)
		}
	}
}

func TestAPageOfLargeOperandsReadsLittleOfThem(t *testing.T) {
	live := newGrouped(t, manyRows)
	groups, tags := live.meter(byGroup), live.meter(byTags)
	rows, _, err := both(live.By(byName), live.where(byGroup, keyplan.Eq, 0), live.where(byTags, keyplan.Eq, 1)).Page("", 10)
	must(t, err)
	wantEqual(t, "rows", len(rows), 10)
	wantAtMost(t, "entries", groups.scanned+tags.scanned, manyRows/5)
}

func TestPagesByPrimaryKeyWalkAnOperandThatHasThatOrder(t *testing.T) {
	live := newGrouped(t, 1000)
	primary := live.meter(byID)
	for _, operand := range []Query{live.where(byGroup, keyplan.Eq, 0), live.where(byTags, keyplan.Eq, 1)} {
		for _, desc := range []bool{false, true} {
			q := both(live.By(byID), operand)
			if desc {
				q.Desc()
				operand.Desc()
			}
			var got []string
			for token := ""; len(got) == 0 || token != ""; {
				rows, next, err := q.Page(token, 37)
				must(t, err)
				got, token = append(got, rows...), next
			}
			want, _, err := operand.Page("", 2000)
			must(t, err)
			wantEqual(t, "the pages have the operand's rows", len(want) > 900 && slices.Equal(got, want), true)
		}
	}
	wantEqual(t, "entries of the primary key", primary.scanned, 0)
}

func TestCountOfInOnASliceBuildsNoKeys(t *testing.T) {
	const rows, tags = 20, 1000
	_, live := newTagged(t, rows, tags)
	wantAtMost(t, "bytes", allocatedBy(func() { wantEqual(t, "rows", live.in(byTags, 3, 7).Count(), rows) }), 2*rows*tags)
}
