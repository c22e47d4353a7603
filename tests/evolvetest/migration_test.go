package evolvetest

import (
	"fmt"
	"strings"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/evolvetest/migrated"
)

func TestMigrationDoesNotZeroAFieldThatItNeverMentions(t *testing.T) {
	s := newShop(t)
	err := errorOf(migrated.OpenDB(s.dir, wt.Migrate(toCents)))
	// toCents counts the parts, and looks at none.
	s.refuses(err, wt.ErrSchema, `wt.AllowDrop("Item.Shelf")`, `wt.AllowDrop("Item.Comment")`, `wt.AllowDrop("Item.Parts.Weight")`)
	if strings.Contains(err.Error(), "Item.Price") {
		t.Errorf("the migration reads Price, but got %v", err)
	}
	retypedButUnread := wt.Migrate(func(_ int, old wt.Record, _ *migrated.Item) error {
		_ = old.String()
		return nil
	})
	s.refuses(errorOf(migrated.OpenDB(s.dir, retypedButUnread, dropUnmigrated)), wt.ErrSchema, "Item.Price is stored as string and declared as int64")

	readTheRest := wt.Migrate(func(_ int, old wt.Record, row *migrated.Item) error {
		parts, _ := old.Get("Parts")
		for _, part := range parts.([]wt.Record) {
			name, _ := part.Get("Name")
			row.SKU += fmt.Sprint(" ", name)
		}
		return nil
	})
	with(t, migrated.OpenDB, s.dir, func(db *migrated.DB) {
		item, _ := db.Item.Get(1)
		equal(t, item, migrated.Item{ID: 1, SKU: "sku-998 bolt", Price: 500, Parts: 1})
	}, wt.Migrate(toCents), readTheRest, wt.AllowDrop("Item.Shelf", "Item.Comment", "Item.Parts.Weight"))
}

func TestMigrationLeavesRowsOut(t *testing.T) {
	for _, kept := range []int{0, 1, itemCount / 2} {
		s := newShop(t)
		keepFirst := wt.Migrate(func(_ int, _ wt.Record, row *migrated.Item) error {
			if int(row.ID) > kept {
				return fmt.Errorf("discontinued: %w", wt.DropRow)
			}
			return nil
		})
		with(t, migrated.OpenDB, s.dir, func(db *migrated.DB) {
			equal(t, []int{db.Item.Len(), db.Item.BySKU().Count()}, []int{kept, kept})
			id, err := db.Item.Insert(migrated.Item{})
			must(t, err)
			equal(t, id, itemCount+2) // the keys of the dropped rows are not given again
		}, keepFirst, dropAll)
		with(t, migrated.OpenDB, s.dir, func(db *migrated.DB) { equal(t, db.Item.Len(), kept+1) })
	}
}
