package manual

import (
	"context"
	"errors"
	"fmt"
	"time"

	wt "github.com/worktable/worktable/runtime"
)

func Example_await() {
	ctx, db := context.Background(), shop()
	go func() { must(db.Order.Update(Order{ID: 2, Account: 1, Symbol: "ACME", Price: 40})) }()

	var bargain Order
	err := db.Await(ctx, func(v *DBView) (done bool, err error) {
		bargain, done = v.Order.BySymbolPrice().Eq("ACME").Lt(50).First()
		return done, nil
	})

	fmt.Println(bargain.ID, err)
	// Output: 2 <nil>
}

func watch(ctx context.Context, db *DB, show func(wt.ChangeKind, Order, Order)) error {
	for change, err := range db.Order.ByTags().Eq("gift").Watch(ctx) {
		if err != nil {
			return err
		}
		show(change.Kind, change.Old, change.New)
	}
	return nil
}

func Example_watch() {
	db := shop()
	err := watch(context.Background(), db, func(kind wt.ChangeKind, before, after Order) {
		fmt.Println(kind, before.Price, after.Price)
		if kind == wt.Synced {
			must(errors.Join(db.Order.Delete(4), db.Close()))
		}
	})
	fmt.Println(errors.Is(err, wt.ErrClosed))
	// Output:
	// Existing 0 30
	// Synced 0 0
	// Deleted 30 0
	// true
}

func follow(ctx context.Context, db *DB, saved uint64, apply func(wt.Change[Doc]), save func(uint64)) error {
	for change, err := range db.Doc.All().WatchFrom(ctx, saved) {
		if err != nil {
			return err
		}
		apply(change)
		if change.Last {
			save(change.Revision)
		}
	}
	return nil
}

func lookBack(db *DB, then time.Time) error {
	past, err := db.ViewAt(then) // or db.Doc.ViewAt(revision)
	if err != nil {
		return err
	}
	defer past.Close()
	doc, ok := past.Doc.Get("plan")

	fmt.Println(doc.Text, ok)
	return nil
}

func Example_revisions() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	db := NewDB()
	_, err := db.Doc.Insert(Doc{ID: "plan", Text: "draft"})
	must(err)

	doc, _ := db.Doc.Get("plan")
	doc.Text = "final"
	revision, err := db.Doc.UpdateIf(doc) // ErrConflict if someone else came first

	must(err)
	err = follow(ctx, db, doc.Rev, func(change wt.Change[Doc]) {
		if change.Kind == wt.Updated {
			must(lookBack(db, change.Time.Add(-time.Nanosecond)))
		}
	}, func(saved uint64) {
		if saved == revision {
			cancel()
		}
	})
	fmt.Println(err)
	// Output:
	// draft true
	// context canceled
}
