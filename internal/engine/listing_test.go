package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/worktable/worktable/persist/keyplan"
)

const listedRows = 3000

func newListable(t *testing.T) (*DB, items) {
	db, live := newItems(t)
	random, all := rand.New(rand.NewPCG(1, 2)), itemsFrom(1, listedRows)
	for i := range all {
		all[i].Group = random.Uint64N(1 << random.IntN(9))
		for range random.IntN(4) {
			all[i].Tags = append(all[i].Tags, uint16(random.IntN(1<<random.IntN(9))))
		}
	}
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	must(t, live.insertAll(all))
	return db, live
}

func (h items) isListed(index int) bool {
	s := h.source()
	defer s.release()
	return s.listed(index) != nil
}

func (h items) scanWhole(index int) {
	c := h.Open(&Span{Index: index}, false, 0)
	defer c.Close()
	c.allowRepeats()
	c.count(Unlimited)
}

func (h items) listAll(t *testing.T) {
	t.Helper()
	for index := range byTags + 1 {
		for range 4 {
			h.scanWhole(index)
		}
		wantEqual(t, "listed", h.isListed(index), true)
	}
}

// answers runs the same random queries at each call.
func (h items) answers() (all []string) {
	random := rand.New(rand.NewPCG(3, 4))
	operand := func() Query {
		index, value := []int{byGroup, byTags, byID}[random.IntN(3)], random.Uint64N(1<<random.IntN(9))
		switch random.IntN(5) {
		case 0:
			return h.By([]int{byName, index}[random.IntN(2)])
		case 1:
			return h.in(index, value, value+2, 0)
		}
		return h.where(index, []keyplan.Relation{keyplan.Eq, keyplan.Gt, keyplan.Le}[random.IntN(3)], value)
	}
	for range 150 {
		inner, except := both(operand(), operand()), operand()
		if random.IntN(3) == 0 {
			inner = h.By(byID)
		}
		if random.IntN(2) == 0 {
			inner.Except(&except)
		}
		q := both(operand(), inner)
		if random.IntN(2) == 0 {
			q.Desc()
		}
		if random.IntN(2) == 0 {
			q.After(newItem(random.Uint64N(listedRows)).inGroup(random.Uint64N(4)).tagged(uint16(random.IntN(4))).encode())
		}
		var counts []int
		for value, rows := range both(h.where([]int{byGroup, byTags}[random.IntN(2)], keyplan.Ge, random.Uint64N(9)), inner).Counts {
			counts = append(counts, int(value.Word), rows)
		}
		count := q.Count()
		q.Limit(1 << random.IntN(12))
		all = append(all, fmt.Sprint(counts, count, idsOf(q)))
	}
	return all
}

func TestAListingGivesTheAnswersOfItsTree(t *testing.T) {
	db, live := newListable(t)
	var want []string
	must(t, update(db, func(tx items) error { // which never has a listing
		want = tx.answers()
		return nil
	}))
	same := func(what string, got []string) {
		for i := range want {
			wantEqual(t, fmt.Sprint(what, ", query ", i), got[i], want[i])
		}
	}
	var readers sync.WaitGroup
	answers := make([][]string, 2)
	for i := range answers {
		readers.Go(func() { answers[i] = live.answers() })
	}
	readers.Wait()
	for _, got := range answers {
		same("while the listings are made", got)
	}
	live.listAll(t)
	view := openView(t, db)
	_, err := live.where(byGroup, keyplan.Le, 1).Delete()
	must(t, err)
	must(t, live.insertAll(itemsFrom(listedRows+1, listedRows+100)))
	wantEqual(t, "listed after a write", live.isListed(byGroup), false)
	wantEqual(t, "rows after a write", live.where(byGroup, keyplan.Le, 1).Count(), 100)
	same("in a view that has outlasted writes", view.answers())
}

func TestAListedIndexIsNotScanned(t *testing.T) {
	_, live := newListable(t)
	groups := live.meter(byGroup)
	live.listAll(t)
	q := both(live.where(byGroup, keyplan.Gt, 2), live.where(byTags, keyplan.Eq, 0))
	wantEqual(t, "entries", groups.during(func() { wantEqual(t, "rows", q.Count(), len(idsOf(q))) }), 0)
}

func TestATableThatIsWrittenOftenPaysForNoListing(t *testing.T) {
	_, live := newListable(t)
	groups := live.meter(byGroup)
	for range 10 {
		must(t, live.upsert(newItem(1)))
		wantEqual(t, "entries", groups.during(func() { live.scanWhole(byGroup) }), listedRows)
	}
}

func TestNoQueryStallsToMakeAListing(t *testing.T) {
	_, live := newListable(t)
	ids := live.meter(byID)
	for queries := 0; !live.isListed(byID); queries++ {
		wantAtMost(t, "queries", queries, listedRows/10)
		wantAtMost(t, "entries", ids.during(func() { wantEqual(t, "rows", live.where(byID, keyplan.Le, 200).Count(), 200) }), 500)
	}
}

func TestAListingLeavesOutWhatIsNotCommitted(t *testing.T) {
	db, live := newListable(t)
	want := idsOf(live.By(byGroup))
	must(t, update(db, func(tx items) error {
		must(t, tx.insertAll(itemsFrom(listedRows+1, listedRows+100)))
		must(t, tx.upsert(newItem(7).inGroup(999)))
		for range 5 {
			live.scanWhole(byGroup)
		}
		wantEqual(t, "the same rows", slices.Equal(idsOf(both(live.By(byGroup), live.where(byID, keyplan.Ge, 1))), want), true)
		return nil
	}))
}

func TestScansOfASmallTableThatRestsLeaveTheTree(t *testing.T) {
	db, live := newListable(t)
	scans := func(h items) (all [][]uint64) {
		for from := uint64(0); from < listedRows; from += 97 {
			up, down := h.where(byID, keyplan.Gt, from), descending(h.where(byGroup, keyplan.Le, from%50))
			up.Limit(100)
			down.After(newItem(from).inGroup(from % 7).encode())
			all = append(all, idsOf(up), idsOf(down), idsOf(h.in(byGroup, from%9, 100)))
		}
		return all
	}
	ids, groups, want := live.meter(byID), live.meter(byGroup), scans(live)
	same := func(what string, h items) { wantEqual(t, what, slices.EqualFunc(scans(h), want, slices.Equal), true) }
	for range 5 {
		same("while the listings are made", live)
	}
	wantEqual(t, "entries from the trees", ids.during(func() {
		wantEqual(t, "entries from one tree", groups.during(func() { same("from the listings", live) }), 0)
	}), 0)
	view := openView(t, db)
	must(t, live.upsert(newItem(1).inGroup(100), newItem(listedRows+1)))
	must(t, live.remove(2))
	same("in a view that has outlasted writes", view)
	wantIDs(t, "after the writes", live.where(byID, keyplan.Le, 3), 1, 3)
}

func TestScansOfALargeTableMakeNoListing(t *testing.T) {
	_, live := newItems(t)
	must(t, live.insertAll(itemsFrom(1, cachedRows)))
	for range 6 {
		wantEqual(t, "rows", len(idsOf(live.By(byID))), cachedRows)
	}
	wantEqual(t, "listed", live.isListed(byID), false)
}
