// Deploys takes a store through three releases of a program, a rollback and a mistaken delete.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	v1 "github.com/worktable/worktable/examples/deploys/v1"
	v2 "github.com/worktable/worktable/examples/deploys/v2"
	v3 "github.com/worktable/worktable/examples/deploys/v3"
	wt "github.com/worktable/worktable/runtime"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	dir, err := os.MkdirTemp("", "worktable-deploys")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for _, release := range []func(dir string) error{first, second, rollBack, secondAgain, third} {
		if err := release(dir); err != nil {
			return err
		}
	}
	return nil
}

func first(dir string) error {
	db, err := v1.OpenDB(dir)
	if err != nil {
		return err
	}
	_, err = db.Order.Insert(v1.Order{Item: "kettle"})
	return errors.Join(err, db.Close())
}

func second(dir string) error {
	db, err := v2.OpenDB(dir)
	if err != nil {
		return err
	}
	err = db.Order.Update(v2.Order{ID: 1, Product: "kettle", Note: "a gift"})
	return errors.Join(err, db.Close())
}

func rollBack(dir string) error {
	db, err := v1.OpenDB(dir) // logs that it is carrying Order.Note
	if err != nil {
		return err
	}
	err = db.Order.Update(v1.Order{ID: 1, Item: "teapot"})
	return errors.Join(err, db.Close())
}

func secondAgain(dir string) error {
	db, err := v2.OpenDB(dir)
	if err != nil {
		return err
	}
	fmt.Println(db.Order.Get(1)) // {1 teapot a gift} true
	return db.Close()
}

func third(dir string) error {
	db, err := openThird(dir)
	if err != nil {
		return err
	}
	show := func() {
		order, _ := db.Order.Get(1)
		note, _ := db.Note.Get(1)
		fmt.Printf("%q %q\n", order.Product, note.Text)
	}
	show()
	if err := db.Order.Delete(1); err != nil { // a mistake, which takes the note along
		return errors.Join(err, db.Close())
	}
	show()
	err = undoDelete(db, 1)
	show()
	return errors.Join(err, db.Close())
}

func openThird(dir string) (*v3.DB, error) {
	notes := map[uint64]string{}
	return v3.OpenDB(dir,
		wt.Migrate(func(from int, old wt.Record, row *v3.Order) error {
			if _, seen := notes[row.ID]; !seen { // the rows come first, and then any history
				text, _ := old.Get("Note")
				notes[row.ID], _ = text.(string)
			}
			return nil
		}),
		wt.Once("move notes", func(tx *v3.DBTx) error {
			for order := range tx.Order.All().Rows() {
				if text := notes[order.ID]; text != "" {
					if _, err := tx.Note.Insert(v3.Note{Order: order.ID, Text: text}); err != nil {
						return err
					}
				}
			}
			return nil
		}),
	)
}

func undoDelete(db *v3.DB, order uint64) error {
	var deleted time.Time
	for change, err := range db.Order.History(order) {
		if err != nil {
			return err
		}
		deleted = change.Time // the last change is the delete
	}
	past, err := db.ViewAt(deleted.Add(-time.Nanosecond))
	if err != nil {
		return err
	}
	defer past.Close()
	return db.Update(func(tx *v3.DBTx) error {
		if _, err := tx.Order.ByID().Eq(order).Replace(past.Order.ByID().Eq(order).Rows()); err != nil {
			return err
		}
		_, err := tx.Note.ByOrder().Eq(order).Replace(past.Note.ByOrder().Eq(order).Rows())
		return err
	})
}
