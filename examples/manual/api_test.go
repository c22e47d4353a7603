package manual

import (
	"errors"
	"fmt"

	wt "github.com/worktable/worktable/runtime"
)

func rows(db *DB) error {
	id, err := db.Account.Insert(Account{Email: "ada@example.com"})
	if err != nil {
		return err
	}
	err = db.Account.Modify(id, func(account *Account) error {
		account.Balance += 100
		return nil // an error would leave the row as it was
	})
	account, ok := db.Account.GetByEmail("Ada@example.com")

	fmt.Println(account, ok)
	return err
}

func Example_rows() {
	db := NewDB()
	must(rows(db))
	_, err := db.Account.Insert(Account{Email: "ADA@example.com"})
	if taken, ok := errors.AsType[*wt.DuplicateError](err); ok {
		fmt.Println(taken.Table, taken.Index)
	}
	// Output:
	// {1 ada@example.com  100} true
	// Account Email
}

func Example_view() {
	db := shop()

	view := db.View()
	defer view.Close()

	must(db.Account.Delete(1))

	accounts, orders := view.Account.Len(), view.Order.Len() // of the same instant

	fmt.Println(accounts, orders, db.Order.Len())
	// Output: 2 4 1
}
