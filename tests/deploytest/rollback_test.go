package deploytest

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/deploytest/one"
	"github.com/worktable/worktable/tests/deploytest/two"
	"github.com/worktable/worktable/tests/seqs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func openTwo(dir string, opts ...wt.Option) (*two.DB, error) {
	return two.OpenDB(dir, append(opts, wt.RenamedTable("User", "Person"))...)
}

// secondOrders are the first ones, with a value in every field that release one lacks.
func secondOrders() []two.Order {
	return []two.Order{
		{ID: 1, Note: "hot", Name: "tea", Stock: 7, Lines: []two.Line{{Item: "leaf", Count: 2}, {Item: "tin", Count: 3}}, Attrs: two.Attrs{Colour: "green", Size: 4}, Buyer: 7, Team: 1},
		{ID: 2, Note: "blue", Name: "cup", Stock: 8, Lines: []two.Line{{Item: "clay", Count: 5}}, Attrs: two.Attrs{Size: 6}},
		{ID: 3, Note: "big", Name: "pot"},
	}
}

func withoutRevisions(orders []two.Order) []two.Order {
	for i := range orders {
		orders[i].Rev = 0
	}
	return orders
}

// secondStore has been through both releases, and has the second one's commits in its log.
func secondStore(t *testing.T) *simfs.FS {
	disk := firstStore(t)
	with(t, openTwo, disk, func(db *two.DB) {
		must(t, errors.Join(errorOf(db.Team.Insert(two.Team{ID: 1})), db.Person.Update(two.Person{ID: 7, Name: "ada", Email: "ada@example.com"})))
		for _, order := range secondOrders() {
			must(t, db.Order.Update(order))
		}
	})
	return disk
}

func isSecond(t *testing.T, db *two.DB) {
	t.Helper()
	equal(t, withoutRevisions(db.Order.All().Collect()), secondOrders())
	equal(t, db.Order.ByNote().Eq("hot").Count(), 1)
	ada, _ := db.Person.Get(7)
	equal(t, []string{ada.Email, seqs.MustCollect(db.Person.History(7))[1].New.Email}, []string{"ada@example.com", "ada@example.com"})
	equal(t, seqs.MustCollect(db.Order.History(1))[0].New.Note, "hot")
}

