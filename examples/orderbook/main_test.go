package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestFillsGoByPriceThenAge(t *testing.T) {
	for side, better := range map[Side]int64{Buy: 1, Sell: -1} {
		db := NewDB()
		for _, order := range []Order{
			{Symbol: "A", Side: side, Price: 100, Quantity: 10},
			{Symbol: "A", Side: side, Price: 100 + better, Quantity: 10},
			{Symbol: "A", Side: side, Price: 100 + better, Quantity: 10},
			{Symbol: "A", Side: side, Price: 100 - better, Quantity: 10},
			{Symbol: "B", Side: side, Price: 100 + 5*better, Quantity: 10},
			{Symbol: "A", Side: !side, Price: 100, Quantity: 35},
		} {
			if _, err := place(db, order); err != nil {
				t.Fatal(err)
			}
		}
		var got []Order
		for fill := range db.Fill.All().Rows() {
			got = append(got, Order{ID: min(fill.BuyOrder, fill.SellOrder), Price: fill.Price, Quantity: fill.Quantity})
		}
		want := []Order{{ID: 2, Price: 100 + better, Quantity: 10}, {ID: 3, Price: 100 + better, Quantity: 10}, {ID: 1, Price: 100, Quantity: 10}}
		if !slices.Equal(got, want) {
			t.Errorf("waiting orders were filled as %v, want %v", got, want)
		}
		if rest, _ := db.Order.Get(6); rest.Quantity != 5 || db.Order.Len() != 3 {
			t.Errorf("the book is %v", db.Order.All().Collect())
		}
	}
}

func TestRunsContinueAndTheFeedMissesNoFill(t *testing.T) {
	dir := t.TempDir()
	var waiting, fills int
	for range 2 {
		var out strings.Builder
		if err := run(&out, dir, 4, 50); err != nil {
			t.Fatal(err)
		}
		if want := fmt.Sprintf("with %d waiting orders and %d fills", waiting, fills); !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}

		db, err := OpenDB(dir)
		if err != nil {
			t.Fatal(err)
		}
		if shown, made := strings.Count(out.String(), "\nfill "), db.Fill.Len()-fills; shown != made || made == 0 {
			t.Errorf("the feed showed %d of %d fills", shown, made)
		}
		for _, symbol := range symbols {
			bid, hasBid := best(db.Order, symbol, Buy)
			if ask, hasAsk := best(db.Order, symbol, Sell); hasBid && hasAsk && bid.Price >= ask.Price {
				t.Errorf("%v and %v should have traded", bid, ask)
			}
		}
		waiting, fills = db.Order.Len(), db.Fill.Len()
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
