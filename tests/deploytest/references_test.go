package deploytest

import (
	"errors"
	"testing"

	wt "github.com/worktable/worktable/runtime"
	"github.com/worktable/worktable/tests/seqs"
	"github.com/worktable/worktable/wal/vfs/simfs"
)

func tiedStore(t *testing.T) *simfs.FS {
	disk := simfs.New(1)
	with(t, OpenLoose, disk, func(db *Loose) {
		must(t, errorOf(db.LooseShop.InsertMany([]LooseShop{{ID: 1}, {ID: 2}, {ID: 3}})))
		must(t, errorOf(db.LooseItem.InsertMany([]LooseItem{{ID: 1, Store: 1}, {ID: 2, Store: 2}})))
	})
	with(t, OpenTied, disk, func(db *Tied) { must(t, errorOf(db.Brand.Insert(Brand{ID: 1, Flagship: 3}))) })
	return disk
}

func TestRollbackLeavesNoOrphansInOldFieldsOrBehindNarrowedKeys(t *testing.T) {
	disk := tiedStore(t)
	for range 2 {
		for range 2 {
			with(t, OpenLoose, disk, func(db *Loose) {
				fails(t, db.LooseShop.Delete(3), wt.ErrReference, "Brand")
				fails(t, errorOf(db.LooseItem.Insert(LooseItem{ID: 9, Store: 9})), wt.ErrReference, "Shop")
				must(t, errors.Join(errorOf(db.LooseShop.Insert(LooseShop{ID: 4})), errorOf(db.LooseItem.Insert(LooseItem{ID: 4, Store: 4, Brand: 7}))))
				must(t, db.LooseShop.Delete(4))
				equal(t, db.LooseItem.Len(), 2)
			})
		}
		with(t, OpenTied, disk, func(db *Tied) {
			equal(t, db.Item.All().Collect(), []Item{{ID: 1, Shop: 1}, {ID: 2, Shop: 2}})
			fails(t, db.Shop.Delete(3), wt.ErrReference, "Brand")
		})
	}
}

func TestAllowDropLiftsACarriedReference(t *testing.T) {
	disk := tiedStore(t)
	with(t, OpenLoose, disk, func(*Loose) {})
	with(t, OpenLoose, disk, func(db *Loose) { must(t, db.LooseShop.Delete(1)) }, wt.AllowDrop("Item.Shop.ref"))
	with(t, OpenLoose, disk, func(db *Loose) {
		must(t, db.LooseShop.Delete(2))
		equal(t, db.LooseItem.Len(), 2)
	})
}

func TestReadOnlyRollbackFindsTheHistoryBehindANarrowedKey(t *testing.T) {
	with(t, OpenLoose, tiedStore(t), func(db *Loose) {
		changes := seqs.MustCollect(db.LooseShop.History(2))
		equal(t, len(changes), 1)
		equal(t, changes[0].New, LooseShop{ID: 2, Rev: 1})
	}, wt.ReadOnly())
}