func TestReleaseBeforeOpensTheStoreAgain(t *testing.T) {
	disk := secondStore(t)
	for range 2 {
		for range 2 { // the second open changes nothing
			var log bytes.Buffer
			with(t, one.OpenDB, disk, func(db *one.DB) {
				isFirst(t, db)
				equal(t, db.Order.ByLoud().Eq("TEA").Count(), 1)
				equal(t, len(seqs.MustCollect(db.User.History(7))), 2)
			}, wt.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
			for _, carried := range []string{"Note", "Lines.Count", "Attrs.*", "Email", "history"} {
				if !strings.Contains(log.String(), carried) {
					t.Errorf("%s is missing from the log:\n%s", carried, &log)
				}
			}
		}
		with(t, openTwo, disk, func(db *two.DB) { isSecond(t, db) })
	}
}

func TestCarriedValuesOutliveEveryKindOfUpdate(t *testing.T) {
	change := func(o *one.Order) error { o.Stock, o.Attrs.Colour = 70, "red"; return nil }
	changed := firstOrders()[0]
	must(t, change(&changed))
	for name, write := range map[string]func(*one.DB) error{
		"Update": func(db *one.DB) error { return db.Order.Update(changed) },
		"Upsert": func(db *one.DB) error { return errorOf(db.Order.Upsert(changed)) },
		"Modify": func(db *one.DB) error { return db.Order.Modify(1, change) },
		"query":  func(db *one.DB) error { return errorOf(db.Order.ByLoud().Eq("TEA").Modify(change)) },
		"Replace": func(db *one.DB) error {
			done, err := db.Order.All().Replace(slices.Values(append(firstOrders()[1:], changed)))
			if done != (wt.Replaced{Updated: 1}) {
				return fmt.Errorf("it has done %+v", done)
			}
			return err
		},
		"transaction": func(db *one.DB) error {
			return db.Update(func(tx *one.DBTx) error {
				return errors.Join(tx.Order.Modify(1, change), errorOf(tx.Order.Upsert(changed)))
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			disk, want := secondStore(t), secondOrders()
			var seen two.Order
			with(t, openTwo, disk, func(db *two.DB) { seen, _ = db.Order.Get(1) })
			with(t, one.OpenDB, disk, func(db *one.DB) { must(t, errors.Join(write(db), db.Order.Update(firstOrders()[1]))) })
			want[0].Stock, want[0].Attrs.Colour = 70, "red"
			with(t, openTwo, disk, func(db *two.DB) {
				equal(t, withoutRevisions(db.Order.All().Collect()), want)
				// Release one has neither a revision nor history for orders, and has kept both.
				fails(t, errorOf(db.Order.UpdateIf(seen)), wt.ErrConflict)
				changes := seqs.MustCollect(db.Order.History(1))
				last := changes[len(changes)-1]
				equal(t, []int32{last.Old.Stock, last.New.Stock, int32(last.New.Lines[0].Count)}, []int32{7, 70, 2})
			})
		})
	}
}

func TestInsertedRowsCarryNothing(t *testing.T) {
	disk, orders := secondStore(t), firstOrders()
	with(t, one.OpenDB, disk, func(db *one.DB) {
		must(t, errors.Join(db.Order.Delete(1), errorOf(db.Order.Insert(orders[0])), db.Order.Delete(3), errorOf(db.Order.InsertMany(orders[2:]))))
		must(t, db.Update(func(tx *one.DBTx) error { return errors.Join(tx.Order.Delete(2), errorOf(tx.Order.Upsert(orders[1]))) }))
		must(t, errorOf(db.Order.Insert(one.Order{Title: "new"})))
		must(t, errorOf(db.Order.ByID().Gt(4).Replace(slices.Values([]one.Order{{Title: "newest"}, {ID: 5, Title: "newer"}}))))
	})
	with(t, openTwo, disk, func(db *two.DB) {
		equal(t, withoutRevisions(db.Order.All().Collect()), []two.Order{
			{ID: 1, Name: "tea", Stock: 7, Lines: []two.Line{{Item: "leaf"}, {Item: "tin"}}, Attrs: two.Attrs{Colour: "green"}},
			{ID: 2, Name: "cup", Stock: 8, Lines: []two.Line{{Item: "clay"}}}, {ID: 3, Name: "pot"}, {ID: 4, Name: "new"},
			{ID: 5, Name: "newer"}, {ID: 6, Name: "newest"},
		})
	})
}

func TestCarriedJSONStaysInAnArrayThatIsLeftAlone(t *testing.T) {
	disk, parts := secondStore(t), []two.Part{{Name: "lid", Maker: "x"}, {Name: "spout", Maker: "y"}}
	with(t, openTwo, disk, func(db *two.DB) {
		must(t, errorOf(db.Order.All().Modify(func(o *two.Order) error { o.Attrs.Parts = parts; return nil })))
	})
	with(t, one.OpenDB, disk, func(db *one.DB) {
		must(t, db.Order.Modify(1, func(o *one.Order) error { o.Attrs.Colour = ""; return nil }))
		must(t, db.Order.Modify(2, func(o *one.Order) error { slices.Reverse(o.Attrs.Parts); return nil }))
	})
	with(t, openTwo, disk, func(db *two.DB) {
		orders := db.Order.All().Collect()
		equal(t, orders[0].Attrs, two.Attrs{Size: 4, Parts: parts})
		equal(t, orders[1].Attrs, two.Attrs{Size: 6, Parts: []two.Part{{Name: "spout"}, {Name: "lid"}}})
	})
	with(t, one.OpenDB, disk, func(*one.DB) {})
	with(t, one.OpenDB, disk, func(*one.DB) {}, wt.AllowDrop("Order.Attrs.Size"))
	with(t, openTwo, disk, func(db *two.DB) { equal(t, db.Order.All().Collect()[0].Attrs, two.Attrs{Parts: parts}) })
}

func TestReleaseBeforeLeavesNoOrphanInAFieldThatItLacks(t *testing.T) {
	disk := secondStore(t)
	with(t, openTwo, disk, func(db *two.DB) { must(t, db.Team.Update(two.Team{ID: 1, Owner: 9})) })
	for range 2 {
		with(t, one.OpenDB, disk, func(db *one.DB) {
			fails(t, db.User.Delete(7), wt.ErrReference, "Buyer")
			fails(t, db.User.Delete(9), wt.ErrReference, "Team")
		})
	}
	with(t, one.OpenDB, disk, func(db *one.DB) { must(t, db.User.Delete(7)) }, wt.AllowDrop("Order.Buyer"))
	with(t, openTwo, disk, func(db *two.DB) {
		order, _ := db.Order.Get(1)
		equal(t, []uint32{order.Buyer, order.Team}, []uint32{0, 1})
	})
}

func TestWidenedValueThatNoLongerFitsChangesNothing(t *testing.T) {
	disk := secondStore(t)
	setStock := func(stock int32) {
		with(t, openTwo, disk, func(db *two.DB) {
			must(t, db.Order.Modify(2, func(o *two.Order) error { o.Stock = stock; return nil }))
		})
	}
	setStock(1 << 20)
	fails(t, errorOf(open(one.OpenDB, disk)), wt.ErrSchema, "Order.Stock", "ID 2")
	setStock(8)
	fails(t, errorOf(open(one.OpenDB, disk)), wt.ErrSchema, `wt.AllowDrop("Order.history")`) // which still has the value
	with(t, openTwo, disk, func(db *two.DB) { isSecond(t, db) })
	with(t, one.OpenDB, disk, func(db *one.DB) { isFirst(t, db) }, wt.AllowDrop("Order.history"))
}

func TestReadOnlyOpenByTheReleaseBefore(t *testing.T) {
	disk := secondStore(t)
	with(t, one.OpenDB, disk, func(*one.DB) {})
	with(t, one.OpenDB, disk, func(db *one.DB) { isFirst(t, db) }, wt.ReadOnly())
	with(t, openTwo, disk, func(*two.DB) {})
	with(t, one.OpenDB, disk, func(db *one.DB) { isFirst(t, db) }, wt.ReadOnly())
}

func TestReplaceLeavesARowWhoseJSONAnotherReleaseWrote(t *testing.T) {
	with(t, openTwo, firstStore(t), func(db *two.DB) {
		done, err := db.Order.All().Replace(db.Order.All().Rows())
		must(t, err)
		equal(t, done, wt.Replaced{})
	})
}

func TestCrashInARollbackOrAfterIt(t *testing.T) {
	none := func() []wt.Option { return nil }
	either := func(disk *simfs.FS, _ bool) {
		with(t, one.OpenDB, disk.Kill(), func(db *one.DB) { isFirst(t, db) })
		with(t, openTwo, disk, func(db *two.DB) { isSecond(t, db) })
	}
	disk := secondStore(t)
	crashEverywhere(t, one.OpenDB, disk, none, either)
	with(t, one.OpenDB, disk, func(db *one.DB) { must(t, db.Order.Update(firstOrders()[0])) })
	crashEverywhere(t, openTwo, disk, none, either)
}
