// Migrate writes a store with one release of a program and opens it with the next.
package main

import (
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"

	v1 "github.com/worktable/worktable/examples/migrate/v1"
	v2 "github.com/worktable/worktable/examples/migrate/v2"
	wt "github.com/worktable/worktable/runtime"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	dir, err := os.MkdirTemp("", "worktable-migrate")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	if err := firstRelease(dir); err != nil {
		return err
	}

	// Without its options the second release is refused, and the store stays as it was.
	if _, err = v2.OpenDB(dir); !errors.Is(err, wt.ErrSchema) {
		return fmt.Errorf("expected a refusal: %w", err)
	}
	fmt.Printf("%v\n\n", err)

	db, err := openShop(dir)
	if err != nil {
		return err
	}
	for p := range db.Product.ByPrice().Rows() {
		fmt.Printf("%+v\n", p)
	}
	fmt.Printf("%+v\n", db.Customer.All().Collect())
	return db.Close()
}

func firstRelease(dir string) error {
	db, err := v1.OpenDB(dir)
	if err != nil {
		return err
	}
	_, errProducts := db.Product.InsertMany([]v1.Product{
		{Title: "Kettle", Price: "24.90", Stock: 3},
		{Title: "Mug", Price: "4.35", Stock: 40},
	})
	_, errClient := db.Client.Insert(v1.Client{Email: "ada@example.com", Fax: "555 0100"})
	return errors.Join(errProducts, errClient, db.Close())
}

func openShop(dir string) (*v2.DB, error) {
	return v2.OpenDB(dir,
		wt.RenamedTable("Client", "Customer"),
		wt.AllowDrop("Customer.Fax"),
		wt.Migrate(func(from int, old wt.Record, row *v2.Product) error {
			if from < 2 {
				text, _ := old.Get("Price")
				price, err := strconv.ParseFloat(text.(string), 64)
				if err != nil {
					return err
				}
				row.Price = int64(math.Round(price * 100))
			}
			return nil
		}),
	)
}
