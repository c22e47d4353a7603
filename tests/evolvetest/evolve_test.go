package evolvetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/evolvetest/first"
	"github.com/worktable/worktable/tests/evolvetest/migrated"
	"github.com/worktable/worktable/tests/evolvetest/rekeyed"
	"github.com/worktable/worktable/tests/evolvetest/renamed"
	"github.com/worktable/worktable/tests/evolvetest/slim"
	"github.com/worktable/worktable/tests/evolvetest/volatile"
	"github.com/worktable/worktable/tests/evolvetest/widened"
)

const itemCount = 300

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %+v\nwant %+v", got, want)
	}
}

// errorOf drops the other result of a call.
func errorOf[T any](_ T, err error) error { return err }

type database interface {
	Verify(context.Context) error
	Close() error
}

// with opens a store, runs use, and then checks the store and closes it.
func with[DB database](t *testing.T, open func(string, ...wt.Option) (DB, error), dir string, use func(DB), opts ...wt.Option) {
	t.Helper()
	db, err := open(dir, opts...)
	must(t, err)
	defer func() { must(t, db.Close()) }()
	use(db)
	must(t, db.Verify(t.Context()))
}

// A shop is a store of the first release, and what it should hold.
type shop struct {
	*testing.T
	dir    string
	items  []first.Item
	owners []first.Owner
}

// newShop has rows in both the checkpoint and the log. Its last item is deleted, so that the auto
// counter is ahead of the rows.
func newShop(t *testing.T) *shop {
	s := &shop{T: t, dir: t.TempDir()}
	s.edit(func(db *first.DB) {
		var items []first.Item
		for n := 1; n <= itemCount+1; n++ {
			items = append(items, first.Item{
				SKU: fmt.Sprintf("sku-%03d", 999-n), Shelf: int16(n%7 - 3), Price: strconv.Itoa(n * 5),
				Comment: fmt.Sprint("comment ", n), Parts: []first.Part{{Name: "bolt", Weight: float32(n) / 4}},
			})
		}
		must(t, errorOf(db.Item.InsertMany(items[:200])))
		must(t, errorOf(db.Owner.Insert(first.Owner{Name: "ada", Email: "Ada@example.com"})))
		must(t, db.Checkpoint(t.Context()))
		must(t, errorOf(db.Item.InsertMany(items[200:])))
		must(t, errorOf(db.Owner.Insert(first.Owner{Name: "bob", Email: "bob@example.com"})))
		must(t, db.Item.Modify(5, func(item *first.Item) error { item.Parts = nil; return nil }))
		must(t, db.Item.Delete(itemCount+1))
	})
	return s
}

func (s *shop) edit(change func(*first.DB)) {
	s.Helper()
	with(s.T, first.OpenDB, s.dir, func(db *first.DB) {
		change(db)
		s.items, s.owners = db.Item.All().Collect(), db.Owner.All().Collect()
	})
}

// isWhole checks that the first release finds all that it left.
func (s *shop) isWhole() {
	s.Helper()
	with(s.T, first.OpenDB, s.dir, func(db *first.DB) {
		equal(s.T, db.Item.All().Collect(), s.items)
		equal(s.T, db.Owner.All().Collect(), s.owners)
	})
}

func fails(t *testing.T, err, kind error, says ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got %v, want %v", err, kind)
	}
	for _, text := range says {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q is missing from: %v", text, err)
		}
	}
}

func (s *shop) refuses(err, kind error, says ...string) {
	s.Helper()
	fails(s.T, err, kind, says...)
	s.isWhole()
}

