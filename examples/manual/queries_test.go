package manual

import (
	"fmt"
	"slices"
	"strings"

	wt "github.com/worktable/worktable/runtime"
)

func ids(orders []Order) (ids []uint64) {
	for _, order := range orders {
		ids = append(ids, order.ID)
	}
	return ids
}

func Example_narrowing() {
	db := shop()

	for order := range db.Order.BySymbolPrice().Eq("ACME").Ge(100).Desc().Limit(10).Rows() {
		fmt.Println(order.ID, order.Price)
	}
	// Output:
	// 3 150
	// 1 120
}

func Example_combining() {
	db := shop()

	urgent := db.Order.ByTags().Eq("rush").Or(db.Order.ByPrice().Gt(100))
	tests := db.Order.ByAccount().Of(db.Account.ByTeam().Eq("qa"))
	dearest := db.Order.ByPrice().And(urgent).Except(tests).Desc().Limit(10).Collect()
	buyers := db.Order.ByAccount().Targets(urgent) // a wt.Query[Account]

	total := urgent.Count()
	for symbol, orders := range db.Order.BySymbolPrice().Counts(urgent) {
		fmt.Println(symbol, orders, "of", total)
	}

	fmt.Println(ids(dearest), buyers.Count())
	// Output:
	// ACME 2 of 3
	// BOLT 1 of 3
	// [1 4] 2
}

func Example_sorting() {
	db, token := shop(), ""

	tagged := db.Order.All().Where(func(o Order) bool { return len(o.Tags) > 0 })
	bySymbol := tagged.OrderBy(func(a, b Order) int { return strings.Compare(a.Symbol, b.Symbol) })
	byTagCount := wt.SortBy(tagged, func(o Order) int { return len(o.Tags) })

	orders, next, err := byTagCount.Desc().Page(token, 50)

	cursor := tagged.Cursor()
	defer cursor.Close()
	first, ok := cursor.Next()

	fmt.Println(ids(bySymbol.Collect()), ids(orders), next == "", err, first.ID, ok)
	// Output: [1 4] [4 1] true <nil> 1 true
}

func writing(db *DB, latest []Order) error {
	acme := db.Order.BySymbolPrice().Eq("ACME")
	changed, err := acme.Modify(func(o *Order) error { o.Price++; return nil })
	if err != nil {
		return err
	}
	replaced, err := acme.Replace(slices.Values(latest))

	fmt.Printf("%d %+v\n", changed, replaced)
	return err
}

func Example_writing() {
	must(writing(shop(), []Order{{ID: 2, Account: 1, Symbol: "ACME", Price: 91}, {Account: 2, Symbol: "ACME"}}))
	// Output: 3 {Inserted:1 Updated:0 Deleted:2}
}
