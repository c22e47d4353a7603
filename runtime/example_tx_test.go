package runtime_test

import (
	"context"
	"fmt"
)

// A transaction can be ended by hand, and can list what it has changed.
func Example_begin() {
	db := market()
	publish := func(id uint64) { fmt.Println("order", id, "is gone") }
	closeAccount := func(ctx context.Context, id uint64) error {
		tx, err := db.Begin(ctx, db.Order, db.Account)
		if err != nil {
			return err
		}
		defer tx.Rollback() // does nothing after Commit
		if err := tx.Account.Delete(id); err != nil {
			return err
		}
		for change := range tx.Order.Changes() {
			tx.OnCommit(func() { publish(change.Old.ID) })
		}
		return tx.Commit()
	}
	check(closeAccount(context.Background(), 7))
	// Output:
	// order 1 is gone
	// order 2 is gone
}

// A fork tries out writes that no one else sees.
func Example_fork() {
	db := market()
	plan := db.Fork()
	defer plan.Rollback()
	check(plan.Account.Delete(7))
	fmt.Println(plan.Order.Len(), db.Order.Len())
	// Output: 2 4
}