func TestFieldChangesAreAutomatic(t *testing.T) {
	s := newShop(t)
	var want []widened.Item
	for _, old := range s.items {
		item := widened.Item{ID: uint64(old.ID), SKU: old.SKU, Place: widened.Place{Shelf: int64(old.Shelf)}, Price: &old.Price, Note: old.Comment}
		for _, part := range old.Parts {
			item.Parts = append(item.Parts, widened.Part{Label: part.Name, Weight: float64(part.Weight)})
		}
		want = append(want, item)
	}
	for next := uint64(itemCount + 2); next < itemCount+4; next++ { // the second open finds nothing to do
		with(t, widened.OpenDB, s.dir, func(db *widened.DB) {
			got := db.Item.All().Collect()
			for _, item := range got {
				for i := range item.Parts {
					equal(t, item.Parts[i].Serial.Sign(), 0)
					item.Parts[i].Serial = widened.Part{}.Serial // zero has more than one form
				}
			}
			equal(t, got, want)
			equal(t, db.Item.ByShelf().Eq(-3).Count(), itemCount/7)
			owner, _ := db.Owner.GetByEmail("ADA@example.com")
			equal(t, owner, widened.Owner{Name: "ada", Email: "Ada@example.com"})
			id, err := db.Item.Insert(widened.Item{})
			must(t, errors.Join(err, db.Item.Delete(id)))
			equal(t, id, next)
		})
	}
	s.isWhole() // after a rollback
}

func segments(t *testing.T, dir string) map[string]int64 {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	sizes := map[string]int64{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), ".wtseg") {
			sizes[entry.Name()] = info.Size()
		}
	}
	if len(sizes) == 0 {
		t.Fatal("the store has no segment")
	}
	return sizes
}

func TestKeyAndIndexChangesRewriteNoRow(t *testing.T) {
	s := newShop(t)
	s.edit(func(db *first.DB) { must(t, errors.Join(db.Checkpoint(t.Context()), db.Compact(t.Context()))) })
	before := segments(t, s.dir)
	with(t, rekeyed.OpenDB, s.dir, func(db *rekeyed.DB) {
		equal(t, db.Item.Len(), itemCount)
		for i, item := range db.Item.All().Desc().Collect() {
			equal(t, fmt.Sprint(item), fmt.Sprint(s.items[i]))
		}
		item, _ := db.Item.GetByID(7)
		equal(t, item.SKU, "sku-992")
		item, _ = db.Item.ByShelf().Eq(-3).First() // ties come in the order of the new key
		equal(t, item.ID, 294)
		equal(t, db.Item.ByPrice().Eq("35").Count(), 1)
		owner, _ := db.Owner.GetByEmail("bob@example.com")
		equal(t, owner.Name, "bob")
	})
	equal(t, segments(t, s.dir), before)
	s.isWhole()
}

func TestCounterSurvivesAnotherKey(t *testing.T) {
	s := newShop(t)
	nextID := func(want uint32) {
		s.edit(func(db *first.DB) {
			id, err := db.Item.Insert(first.Item{SKU: fmt.Sprint(want)})
			must(t, err)
			equal(t, id, want)
		})
	}
	with(t, rekeyed.OpenDB, s.dir, func(*rekeyed.DB) {})
	nextID(itemCount + 2)
	with(t, rekeyed.OpenDB, s.dir, func(db *rekeyed.DB) { must(t, errorOf(db.Item.Insert(rekeyed.Item{ID: 1000}))) })
	nextID(1001)
}

func TestBrokenUniqueKeysNameTwoRows(t *testing.T) {
	s := newShop(t)
	s.edit(func(db *first.DB) {
		must(t, db.Item.Modify(250, func(item *first.Item) error { item.SKU = "sku-996"; return nil }))
		must(t, errorOf(db.Owner.Insert(first.Owner{Name: "cy", Email: "ADA@example.com"})))
	})
	err := errorOf(rekeyed.OpenDB(s.dir))
	s.refuses(err, wt.ErrDuplicate, `"sku-996"`, "ID 3 and ID 250")
	if duplicate, ok := errors.AsType[*wt.DuplicateError](err); !ok || duplicate.Table != "Item" || duplicate.Index != "SKU" {
		t.Errorf("got %#v", duplicate)
	}
	// Item is converted before Owner fails, and must not switch alone. This index is never stored.
	s.refuses(errorOf(widened.OpenDB(s.dir)), wt.ErrDuplicate, "Email", `Name "ada" and Name "cy"`)
}

func TestKeyPastTheLimitNamesItsRow(t *testing.T) {
	s := newShop(t)
	s.edit(func(db *first.DB) {
		must(t, db.Item.Modify(9, func(item *first.Item) error { item.Price = strings.Repeat("9", 5000); return nil }))
	})
	s.refuses(errorOf(rekeyed.OpenDB(s.dir)), wt.ErrTooLarge, "index Price", "ID 9")
}

