package manual

import (
	"context"
	"errors"
	"fmt"

	wt "github.com/worktable/worktable/runtime"
)

func buy(ctx context.Context, db *DB, order Order) error {
	return db.Transact(ctx, func(tx *DBTx) error {
		if _, err := tx.Order.Insert(order); err != nil {
			return err
		}
		tx.OnCommit(func() { fmt.Println("bought", order.Symbol) })
		return tx.Account.Modify(order.Account, func(account *Account) error {
			account.Balance -= order.Price
			return nil
		})
	}, db.Order, db.Account)
}

func Example_transact() {
	db := shop()
	must(buy(context.Background(), db, Order{Account: 1, Symbol: "BOLT", Price: 30}))
	err := buy(context.Background(), db, Order{Account: 9, Symbol: "BOLT"})
	account, _ := db.Account.Get(1)
	fmt.Println(account.Balance, errors.Is(err, wt.ErrNotFound), db.Order.Len())
	// Output:
	// bought BOLT
	// 470 true 5
}

func closeAccount(ctx context.Context, db *DB, id uint64) error {
	tx, err := db.Begin(ctx, db.Order, db.Account)
	if err != nil {
		return err
	}
	defer tx.Rollback() // does nothing after Commit
	if err := tx.Account.Delete(id); err != nil {
		return err
	}
	for change := range tx.Order.Changes() {
		tx.OnCommit(func() { fmt.Println("cancelled", change.Old.ID) })
	}
	return tx.Commit()
}

func Example_byHand() {
	must(closeAccount(context.Background(), shop(), 2))
	// Output: cancelled 3
}

func Example_fork() {
	db, order := shop(), Order{Account: 2}

	plan := db.Fork() // or view.Fork()
	defer plan.Rollback()
	_, err := plan.Order.Insert(order)
	fits := err == nil && plan.Order.ByAccount().Eq(order.Account).Count() <= 10

	fmt.Println(fits, plan.Order.Len(), db.Order.Len())
	// Output: true 5 4
}
