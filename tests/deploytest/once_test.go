package deploytest

import (
	"errors"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/deploytest/one"
	"github.com/worktable/worktable/tests/deploytest/three"
	"github.com/worktable/worktable/tests/seqs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

// toThree leaves out the order without lines, and moves the others' lines into their own table. Stock becomes
// a reference, and order 2 has one that dangles until addKeeper has run.
func toThree(more ...wt.Option) []wt.Option {
	var lines []three.Line
	return append([]wt.Option{
		wt.AllowDrop("Order.Attrs"),
		wt.Migrate(func(_ int, old wt.Record, row *three.Order) error {
			stock, _ := old.Get("Stock")
			row.Stock = uint32(stock.(int16))
			stored, _ := old.Get("Lines")
			for _, line := range stored.([]wt.Record) {
				item, _ := line.Get("Item")
				lines = append(lines, three.Line{Order: row.ID, Item: item.(string)})
			}
			if len(stored.([]wt.Record)) == 0 {
				return wt.DropRow
			}
			return nil
		}),
		wt.Once("move lines", func(tx *three.DBTx) error { return errorOf(tx.Line.InsertMany(lines)) }),
	}, more...)
}

var addKeeper = wt.Once("add keeper", func(tx *three.DBTx) error {
	if tx.Line.Len() != 3 {
		return errors.New("this has run before the function that was given first")
	}
	return errors.Join(errorOf(tx.User.Insert(three.User{ID: 8, Name: "cy"})), tx.User.Delete(9))
})

func isFirst(t *testing.T, db *one.DB) {
	t.Helper()
	equal(t, db.Order.All().Collect(), firstOrders())
	equal(t, []int{db.User.Len(), len(seqs.MustCollect(db.User.History(9)))}, []int{2, 1})
}

func isThird(t *testing.T, db *three.DB) {
	t.Helper()
	equal(t, db.Order.All().Collect(), []three.Order{{ID: 1, Title: "tea", Stock: 7}, {ID: 2, Title: "cup", Stock: 8}})
	equal(t, db.Line.ByItem().Collect(), []three.Line{{ID: 3, Order: 2, Item: "clay"}, {ID: 1, Order: 1, Item: "leaf"}, {ID: 2, Order: 1, Item: "tin"}})
	keeper, _ := db.User.Get(8)
	equal(t, keeper.Rev, db.User.Revision())
	equal(t, []int{db.User.Len(), len(seqs.MustCollect(db.User.History(8))), len(seqs.MustCollect(db.User.History(9)))}, []int{2, 1, 2})
}

func TestOnceMovesAFieldIntoItsOwnTable(t *testing.T) {
	disk, committed := firstStore(t), 0
	notice := wt.Once("notice", func(tx *three.DBTx) error {
		tx.OnCommit(func() { committed++ })
		return errorOf(tx.Notice.Insert(three.Notice{Text: "moved"}))
	})
	for notices := 1; notices >= 0; notices-- { // the second open runs nothing
		with(t, three.OpenDB, disk, func(db *three.DB) {
			isThird(t, db)
			equal(t, []int{committed, db.Notice.Len()}, []int{1, notices})
			id, err := db.Line.Insert(three.Line{Order: 1})
			must(t, errors.Join(err, db.Line.Delete(id)))
			equal(t, id, uint32(5-notices))
		}, toThree(addKeeper, notice)...)
	}
	// One that comes later runs by itself.
	later := wt.Once("later", func(tx *three.DBTx) error { return tx.Order.Delete(1) })
	fails(t, errorOf(open(three.OpenDB, disk, wt.ReadOnly(), later)), wt.ErrSchema, `wt.Once("later")`)
	with(t, three.OpenDB, disk, func(*three.DB) {}, toThree(later, addKeeper)...)
	with(t, three.OpenDB, disk, func(db *three.DB) { equal(t, db.Line.Len(), 1) }, wt.ReadOnly(), later)
}

func TestFailedOnceTakesTheSchemaChangeBack(t *testing.T) {
	disk, errNo := firstStore(t), errors.New("no")
	refuses := func(kind error, says string, opts ...wt.Option) {
		t.Helper()
		fails(t, errorOf(open(three.OpenDB, disk, toThree(opts...)...)), kind, says)
		with(t, one.OpenDB, disk, func(db *one.DB) { isFirst(t, db) })
	}
	refuses(wt.ErrReference, "Order")
	refuses(errNo, `wt.Once("fail")`, addKeeper, wt.Once("fail", func(*three.DBTx) error { return errNo }))
	refuses(wt.ErrReference, "Line", addKeeper, wt.Once("orphan", func(tx *three.DBTx) error { return errorOf(tx.Line.Insert(three.Line{Order: 3})) }))
	refuses(wt.ErrSchema, "no transaction of this database", wt.Once("other", func(*one.DBTx) error { return nil }))
	refuses(nil, "two functions", addKeeper, addKeeper)
	func() {
		defer func() { equal(t, recover(), any(errNo)) }()
		refuses(nil, "", wt.Once("panic", func(*three.DBTx) error { panic(errNo) }))
	}()
	with(t, three.OpenDB, disk, func(db *three.DB) { isThird(t, db) }, toThree(addKeeper)...)
}

func TestOnceSeedsANewStore(t *testing.T) {
	seed := func() []wt.Option {
		return []wt.Option{wt.Once("seed", func(tx *one.DBTx) error { return errorOf(tx.Order.Insert(one.Order{Title: "seed"})) })}
	}
	crashEverywhere(t, one.OpenDB, simfs.New(1), seed, func(disk *simfs.FS, _ bool) {
		with(t, one.OpenDB, disk, func(db *one.DB) { equal(t, db.Order.All().Collect(), []one.Order{{ID: 1, Title: "seed"}}) }, seed()...)
	})
}

func TestOnceAndItsSchemaChangeSurviveACrashTogether(t *testing.T) {
	outcomes := map[bool]int{}
	crashEverywhere(t, three.OpenDB, firstStore(t), func() []wt.Option { return toThree(addKeeper) }, func(disk *simfs.FS, done bool) {
		db, err := open(one.OpenDB, disk.Kill())
		if outcomes[err == nil]++; err == nil {
			equal(t, done, false)
			isFirst(t, db)
			must(t, errors.Join(db.Verify(t.Context()), db.Close()))
		} else {
			with(t, three.OpenDB, disk.Kill(), func(db *three.DB) { isThird(t, db) })
		}
		with(t, three.OpenDB, disk, func(db *three.DB) { isThird(t, db) }, toThree(addKeeper)...)
	})
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Errorf("the crashes did not fall on both sides of the switch: %v", outcomes)
	}
}