func TestLostFieldNeedsAllowDrop(t *testing.T) {
	s := newShop(t)
	s.refuses(errorOf(slim.OpenDB(s.dir)), wt.ErrSchema, `wt.AllowDrop("Item.Comment")`, `wt.AllowDrop("Item.Parts.Weight")`)
	s.refuses(errorOf(slim.OpenDB(s.dir, wt.AllowDrop("Item.Comment"))), wt.ErrSchema, "Item.Parts.Weight")
	for range 2 {
		with(t, slim.OpenDB, s.dir, func(db *slim.DB) {
			item, _ := db.Item.Get(itemCount)
			equal(t, item, slim.Item{ID: itemCount, SKU: "sku-699", Shelf: 3, Price: "1500", Parts: []slim.Part{{Name: "bolt"}}})
		}, wt.AllowDrop("Item.Comment", "Item.Parts.Weight"))
	}
	with(t, first.OpenDB, s.dir, func(db *first.DB) {
		item, _ := db.Item.Get(1)
		equal(t, item.Comment, "")
		equal(t, db.Owner.All().Collect(), s.owners) // an undeclared table is kept
	})
}

// These name what package migrated has no field for, and toCents, or any migration, does not read.
var (
	dropUnmigrated = wt.AllowDrop("Item.Shelf", "Item.Comment", "Item.Parts.Name", "Item.Parts.Weight")
	dropAll        = wt.AllowDrop("Item.Shelf", "Item.Comment", "Item.Parts", "Item.Price")
)

func toCents(from int, old wt.Record, row *migrated.Item) error {
	price, _ := old.Get("Price")
	parts, _ := old.Get("Parts")
	units, err := strconv.ParseInt(price.(string), 10, 64)
	if from != 1 || row.Price != 0 || row.SKU == "" {
		return fmt.Errorf("called with version %d and %+v", from, row)
	}
	row.Price, row.Parts = 100*units, len(parts.([]wt.Record))
	return err
}

func TestMigrationRunsOncePerRow(t *testing.T) {
	s := newShop(t)
	s.refuses(errorOf(migrated.OpenDB(s.dir)), wt.ErrSchema, "Item.Price", "wt.Migrate")
	var want []migrated.Item
	for _, old := range s.items {
		want = append(want, migrated.Item{ID: old.ID, SKU: old.SKU, Price: 500 * int64(old.ID), Parts: len(old.Parts)})
	}
	var kept []wt.Record
	var reports []wt.Progress
	for range 2 {
		with(t, migrated.OpenDB, s.dir, func(db *migrated.DB) {
			equal(t, db.Item.ByPrice().Collect(), want)
		}, wt.Migrate(func(from int, old wt.Record, row *migrated.Item) error {
			kept = append(kept, old)
			return toCents(from, old, row)
		}), dropUnmigrated, wt.WithProgress(func(p wt.Progress) {
			if p.Task == "migrate" && p.Table == "Item" {
				reports = append(reports, p)
			}
		}))
	}
	equal(t, len(kept), itemCount)
	for _, old := range kept { // a Record outlives its call
		id, _ := old.Get("ID")
		comment, _ := old.Get("Comment")
		equal(t, comment, any(fmt.Sprint("comment ", id)))
	}
	rising := slices.IsSortedFunc(reports, func(a, b wt.Progress) int { return int(a.Done - b.Done) })
	if n := len(reports); n < 3 || !rising || reports[n-1].Done != reports[n-1].Total {
		t.Errorf("progress was %v", reports)
	}
	fails(t, errorOf(first.OpenDB(s.dir)), wt.ErrSchema, "version 2", "newer")
}

