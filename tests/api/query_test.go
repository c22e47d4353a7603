package api

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/fixture"
)

func orderID(o Order) uint64 { return o.ID }

// priced returns a database with an order of ACME at each price, numbered from 1.
func priced(t *testing.T, prices ...int) *DB {
	db := closedAtEnd(t, NewDB())
	for _, price := range prices {
		noError(t, errorOf(db.Order.Insert(Order{Symbol: "ACME", Price: price})))
	}
	return db
}

func keysOf[R, K any](q wt.Query[R], key func(R) K) (keys []K) {
	for row := range q.Rows() {
		keys = append(keys, key(row))
	}
	return keys
}

func TestACallbackThatChangesItsRowDoesNotChangeTheResult(t *testing.T) {
	type R = fixture.ArcticItem
	db := inMemory(t)
	noError(t, errorOf(db.ArcticItem.InsertMany([]R{{Tags: []int16{2}}, {Tags: []int16{1}}})))
	spoil := func(r R) bool { r.Tags[0] = -r.Tags[0]; return true }
	tag := func(r R) int16 { return r.Tags[0] }
	all := db.ArcticItem.All()
	equal(t, keysOf(all.Where(spoil), tag), []int16{2, 1})
	equal(t, all.Where(spoil).Collect()[0].Tags, []int16{2})
	equal(t, keysOf(all.Where(spoil).OrderBy(func(a, b R) int { return cmp.Compare(tag(a), tag(b)) }), tag), []int16{1, 2})
	equal(t, keysOf(all.OrderBy(func(a, _ R) int { a.Tags[0] = 9; return 0 }), tag), []int16{2, 1})
}

func TestAfterARowWithoutItsAutomaticKeyRepeatsNoRows(t *testing.T) {
	db := priced(t, 10, 5, 10, 20, 10)
	acme, ten := db.Order.BySymbolPrice().Eq("ACME"), Order{Symbol: "ACME", Price: 10}
	byPrice := db.Order.All().OrderBy(func(a, b Order) int { return cmp.Compare(a.Price, b.Price) })
	for _, q := range []wt.Query[Order]{acme, db.Order.BySymbolPrice(), byPrice} {
		equal(t, keysOf(q.After(ten), orderID), []uint64{4})
		equal(t, keysOf(q.After(ten).Desc(), orderID), []uint64{2})
		equal(t, keysOf(q.Desc().After(ten), orderID), []uint64{2})
		equal(t, q.After(ten).Count(), 1)
		equal(t, keysOf(q.After(Order{ID: 3, Symbol: "ACME", Price: 10}), orderID), []uint64{5, 4})
	}
	equal(t, db.Order.All().After(Order{}).Count(), 5)
}

func TestAfterARowThatHasNoKeyIsNotSilentlyEmpty(t *testing.T) {
	type R = fixture.ArcticItem
	db := inMemory(t)
	noError(t, errorOf(db.ArcticItem.InsertMany([]R{{Tags: []int16{math.MinInt16}}, {Tags: []int16{3}}})))
	equal(t, db.ArcticItem.ByTags().After(R{ID: 7}).Count(), 2)
	equal(t, db.ArcticItem.ByTags().After(R{ID: 7}).Desc().Count(), 0)

	noError(t, errorOf(db.Reading.InsertMany([]fixture.Reading{{Level: 1, Owner: new("")}, {Level: 2, Owner: new("ann")}})))
	equal(t, db.Reading.ByOwner().After(fixture.Reading{}).Count(), 2)

	for _, length := range []int32{-1, 1, 2} {
		w := word(string('b' + length))
		w.Length = length
		noError(t, errorOf(db.Word.Insert(w)))
	}
	length := func(w fixture.Word) int32 { return w.Length }
	equal(t, keysOf(db.Word.ByLength().After(word("x")), length), []int32{1, 2})
	equal(t, keysOf(db.Word.ByLength().After(word("x")).Desc(), length), []int32{-1})

	nowhere := db.Reading.ByLevel().After(fixture.Reading{Level: math.NaN()})
	isError(t, panicOf(func() { nowhere.Collect() }), wt.ErrInvalidKey)
	isError(t, errorOf(nowhere.Delete()), wt.ErrInvalidKey)
}

func TestAQueryForOneRowAllocatesAtMostTwice(t *testing.T) {
	db := priced(t, 10, 20)
	for name, run := range map[string]func() (Order, bool){
		"all":   func() (Order, bool) { return db.Order.All().First() },
		"eq":    func() (Order, bool) { return db.Order.ByID().Eq(2).First() },
		"range": func() (Order, bool) { return db.Order.BySymbolPrice().Eq("ACME").Ge(15).Desc().First() },
		"long": func() (Order, bool) {
			return db.Order.BySymbolPrice().Eq("ACME").Ge(5).Desc().Offset(1).Limit(1).First()
		},
	} {
		allocations := math.Inf(1)
		for range 20 { // the race detector empties pools at random
			allocations = min(allocations, testing.AllocsPerRun(1, func() { run() }))
		}
		if allocations > 2 || !found(run()) {
			t.Errorf("%s: %v allocations, and found a row: %v", name, allocations, found(run()))
		}
	}
}

func TestOneStepCanBeExtendedOnManyGoroutines(t *testing.T) {
	db := priced(t, 0, 1, 2, 3, 4, 5, 6, 7)
	for range 50 {
		acme, prices := db.Order.BySymbolPrice().Eq("ACME"), make([]int, 8)
		var group sync.WaitGroup
		for price := range prices {
			group.Go(func() {
				order, _ := acme.Ge(price).First()
				prices[price] = order.Price
			})
		}
		group.Wait()
		equal(t, slices.IsSorted(prices) && len(slices.Compact(prices)) == 8 && acme.Count() == 8, true)
	}
}
