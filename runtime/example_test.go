package runtime_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// market returns a database in memory with a few orders, from these tables:
//
//	type Account struct {
//		ID      uint64 `wt:"pk,persist"`
//		Balance int
//	}
//
//	type Order struct {
//		ID      uint64 `wt:"pk,auto,persist"`
//		Account uint64 `wt:"index,ref=Account,cascade"`
//		Symbol  string `wt:"index=Symbol+Price"`
//		Price   int
//	}
func market() *DB {
	db := NewDB()
	_, err := db.Account.Insert(Account{ID: 7, Balance: 100})
	check(err)
	_, err = db.Order.InsertMany([]Order{
		{Account: 7, Symbol: "ACME", Price: 30},
		{Account: 7, Symbol: "ACME", Price: 10},
		{Symbol: "ACME", Price: 20},
		{Symbol: "BOLT", Price: 5},
	})
	check(err)
	return db
}

// NewDB, db.Order and its methods are generated from this struct:
//
//	type Order struct {
//		ID      uint64 `wt:"pk,auto,persist"`
//		Account uint64 `wt:"index,ref=Account,cascade"`
//		Symbol  string `wt:"index=Symbol+Price"`
//		Price   int
//	}
func Example() {
	db := NewDB()
	id, err := db.Order.Insert(Order{Symbol: "ACME", Price: 30})
	check(err)
	check(db.Order.Modify(id, func(order *Order) error {
		order.Price++
		return nil
	}))
	order, ok := db.Order.Get(id)
	fmt.Println(order.Symbol, order.Price, ok)
	// Output: ACME 31 true
}

// A view goes on showing the tables as they were.
func Example_view() {
	db := market()
	view := db.View()
	defer view.Close()
	check(db.Order.Delete(1))
	fmt.Println(view.Order.Len(), "then,", db.Order.Len(), "now")
	// Output: 4 then, 3 now
}

// Await sleeps until a commit touches what its function read.
func Example_await() {
	db := market()
	go func() {
		_, err := db.Order.Insert(Order{Symbol: "COIL", Price: 8})
		check(err)
	}()
	var order Order
	check(db.Await(context.Background(), func(v *DBView) (done bool, err error) {
		order, done = v.Order.BySymbolPrice().Eq("COIL").First()
		return done, nil
	}))
	fmt.Println(order.Price)
	// Output: 8
}

// With the tag revision, a write can insist that no one else has written the row since it was read.
func Example_revisions() {
	db := NewDB()
	_, err := db.Doc.Insert(Doc{ID: "plan", Text: "draft"})
	check(err)
	mine, _ := db.Doc.Get("plan")
	yours := mine

	mine.Text = "mine"
	revision, err := db.Doc.UpdateIf(mine)
	fmt.Println(revision > mine.Rev, err)

	yours.Text = "yours"
	_, err = db.Doc.UpdateIf(yours)
	fmt.Println(errors.Is(err, wt.ErrConflict))

	for change, err := range db.Doc.History("plan") {
		check(err)
		fmt.Println(change.Kind, change.New.Text)
	}
	// Output:
	// true <nil>
	// true
	// Inserted draft
	// Updated mine
}

// With ref and cascade, an order needs its account, and goes with it.
func Example_references() {
	db := market()
	_, err := db.Order.Insert(Order{Account: 8})
	fmt.Println(err)
	check(db.Account.Delete(7))
	fmt.Println(db.Order.Len(), "orders are left")
	// Output:
	// table Order: dangling reference: row 5 refers by Account to Account 8, which does not exist
	// 2 orders are left
}

func ExampleTable() {
	db := market()
	err := db.Transact(context.Background(), func(tx *DBTx) error {
		tx.OnCommit(func() { fmt.Println("paid") })
		if _, err := tx.Order.Insert(Order{Account: 7, Symbol: "BOLT", Price: 6}); err != nil {
			return err
		}
		return tx.Account.Modify(7, func(account *Account) error {
			account.Balance -= 6
			return nil
		})
	}, db.Order, db.Account)
	fmt.Println(err)
	// Output:
	// paid
	// <nil>
}

func ExampleQuery() {
	db := market()
	for order := range db.Order.BySymbolPrice().Eq("ACME").Ge(20).Desc().Rows() {
		fmt.Println(order.Price)
	}
	fmt.Println(db.Order.BySymbolPrice().In("BOLT", "COIL").Count())
	// Output:
	// 30
	// 20
	// 1
}