func TestFailedMigrationLeavesTheStoreWhole(t *testing.T) {
	s := newShop(t)
	atRow := func(do func(*migrated.Item) error, opts ...wt.Option) error {
		return errorOf(migrated.OpenDB(s.dir, append(opts, dropAll, wt.Migrate(func(_ int, _ wt.Record, row *migrated.Item) error {
			if row.ID == 200 {
				return do(row)
			}
			return nil
		}))...))
	}
	errPrice := errors.New("no such price")
	s.refuses(atRow(func(*migrated.Item) error { return errPrice }), errPrice, "table Item", "ID 200")
	s.refuses(atRow(func(row *migrated.Item) error { row.ID = 1; return nil }), wt.ErrDuplicate, "ID 1 and ID 200")
	s.refuses(atRow(func(row *migrated.Item) error { row.SKU = strings.Repeat("x", 17<<20); return nil }), wt.ErrTooLarge, "ID 200")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.refuses(atRow(func(*migrated.Item) error { cancel(); return nil }, wt.WithContext(ctx)), context.Canceled)

	defer func() {
		equal(t, recover(), any("in the migration"))
		s.isWhole()
	}()
	must(t, atRow(func(*migrated.Item) error { panic("in the migration") }))
}

func TestMigrationMayRenumber(t *testing.T) {
	s := newShop(t)
	with(t, migrated.OpenDB, s.dir, func(db *migrated.DB) {
		id, err := db.Item.Insert(migrated.Item{})
		must(t, err)
		equal(t, id, 10*itemCount+1)
	}, dropAll, wt.Migrate(func(_ int, _ wt.Record, row *migrated.Item) error { row.ID *= 10; return nil }))
}

func TestReadOnlyOpenChangesNothing(t *testing.T) {
	s := newShop(t)
	s.refuses(errorOf(widened.OpenDB(s.dir, wt.ReadOnly())), wt.ErrSchema, "Item", "ReadOnly")
	s.refuses(errorOf(renamed.OpenDB(s.dir, wt.ReadOnly(), wt.RenamedTable("Owner", "Person"))), wt.ErrSchema, "Owner", "ReadOnly")
}

func TestNothingStoredIsASlip(t *testing.T) {
	s := newShop(t)
	s.refuses(errorOf(volatile.OpenDB(s.dir)), wt.ErrSchema, "persist")
}

func TestRenamedStruct(t *testing.T) {
	s := newShop(t)
	s.refuses(errorOf(renamed.OpenDB(s.dir)), wt.ErrSchema, `wt.RenamedTable("Owner", "Person")`, `wt.KeepTable("Item")`)
	s.refuses(errorOf(renamed.OpenDB(s.dir, wt.RenamedTable("Ownr", "Person"))), wt.ErrSchema, "Owner")
	hasOwners := func(db *renamed.DB) { equal(t, fmt.Sprint(db.Person.All().Collect()), fmt.Sprint(s.owners)) }
	for range 2 {
		with(t, renamed.OpenDB, s.dir, hasOwners, wt.RenamedTable("Owner", "Person"))
	}
	// The old name is free for a new table, which the rename leaves alone.
	with(t, first.OpenDB, s.dir, func(db *first.DB) {
		equal(t, db.Owner.Len(), 0)
		must(t, errorOf(db.Owner.Insert(first.Owner{Name: "new"})))
	}, wt.KeepTable("Person"))
	with(t, renamed.OpenDB, s.dir, hasOwners, wt.RenamedTable("Owner", "Person"))
	with(t, first.OpenDB, s.dir, func(db *first.DB) { equal(t, db.Owner.All().Collect(), []first.Owner{{Name: "new"}}) })
}

func TestKeepAndDropTable(t *testing.T) {
	s := newShop(t)
	with(t, renamed.OpenDB, s.dir, func(db *renamed.DB) { equal(t, db.Person.Len(), 0) }, wt.KeepTable("Item"), wt.KeepTable("Owner"))
	s.refuses(errorOf(renamed.OpenDB(s.dir, wt.RenamedTable("Owner", "Person"))), wt.ErrSchema, "Person, which is stored already")
	with(t, renamed.OpenDB, s.dir, func(db *renamed.DB) {
		fails(t, db.DropTable("Person"), wt.ErrSchema, "declared")
		fails(t, db.DropTable("item"), wt.ErrNotFound, "Item, Owner, Person")
		must(t, db.DropTable("Item"))
	})
	// The log still holds rows of the dropped table, which are not the new one's.
	s.items = nil
	with(t, first.OpenDB, s.dir, func(db *first.DB) { equal(t, db.Item.Len(), 0) }, wt.KeepTable("Person"))
	s.isWhole()
}