func ExampleQuery_orderBy() {
	byPrice := func(a, b Order) int { return cmp.Compare(a.Price, b.Price) }
	unowned := func(order Order) bool { return order.Account == 0 }
	cheapest, _ := market().Order.All().Where(unowned).OrderBy(byPrice).First()
	fmt.Println(cheapest.Symbol)
	// Output: BOLT
}

func ExampleQuery_counts() {
	for symbol, orders := range market().Order.BySymbolPrice().Counts() {
		fmt.Println(symbol, orders)
	}
	// Output:
	// ACME 3
	// BOLT 1
}

func ExampleQuery_page() {
	orders := market().Order.All()
	for token := ""; ; {
		page, next, err := orders.Page(token, 3)
		check(err)
		fmt.Println(len(page), "rows")
		if next == "" {
			break
		}
		token = next
	}
	// Output:
	// 3 rows
	// 1 rows
}

func ExampleQuery_modify() {
	acme := market().Order.BySymbolPrice().Eq("ACME")
	fmt.Println(acme.Modify(func(order *Order) error {
		order.Price *= 2
		return nil
	}))
	fmt.Println(acme.Lt(50).Delete())
	// Output:
	// 3 <nil>
	// 2 <nil>
}

func ExampleQuery_watchFrom() {
	db := NewDB()
	_, err := db.Doc.Insert(Doc{ID: "plan"})
	check(err)
	seen := db.Doc.Revision()
	check(db.Doc.Delete("plan"))

	for change, err := range db.Doc.All().WatchFrom(context.Background(), seen) {
		check(err)
		fmt.Println(change.Kind, change.Revision > seen)
		if change.Kind == wt.Synced {
			break
		}
	}
	// Output:
	// Deleted true
	// Synced true
}

func ExampleChange() {
	db := market()
	for change, err := range db.Order.BySymbolPrice().Eq("BOLT").Watch(context.Background()) {
		check(err)
		fmt.Println(change.Kind, change.Old.Price, change.New.Price)
		if change.Kind == wt.Synced {
			check(db.Order.Update(Order{ID: 4, Symbol: "BOLT", Price: 6}))
		}
		if change.Kind == wt.Updated {
			break
		}
	}
	// Output:
	// Existing 0 5
	// Synced 0 0
	// Updated 5 6
}

// Quote is declared as:
//
//	type Quote struct {
//		_     struct{} `wt:"of=Order"`
//		Price int
//	}
func ExampleSelect() {
	for quote := range wt.Select[Quote](market().Order.BySymbolPrice().Eq("ACME")) {
		fmt.Println(quote.Price)
	}
	// Output:
	// 10
	// 20
	// 30
}

func ExampleDuplicateError() {
	_, err := market().Account.Insert(Account{ID: 7})
	if taken, ok := errors.AsType[*wt.DuplicateError](err); ok {
		fmt.Println(taken.Table, taken.Index, taken.Key)
	}
	// Output: Account ID 7
}

func ExampleStats() {
	for _, table := range market().Stats().Tables {
		if table.Rows > 0 {
			fmt.Println(table.Name, table.Rows, "rows,", len(table.Indexes), "indexes")
		}
	}
	// Output:
	// Account 1 rows, 1 indexes
	// Order 4 rows, 3 indexes
}

func ExampleOption() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	db, err := OpenDB(dir, wt.WithSyncInterval(100*time.Millisecond))
	check(err)
	_, err = db.Account.Insert(Account{ID: 7})
	check(errors.Join(err, db.Close()))

	db, err = OpenDB(dir, wt.ReadOnly())
	check(err)
	fmt.Println(db.Account.Len(), errors.Is(db.Account.Delete(7), wt.ErrReadOnly))
	check(db.Close())
	// Output: 1 true
}

func ExampleRestore() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	ctx := context.Background()

	db, err := OpenDB(filepath.Join(dir, "store"))
	check(err)
	_, err = db.Account.Insert(Account{ID: 7})
	var backup bytes.Buffer
	check(errors.Join(err, db.Backup(ctx, &backup), db.Close()))

	check(wt.Restore(ctx, &backup, filepath.Join(dir, "copy")))
	db, err = OpenDB(filepath.Join(dir, "copy"))
	check(err)
	fmt.Println(db.Account.Len())
	check(db.Close())
	// Output: 1
}

// This would run once on each row, if Account's tag had gained version=2.
func ExampleMigrate() {
	inCents := wt.Migrate(func(from int, old wt.Record, account *Account) error {
		if dollars, ok := old.Get("Dollars"); ok && from < 2 {
			account.Balance = 100 * int(dollars.(int64))
		}
		return nil
	})
	db, err := OpenDB("accounts", inCents, wt.AllowDrop("Account.Dollars"))
	check(err)
	check(db.Close())
}
